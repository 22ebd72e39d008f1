#include <fmt/format.h>

#include <functional>
#include <utility>

#include "model/dates.hpp"
#include "model/samples.hpp"
#include "support/files.hpp"

namespace orthonet::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

Column spelled(std::string name, std::size_t rows,
               const std::function<std::string(std::size_t)>& cell) {
  std::vector<std::string> cells(rows);
  for (std::size_t r = 0; r < rows; ++r) cells[r] = cell(r);
  return Column::text(std::move(name), cells);
}

std::vector<std::string> descriptions(const Model& model) {
  std::vector<std::string> result;
  for (const ColumnSummary& column : model.columns()) result.push_back(column.description);
  return result;
}

TEST(Columns, AreGuessedReportedAndOverruled) {
  Sample sample(60);
  Table& inputs = sample.inputs;
  inputs[1].values[0] = kMissing;
  inputs.push_back(Column::numbers("user_id", {}));
  for (int r = 0; r < 60; ++r) inputs.back().values.push_back(100 + r);
  inputs.push_back(Column::numbers("same", std::vector(60, 3.0)));
  inputs.push_back(spelled("code", 60, [](auto r) { return fmt::format("N{}", r); }));
  inputs.push_back(
      spelled("remark", 60, [](auto r) { return fmt::format("seen on day {} only", r); }));
  inputs.push_back(
      spelled("day", 60, [](auto r) { return fmt::format("{}/03/2024", r % 28 + 1); }));
  TrainOptions options = quick(1);
  EXPECT_THAT(
      descriptions(train(inputs, sample.grades, options)),
      testing::ElementsAre("number", "number, 1 missing", "category, 3 levels",
                           "identifier, left out", "constant, left out", "identifier, left out",
                           "free text, left out", "date, day first"));
  options.columns = {.ignore = {"x"}, .categorical = {"day"}, .numeric = {"user_id"}};
  const auto overruled = descriptions(train(inputs, sample.grades, options));
  EXPECT_EQ(overruled[0], "ignored");
  EXPECT_EQ(overruled[3], "number");
  EXPECT_EQ(overruled[7], "category, 28 levels");
}

TEST(Columns, AreMatchedByNameAndAMissingOneIsNamed) {
  const Sample sample(100);
  const Model model = train(sample.inputs, sample.grades, quick(2));
  Table other{sample.inputs[2], sample.amounts[0], sample.inputs[1], sample.inputs[0]};
  EXPECT_EQ(probabilities(model, other), probabilities(model, sample.inputs));
  other.pop_back();
  EXPECT_THAT(error_of([&] { model.predict(other); }), HasSubstr("needs the column 'x'"));
  EXPECT_THAT(error_of([&] { model.predict(Matrix<float>(1, 2)); }), HasSubstr("takes 3 columns"));
}

TEST(Columns, CountUnseenCategoriesAndEmptyCells) {
  const Sample sample(400);
  const Model model = train(sample.inputs, sample.amounts, quick(40));
  const std::vector<std::string> colours{"mauve", "", "blue", "red"};
  const Table rows{Column::numbers("x", {0, 0, 0, 0}), Column::numbers("y", {0, kMissing, 0, 0}),
                   Column::text("colour", colours)};
  const Prediction prediction = model.predict(rows);
  EXPECT_EQ(prediction.unseen_cells, 1);
  EXPECT_EQ(prediction.missing_cells, 2);
  EXPECT_NEAR(prediction.values(0, 0), 0.5, 0.6);
  EXPECT_NEAR(prediction.values(1, 0), 0.5, 0.6);
  EXPECT_NEAR(prediction.values(2, 0), 1, 0.2);
  EXPECT_NEAR(prediction.values(3, 0), 0, 0.2);
}

TEST(Columns, LoseNothingToAnOffsetOf1e8) {
  Sample sample(300);
  // On this grid the offset numbers are exact in double precision, and all alike in single.
  for (const std::size_t c : {0, 1}) {
    for (double& x : sample.inputs[c].values) x = std::round(x * 1024) / 1024;
  }
  sample.inputs.pop_back();
  Table offset = sample.inputs;
  for (Column& column : offset) {
    for (double& x : column.values) x += 1e8;
  }
  for (const Scaling scaling : {Scaling::per_column, Scaling::shared}) {
    TrainOptions options = quick(5);
    options.columns.scaling = scaling;
    const auto rmse = [&](const Table& inputs) {
      return evaluate(train(inputs, sample.amounts, options), inputs, sample.amounts)
          .number("rmse");
    };
    EXPECT_NEAR(rmse(offset), rmse(sample.inputs), 1e-4);
  }
}

TEST(Columns, ShareOneScaleOnlyIfTheyAreAlike) {
  Matrix<double> pixels = Random(1).uniform_matrix(50, 64, 0, 255);
  const Sample sample(50);
  EXPECT_EQ(descriptions(train(pixels, sample.grades, quick(1)))[5], "number, on the shared scale");
  for (std::size_t r = 0; r < 50; ++r) pixels(r, 9) /= 1000;
  EXPECT_EQ(descriptions(train(pixels, sample.grades, quick(1)))[5], "number");
}

TEST(Columns, RefuseAnInfinityByName) {
  Sample sample(50);
  sample.inputs[1].values[7] = std::numeric_limits<double>::infinity();
  EXPECT_THAT(error_of([&] { train(sample.inputs, sample.grades); }),
              AllOf(HasSubstr("'y'"), HasSubstr("row 7")));
}

TEST(Columns, RefuseNumbersThatCarryAUnit) {
  const Sample sample(50);
  const auto outcome = [&](const std::string& before, const std::string& after) {
    const Table inputs{
        spelled("size", 50, [&](auto r) { return fmt::format("{}{}.5{}", before, r, after); })};
    return error_of([&] { train(inputs, sample.grades, quick(1)); });
  };
  EXPECT_THAT(outcome("", " mm"), HasSubstr("'size' holds numbers with a unit, like '0.5 mm'"));
  EXPECT_THAT(outcome("€", ""), HasSubstr("with a unit"));
  EXPECT_THAT(outcome("", "%"), HasSubstr("with a unit"));
  EXPECT_EQ(outcome("v", ""), "no error");
}

TEST(Targets, ReportALabelThatOccursOnce) {
  const Table labels{spelled("kind", 50, [](auto r) {
    return r == 49 ? "Total" : r % 2 == 0 ? "a" : "b";
  })};
  EXPECT_EQ(train(Sample(50).inputs, labels, quick(1)).report().text("labels_seen_once"),
            "'Total'");
}

TEST(Dates, AreReadInEveryCommonSpelling) {
  constexpr double kLeapDay = 1709164800;  // date -u -d 2024-02-29 +%s
  for (const char* text : {"2024-02-29", "2024/2/29", "29.02.2024", "2/29/24", "29 Feb 2024",
                           "February 29, 2024", "Thu, 29 Feb 2024"}) {
    EXPECT_EQ(parse_date(text, DateOrder::unknown), kLeapDay) << text;
  }
  EXPECT_EQ(parse_date("2024-02-29T13:30:15Z", DateOrder::unknown), kLeapDay + 48615);
  EXPECT_EQ(parse_date("2/29/2024 1:30 PM", DateOrder::month_first), kLeapDay + 48600);
  EXPECT_EQ(parse_date("2024-02-29 13:30:00 CET", DateOrder::unknown), kLeapDay + 48600);
  EXPECT_EQ(parse_date("2024-02", DateOrder::unknown), kLeapDay - 28 * 86400);
  EXPECT_EQ(parse_date("24-02-29", DateOrder::year_first), kLeapDay);
  for (const char* text : {"2023-02-29", "01/02/2024", "24-01-31", "1.2.3", "red"}) {
    EXPECT_EQ(parse_date(text, DateOrder::unknown), std::nullopt) << text;
  }
  EXPECT_EQ(part_of(kLeapDay, Part::day_of_week), 3);
}

TEST(Dates, TeachTheDayOfTheWeekAndAreNeverGuessed) {
  Table days{{.name = "day", .type = Column::Type::dates}}, weekend{Column::numbers("weekend", {})};
  for (int day = 0; day < 400; ++day) {
    days[0].values.push_back(86400.0 * day);
    weekend[0].values.push_back(day % 7 == 2 || day % 7 == 3);
  }
  const Model model = train(days, weekend, quick());
  for (double& seconds : days[0].values) seconds += 86400.0 * 7 * 20;
  EXPECT_EQ(evaluate(model, days, weekend).number("accuracy"), 1);
  days = {spelled("day", 400, [](auto r) { return fmt::format("0{}/02/2024", r % 9 + 1); })};
  EXPECT_THAT(error_of([&] { train(days, weekend); }),
              HasSubstr("may start with the day or the month"));
}

TEST(Dates, ShowTheirOrderOrLeaveItUnknown) {
  const auto order_of = [](const std::vector<std::string>& cells) {
    return date_order_of(Column::text("day", cells));
  };
  EXPECT_EQ(order_of({"01/02/2024", "13/02/2024"}), DateOrder::day_first);
  EXPECT_EQ(order_of({"01/02/24", "01/31/24"}), DateOrder::month_first);
  EXPECT_EQ(order_of({"01/02/23", "28/02/24"}), DateOrder::day_first);
  EXPECT_EQ(order_of({"99-02-01", "24-02-28"}), DateOrder::year_first);
  EXPECT_EQ(order_of({"23-02-01", "24-02-28"}), DateOrder::unknown);
  EXPECT_EQ(order_of({"13/06/2023", "06/13/2023"}), DateOrder::unknown);
}

TEST(Dates, DoNotPassForNumbersNorNumbersForThem) {
  const Sample sample(50);
  const Table numbers{sample.inputs[0]};
  Table dates = numbers;
  dates[0].type = Column::Type::dates;
  EXPECT_THAT(error_of([&] { train(dates, sample.grades, quick(1)).predict(numbers); }),
              HasSubstr("holds numbers, but in training it held dates"));
  EXPECT_THAT(error_of([&] { train(numbers, sample.grades, quick(1)).predict(dates); }),
              HasSubstr("holds dates, but in training it held numbers"));
}

TEST(Columns, AreIdentifiersByAWordOfTheirName) {
  const auto role_of = [](const char* name) {
    Table inputs{Column::numbers(name, {})};
    for (int r = 0; r < 50; ++r) inputs[0].values.push_back(r);
    return train(inputs, Sample(50).grades, quick(1)).columns()[0].role;
  };
  for (const char* name : {"ID", "USER_ID", "userID", "PassengerId"})
    EXPECT_EQ(role_of(name), Role::identifier) << name;
  for (const char* name : {"AMOUNT_PAID", "LIPID"}) EXPECT_EQ(role_of(name), Role::number) << name;
}

TEST(Targets, TellTheTask) {
  const auto task_of = [](const std::function<double(int)>& value) {
    Table targets{Column::numbers("y", {})};
    for (int r = 0; r < 600; ++r) targets[0].values.push_back(value(r));
    return infer_task(targets);
  };
  EXPECT_EQ(task_of([](int r) { return r % 3 * 5; }), Task::classification);
  EXPECT_EQ(task_of([](int r) { return r % 50; }), Task::classification);
  EXPECT_EQ(task_of([](int r) { return r % 3 * 0.5; }), Task::regression);
  EXPECT_EQ(task_of([](int r) { return 18 + r % 50; }), Task::regression);
}

}  // namespace
}  // namespace orthonet::test
