#include <gmock/gmock.h>

#include <cmath>
#include <string>
#include <vector>

#include "export/c_program.hpp"
#include "orthonet/model_files.hpp"
#include "orthonet/train.hpp"
#include "search/matrices.hpp"

namespace orthonet::test {
namespace {

using testing::HasSubstr;

// Sorted, and each an attempt to end a string or a comment.
const std::vector<std::string> kAwkward{"\"); abort(); //", "*/ $ @ {} /*", "?\?/\n\xc3\xa9\\"};

constexpr std::size_t kRows = 120;
constexpr double kDay = 86400;

// Three numbers on different scales, one with gaps, and a category that also has gaps.
Table mixed_table(Random& random) {
  std::vector<std::string> levels;
  Table table{Column::numbers(kAwkward[0], {}), Column::numbers(kAwkward[1], {}),
              Column::numbers("far", {})};
  for (std::size_t r = 0; r < kRows; ++r) {
    table[0].values.push_back(random.normal());
    table[1].values.push_back(r % 9 == 0 ? NAN : 1e-3 * std::exp(random.normal()));
    table[2].values.push_back(1e6 + std::round(40 * random.normal()) / 8);
    levels.push_back(r % 11 == 0 ? "" : kAwkward[random.below(3)]);
  }
  table.push_back(Column::text(kAwkward[2], levels));
  return table;
}

Table labels_of(const Table& table) {
  std::vector<std::string> labels;
  for (const double value : table[0].values) {
    labels.push_back(kAwkward[value < -0.4 ? 0 : value < 0.4 ? 1 : 2]);
  }
  return {Column::text(kAwkward[1], labels)};
}

Table amounts_of(const Table& table) {
  Table targets{Column::numbers(kAwkward[1], table[0].values), Column::numbers("far", {})};
  for (const double value : table[2].values) targets[1].values.push_back(3 * (value - 1e6) + 50);
  return targets;
}

class ExportModel : public CProgramTest {
 protected:
  // `arguments` has the numbers and then the categories, as the C function takes them.
  void expect_predictions(const Model& model, const Inputs& inputs, const Matrix<double>& arguments,
                          std::size_t categories) {
    const std::string name = fmt::format("m{}", count_++);
    add_source(model, {.name = name});
    const bool classifies = model.task() == Task::classification;
    const Prediction expected = model.predict(inputs, {.probabilities = classifies});
    const std::size_t width = expected.values.cols();
    const std::string statements = fmt::format(
        "float x[{0} + 1], y[{2}]; int c[{1} + 1]; out[{2}] = 0;"
        "for (int i = 0; i < {0}; ++i) x[i] = (float)in[i];"
        "for (int i = 0; i < {1}; ++i) c[i] = (int)in[{0} + i];"
        "{3}{4}_predict(x, c, y); for (int i = 0; i < {2}; ++i) out[i] = y[i];",
        arguments.cols() - categories, categories, width,
        classifies ? fmt::format("out[{}] = ", width) : "", name);
    add_call(statements, arguments, width + 1, [=](const Matrix<double>& actual) {
      EXPECT_LT(worst_row_error(Matrix<double>(actual.view().columns(0, width)), expected.values),
                2e-4);
      for (std::size_t r = 0; r < expected.labels.size(); ++r) {
        EXPECT_EQ(actual(r, width), expected.labels[r]);
      }
    });
  }

  // On fresh rows, the last of which has a new category and a number far out of range.
  void expect_mixed(const Model& model) {
    Table rows = mixed_table(random);
    rows[3].levels.emplace_back("new");
    rows[3].values.back() = 3;
    rows[0].values.back() = 1e4;
    const std::string header = to_c(model).header;
    const auto index_of = [&](double level) {
      if (std::isnan(level)) return -1;
      if (level == 3) return -2;
      // The header lists each level after its index, and the first two characters tell them apart.
      const char* start = std::array{": \"\\\")", ": \"*\\", ": \"?\\"}[std::size_t(level)];
      return header[header.find(start, header.find('\n', header.find("categories[0]"))) - 1] - '0';
    };
    const auto argument = [&](std::size_t r, std::size_t c) {
      return c < 3 ? rows[c].values[r] : index_of(rows[c].values[r]);
    };
    expect_predictions(model, rows, tabulate(kRows, 4, argument), 1);
  }

  Random random{1};
  const Table table = mixed_table(random);

 private:
  int count_ = 0;
};

TEST_F(ExportModel, PredictsAsTheLibraryDoesWithEveryLayerAndActivation) {
  bool classifies = true;
  for (const Activation activation : {Activation::relu, Activation::elu, Activation::tanh,
                                      Activation::logistic, Activation::identity}) {
    expect_mixed(train(table, classifies ? labels_of(table) : amounts_of(table),
                       {.layer = activation == Activation::elu || activation == Activation::tanh
                                     ? LayerKind::butterfly
                                     : LayerKind::dense,
                        .hidden = {40, 6},
                        .activation = activation,
                        .networks = classifies ? 2 : 1,
                        .epochs = 3}));
    classifies = !classifies;
  }
  run_with_each_compiler();
}

TEST_F(ExportModel, TakesNumbersAloneOrCategoriesAlone) {
  const TrainOptions small{.hidden = {8}, .epochs = 2};
  const Matrix<double> pixels = random.uniform_matrix(kRows, 20, 0, 255);
  TrainOptions shared = small;
  shared.columns.scaling = Scaling::shared;
  expect_predictions(train(pixels, labels_of(table), shared), pixels, pixels, 0);

  const Table one_level{Column::text("sky", std::vector<std::string>(kRows, "blue"))};
  Table sky = one_level;
  for (std::size_t r = 0; r < kRows; r += 2) sky[0].values[r] = NAN;
  const auto index = [](std::size_t r, std::size_t) { return r % 2 == 0 ? -1.0 : 0.0; };
  expect_predictions(train(sky, amounts_of(table), small), sky, tabulate(kRows, 1, index), 1);
  run_with_each_compiler();
}

TEST_F(ExportModel, TakesADateInThePartsThatItsHeaderNames) {
  Table dates{{.name = "when", .type = Column::Type::dates}};
  for (std::size_t r = 0; r < kRows; ++r) {
    dates[0].values.push_back(1.7e9 + 3600 * static_cast<double>(random.below(20000)));
  }
  const Model model = train(dates, amounts_of(table), {.hidden = {8}, .epochs = 2});
  const std::string header = to_c(model).header;
  std::vector<std::string> meanings;
  for (std::size_t at = 0; (at = header.find("\"when\", as ", at)) != std::string::npos; ++at) {
    meanings.push_back(header.substr(at, header.find('\n', at) - at));
  }
  const auto part = [&](std::size_t r, std::size_t c) {
    const double seconds = dates[0].values[r];
    const double days = std::floor(seconds / kDay);
    const std::string& meaning = meanings[c];
    if (meaning.ends_with("days since 1970 modulo 365.2425")) return std::fmod(days, 365.2425);
    if (meaning.ends_with("0 for Monday")) return std::fmod(days + 3, 7);
    if (meaning.ends_with("seconds since midnight")) return seconds - kDay * days;
    return seconds - std::stod(meaning.substr(meaning.rfind(' ')));
  };
  ASSERT_EQ(meanings.size(), 4);
  expect_predictions(model, dates, tabulate(kRows, 4, part), 0);
  run_with_each_compiler();
}

TEST_F(ExportModel, SpellsItsLabelsAsTheyWereGiven) {
  add_source(train(table, labels_of(table), {.hidden = {4}, .epochs = 1}), {.name = "m"});
  for (std::size_t label = 0; label < kAwkward.size(); ++label) {
    const std::string& text = kAwkward[label];
    add_call(fmt::format("for (int i = 0; i < {}; ++i) out[i] = m_classes[(int)in[0]][i];",
                         text.size() + 1),
             {{static_cast<double>(label)}}, text.size() + 1, [text](const Matrix<double>& bytes) {
               EXPECT_EQ(std::string(bytes.values().begin(), bytes.values().end()), text + '\0');
             });
  }
  run_with_each_compiler();
}

TEST_F(ExportModel, CompilesForACortexM4) {
  add_source(train(table, labels_of(table), {.hidden = {8}, .epochs = 1}), {.name = "dense"});
  add_source(
      train(table, amounts_of(table), {.layer = LayerKind::butterfly, .hidden = {64}, .epochs = 1}),
      {.name = "fast"});
  cross_compile();
}

TEST_F(ExportModel, RunsFromTheCommandLine) {
  save(train(table, labels_of(table), {.hidden = {4}, .epochs = 1}), path("m"));
  EXPECT_THAT(succeed("orthonet export m -o m.c --json").out, HasSubstr("\"table_bytes\""));
  EXPECT_THAT(read_bytes(path("m.h")), HasSubstr("int m_predict("));
  EXPECT_THAT(succeed("orthonet inspect m --json").out, HasSubstr("\"multiplications\""));
  expect_refusal("orthonet export m -o m.npy", "no matrix");
  expect_refusal("orthonet export m -o q.c --arithmetic q15", "exported in float");
}

}  // namespace
}  // namespace orthonet::test
