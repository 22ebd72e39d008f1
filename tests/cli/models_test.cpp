#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "core/random.hpp"
#include "orthonet/model_files.hpp"
#include "support/program.hpp"

namespace orthonet::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::StartsWith;

double figure(const Outcome& outcome, const std::string& name) {
  const std::size_t place = outcome.out.find('"' + name + "\":");
  if (place == std::string::npos) throw std::runtime_error("no " + name + " in " + outcome.out);
  return std::stod(outcome.out.substr(place + name.size() + 3));
}

// A fruit is ripe if it is heavy for its kind. One cell of `sugar` is empty.
class ModelProgram : public ProgramTest {
 protected:
  ModelProgram() {
    Random random(1);
    std::string text = "id,weight,sugar,kind,state\n";
    for (int r = 0; r < 200; ++r) {
      const double weight = random.uniform(1, 9), sugar = random.uniform();
      text += fmt::format("F{:03},{:.2f},{},{},{}\n", r, weight,
                          r == 5 ? "" : fmt::format("{:.2f}", sugar), r % 2 == 1 ? "pear" : "plum",
                          weight > 4 + 2 * (r % 2) ? "ripe" : "green");
    }
    write("fruit.csv", text);
  }

  Outcome train_on(const std::string& arguments) const {
    return succeed("orthonet train --hidden 16,8 --epochs 40 -o m " + arguments);
  }
};

TEST_F(ModelProgram, TrainsInspectsPredictsAndEvaluates) {
  const auto summary =
      AllOf(ContainsRegex("task +classification"), HasSubstr("baseline accuracy"),
            ContainsRegex("id +identifier, left out"), ContainsRegex("sugar +number, 1 missing"));
  EXPECT_THAT(train_on("fruit.csv --target state --curves curves.csv").out, summary);
  EXPECT_THAT(succeed("orthonet inspect m").out, summary);
  const Column seconds = load_table(path("curves.csv")).back();
  ASSERT_EQ(seconds.values.size(), 40);
  EXPECT_GT(seconds.values.back(), seconds.values.front());

  write("new.csv", "kind,extra,sugar,id,weight\npear,1,0.5,007,8.5\nfig,1,,008,1.2\n");
  const Outcome predicted = succeed("orthonet predict m new.csv --keep id");
  EXPECT_EQ(predicted.out, "id,state\n007,ripe\n008,green\n");
  EXPECT_THAT(predicted.err,
              AllOf(HasSubstr("1 missing cell"), HasSubstr("1 cell with a category")));
  EXPECT_THAT(succeed("orthonet predict m - --proba --features < new.csv").out,
              StartsWith("state,p(green),p(ripe),feature 1,"));
  succeed("orthonet predict m fruit.csv --features -o z.npy");
  EXPECT_GT(orthogonality(load_array<double>(path("z.npy"))).correlation, 0.999999);

  const Outcome score = succeed("orthonet evaluate m fruit.csv --importances --json");
  EXPECT_GT(figure(score, "accuracy"), 0.93);
  EXPECT_GT(figure(score, "importance of weight"), 0.3);
}

TEST_F(ModelProgram, TakesArraysWithTheTargetsInASecondFile) {
  const Matrix<double> x = Random(2).normal_matrix(300, 3);
  save_array(x, path("x.npy"));
  save_array(Matrix<double>(x.view().columns(1, 2)), path("y.npy"));
  succeed("gzip x.npy");
  EXPECT_THAT(train_on("x.npy.gz y.npy").out, ContainsRegex("task +regression"));
  EXPECT_GT(figure(succeed("orthonet evaluate m x.npy.gz y.npy --json"), "r2 of target 2"), 0.9);
  EXPECT_EQ(
      figure(succeed("orthonet train x.npy.gz y.npy --from m --epochs 3 -o m --json"), "epochs"),
      43);
  succeed("orthonet train x.npy.gz y.npy --from m --head-only -o m");
}

TEST_F(ModelProgram, GetsTheSameModelHoweverTheTableWasSaved) {
  const auto predictions_from = [&](const std::string& filter) {
    succeed("{ " + filter + "; } < fruit.csv > saved.csv");
    train_on("saved.csv --target state");
    return succeed("orthonet predict m saved.csv --proba").out;
  };
  const std::string clean = predictions_from("cat");
  for (const char* filter : {"tr ,. ';,'", R"(printf '\357\273\277'; cat)", R"(sed 's/$/\r/')",
                             "echo Harvest of 2024; echo; cat", "sed '10s/^/,,,,\\n\\n/'",
                             "sed s/,,/,NA,/", "sed 's|,,|,n/a,|'", R"(tr , '\t')"}) {
    EXPECT_TRUE(predictions_from(filter) == clean) << filter;
  }
}

TEST_F(ModelProgram, RefusesWithTheCause) {
  train_on("fruit.csv --target state");
  succeed(
      "sed -E '151s/,[0-9.]+,/,heavy,/' fruit.csv > stray.csv; cut -d, -f1,3- fruit.csv > "
      "short.csv");
  expect_refusal("orthonet train stray.csv --target state -o new", "line 151, column 2 ('weight')");
  expect_refusal("orthonet predict m stray.csv -o new", "line 151, column 2 ('weight')");
  expect_refusal("orthonet predict m short.csv -o new", "needs the column 'weight'");
  expect_refusal("orthonet train fruit.csv -o new", "say what to predict");
  expect_refusal("orthonet train fruit.csv --target colour -o new", "no column 'colour'");
  expect_refusal("orthonet train fruit.csv --target state --learning-rate 1e6 -o new",
                 "training diverged");
}

// The program replaces the shell, since a background job would ignore the signal. It has read the
// whole pipe before the pause begins.
TEST_F(ModelProgram, CtrlCKeepsTheBestModelSoFar) {
  const Outcome outcome = shell(
      "mkfifo in; (cat fruit.csv > in; sleep 0.5; kill -INT $$) &"
      " exec orthonet train in --target state --hidden 16 --epochs 100000000 --schedule constant "
      "-o m");
  EXPECT_EQ(outcome.status, 130);
  EXPECT_THAT(outcome.out, ContainsRegex("stop +cancelled"));
  EXPECT_THAT(outcome.err, HasSubstr("the best that was found so far"));
  EXPECT_GT(figure(succeed("orthonet evaluate m fruit.csv --json"), "accuracy"), 0.8);
}

TEST_F(ModelProgram, ReproducesTheFeatureExperiments) {
  succeed("orthonet reproduce features --repeats 2 --epochs 4 -o out");
  EXPECT_EQ(load_table(path("out/clusters.csv"))[0].values.size(), 2000);
  EXPECT_EQ(load_table(path("out/sweeps.csv"))[0].values.size(), 35);
  const Table curves = load_table(path("out/curves.csv"));
  const auto column = [&](const char* name) {
    return std::ranges::find(curves, name, &Column::name)->values;
  };
  // Five epochs for each of three weights, at each of three rates.
  ASSERT_EQ(curves[0].values.size(), 45);
  EXPECT_GT(column("measure")[44], column("measure")[34]);
  EXPECT_GT(column("accuracy")[34], column("accuracy")[30] + 0.1);
  EXPECT_LT(column("accuracy_low")[34], column("accuracy")[34]);
  EXPECT_GT(column("accuracy_high")[34], column("accuracy")[34]);
}

class RealTables : public ProgramTest {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(real_data("tables"))) GTEST_SKIP() << "the real data is absent";
    std::filesystem::create_directory_symlink(real_data("tables"), path("tables"));
  }
};

TEST_F(RealTables, WineHasSemicolonsAndQuotedNames) {
  EXPECT_THAT(succeed("orthonet train tables/winequality-red.csv -t quality --epochs 2 -o m").out,
              AllOf(ContainsRegex("rows +1599"), ContainsRegex("fixed acidity +number")));
}

TEST_F(RealTables, AdultHasNoHeaderAndItsTestLabelsDiffer) {
  const Outcome trained = succeed("orthonet train tables/adult.data -t 15 --epochs 1 -o m --json");
  EXPECT_EQ(figure(trained, "rows"), 32561);
  EXPECT_GT(figure(trained, "validation_accuracy"), 0.83);
  EXPECT_THAT(trained.out, HasSubstr("1836 missing"));
  const Outcome outcome = shell("orthonet evaluate m tables/adult.test");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, HasSubstr("'<=50K.', '>50K.' were never seen in training"));
  EXPECT_EQ(std::ranges::count(succeed("orthonet predict m tables/adult.test").out, '\n'), 16282);
}

TEST_F(RealTables, PenguinsHaveDatesIdentifiersAndFreeText) {
  const Outcome outcome =
      succeed("orthonet train tables/penguins_raw.csv -t Species --epochs 10 -o m");
  EXPECT_THAT(outcome.out,
              AllOf(ContainsRegex("Date Egg +date"), ContainsRegex("Individual ID +identifier"),
                    ContainsRegex("Comments +free text"), ContainsRegex("Stage +constant"),
                    ContainsRegex("Island +category, 3 levels")));
}

}  // namespace
}  // namespace orthonet::test
