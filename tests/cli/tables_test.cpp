// Tables that could be misread without a word.

#include <fmt/format.h>

#include <string>
#include <vector>

#include "orthonet/model_files.hpp"
#include "support/program.hpp"

namespace orthonet::test {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;

class SavedTables : public ProgramTest {
 protected:
  static constexpr const char* kTrain = "orthonet train --epochs 2 --hidden 4 -o m ";

  /// Sixty rows that take their last cells from `cells` in turn, after a number.
  void write_rows(const std::string& header, const std::vector<std::string>& cells) {
    std::string text = header + '\n';
    for (std::size_t r = 0; r < 60; ++r)
      text += fmt::format("{}.5,{}\n", r, cells[r % cells.size()]);
    write("t.csv", text);
  }

  Outcome train_with(const std::string& arguments) const { return succeed(kTrain + arguments); }

  std::vector<std::string> classes_of(const std::vector<std::string>& labels) {
    write_rows("x,y", labels);
    train_with("t.csv -t y --task classification");
    return load_model(path("m")).classes();
  }
};

TEST_F(SavedTables, LabelsAreOneOnlyIfTheyMeanTheSame) {
  EXPECT_THAT(classes_of({"3.1", "3.10", "7", "7.0"}), ElementsAre("3.1", "3.10", "7"));
  EXPECT_EQ(classes_of({"1234567890123456780", "1234567890123456781"}).size(), 2);
  EXPECT_EQ(classes_of({"(1)", "-1", "1", "$1", "100%"}).size(), 5);
  EXPECT_THAT(classes_of({"yes", "no", "yes", "no", "Yes", "NO"}), ElementsAre("no", "yes"));
  EXPECT_THAT(train_with("t.csv -t y").err, HasSubstr("took 'Yes' as 'yes'"));
  EXPECT_EQ(classes_of({"a", "A", "Aa", "aa"}).size(), 4);
}

TEST_F(SavedTables, AColumnHasOneUnit) {
  write_rows("y,x", {"$12", "($3.50)", "7", "0"});
  EXPECT_EQ(load_table(path("t.csv"))[1].values[1], -3.5);
  write_rows("y,x", {"50%", "0"});
  EXPECT_THAT(train_with("t.csv -t y").err, HasSubstr("such as '50%' for 0.5"));
  for (const char* other : {"€12", "12%"}) {
    write_rows("y,x", {"$12", other});
    expect_refusal(std::string(kTrain) + "t.csv -t y", "line 3, column 2 ('x')");
  }
  write_rows("y,x", {"12%", "12"});
  expect_refusal(std::string(kTrain) + "t.csv -t y", "another unit");
}

TEST_F(SavedTables, NumbersBecomeCategoriesOnlyWithANote) {
  write_rows("y,x", {"<0.5", "<0.5", "0.7"});
  EXPECT_THAT(train_with("t.csv -t y").err, HasSubstr("taken as text"));
  write_rows("y,x", {"1", "2", "3", "#DIV/0!"});
  expect_refusal(std::string(kTrain) + "t.csv -t y", "'#DIV/0!' is not a number");
}

TEST_F(SavedTables, PositionsCountTheFilesOwnColumns) {
  write("t.csv", ",p,q\n0,1.5,7.5\n1,2.5,8.5\n2,3.5,9.5\n");
  EXPECT_THAT(train_with("t.csv -t 2").out, ContainsRegex("target +p"));
  succeed("orthonet make hadamard --size 1 -o h");
  EXPECT_EQ(succeed("orthonet apply h t.csv --columns 2").out, "1.5\n2.5\n3.5\n");
  EXPECT_EQ(succeed("orthonet apply h t.csv --columns last").out, "7.5\n8.5\n9.5\n");
}

TEST_F(SavedTables, AHeaderIsNotTakenForData) {
  succeed("{ echo kind,lang,spam; yes 'a,en,spam\nb,de,ham' | head -60; } > t.csv");
  EXPECT_THAT(train_with("t.csv -t spam").out, ContainsRegex("rows +60"));
  for (const char* wavelengths : {"400,410,425", "400.5,410.5,425.5", "1,2,3"}) {
    succeed(fmt::format("{{ echo {}; yes 0.5,1.5,0.25 | head -9; }} > t.csv", wavelengths));
    expect_refusal("orthonet decorrelate t.csv -o d", "give --header or --no-header");
  }
}

TEST_F(SavedTables, TargetsThatAreOneRowOffAreRefused) {
  write_rows("x,z", {"1", "2"});
  succeed("seq 1.5 61.5 > long; { echo y; yes 'a\nb' | head -59; } > short; seq 0 60 > pandas");
  expect_refusal(std::string(kTrain) + "t.csv long", "but long has 61");
  expect_refusal(std::string(kTrain) + "t.csv short", "but short has 59");
  EXPECT_THAT(train_with("t.csv pandas").err, HasSubstr("took the first row as the header"));
  expect_refusal("orthonet train t.csv --target pandas -o pandas", "is an input");
}

TEST_F(SavedTables, ADoubtfulMarkIsRefusedWhereverItIs) {
  succeed("orthonet make hadamard --size 2 -o h; { echo 'a;b'; yes '12;7' | head -6000; } > t.csv");
  expect_refusal("{ cat t.csv; echo '1.234;0'; } | orthonet apply h - -o y.npy",
                 "line 6002: the mark");
  succeed("{ cat t.csv; echo '1.5;0'; echo '1.234;0'; } | orthonet apply h - -o y.npy");
  write("spaced.csv", "1 234,5\n2 345,5\n3 100,25\n1 000,0\n");
  expect_refusal("orthonet apply h spaced.csv --window 2", "--delimiter tab");
  EXPECT_EQ(load_array<double>(path("spaced.csv"), {.format = {.delimiter = '\t'}})(2, 0), 3100.25);
}

TEST_F(SavedTables, TheOrderOfDatesIsShownOrGiven) {
  const auto predictions = [&](const std::vector<std::string>& days, const std::string& flag = "") {
    write_rows("y,day", days);
    return succeed("orthonet predict m t.csv " + flag).out;
  };
  write_rows("y,day", {"2023-02-01", "2023-06-25", "2024-11-03"});
  train_with("t.csv -t y");
  const std::string clean = succeed("orthonet predict m t.csv").out;
  EXPECT_EQ(predictions({"01/02/2023", "25/06/2023", "03/11/2024"}), clean);
  EXPECT_EQ(predictions({"2/1/2023", "6/25/2023", "11/3/2024"}), clean);
  EXPECT_EQ(predictions({"23-02-01", "23-06-25", "24-11-03"}, "--date-order year"), clean);
  expect_refusal("orthonet predict m t.csv -o p.csv", "--date-order");
  expect_refusal(std::string(kTrain) + "t.csv -t y", "--date-order");
  EXPECT_THAT(train_with("t.csv -t y --date-order year").out, HasSubstr("date, year first"));
  EXPECT_EQ(succeed("orthonet predict m t.csv").out, clean);
}

TEST_F(SavedTables, AnOffsetOf1e8CostsNothing) {
  const auto predictions = [&](double offset) {
    std::string text = "x,y\n";
    for (int r = 0; r < 200; ++r) text += fmt::format("{:.3f},{}.5\n", offset + r / 8.0, r % 17);
    write("t.csv", text);
    train_with("t.csv -t y");
    return succeed("orthonet predict m t.csv").out;
  };
  EXPECT_EQ(predictions(1e8), predictions(0));
}

}  // namespace
}  // namespace orthonet::test
