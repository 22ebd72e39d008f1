// Decides how each column is taken.

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>

#include "core/arithmetic.hpp"
#include "core/checks.hpp"
#include "core/random.hpp"
#include "core/text.hpp"
#include "kernels/thread_pool.hpp"
#include "model/encoder.hpp"

namespace orthonet {
namespace {

constexpr std::size_t kMaxLevels = 10000;
// A column with no more distinct values than this is never an identifier.
constexpr std::size_t kFewValues = 20;
constexpr std::size_t kFewestPixels = 32;

struct Run {
  double value;
  std::size_t count;
};

// The distinct values of a column in rising order, without the missing ones.
struct Tally {
  std::vector<Run> runs;
  std::size_t total = 0;

  explicit Tally(std::vector<double> values) {
    std::erase_if(values, [](double x) { return !std::isfinite(x); });
    std::ranges::sort(values);
    total = values.size();
    for (const double x : values) {
      if (runs.empty() || runs.back().value != x) runs.push_back({x, 0});
      ++runs.back().count;
    }
  }

  double quantile(double share) const {
    auto left = static_cast<std::ptrdiff_t>(share * static_cast<double>(total - 1));
    for (const Run& run : runs) {
      left -= static_cast<std::ptrdiff_t>(run.count);
      if (left < 0) return run.value;
    }
    return runs.back().value;
  }
};

std::vector<double> cells_of(const Inputs& inputs, std::size_t column, Rows rows) {
  std::vector<double> cells(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) cells[i] = inputs(rows[i], column);
  return cells;
}

bool has(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

bool is_text(const Column* column) {
  return column != nullptr && column->type == Column::Type::text;
}

const std::string& level_of(const Column& column, Run run) {
  return column.levels[static_cast<std::size_t>(run.value)];
}

bool is_named_as_identifier(const std::string& name) {
  const std::string lower = lower_case(name);
  const std::string_view word = std::string_view(lower).substr(lower.find_last_of(" _-.") + 1);
  // As in "userID", but not "AMOUNT_PAID".
  const bool is_camel_case_id = name.size() > 2 && (name.ends_with("Id") || name.ends_with("ID")) &&
                                name.end()[-3] == lower.end()[-3];
  constexpr std::array<std::string_view, 6> kWords{"id", "index", "key", "no", "number", "row"};
  return std::ranges::find(kWords, word) != kWords.end() || is_camel_case_id ||
         lower.starts_with("unnamed: ");
}

// Whole numbers that seldom repeat, under a name such as "id".
bool is_numeric_identifier(const std::string& name, const Tally& tally) {
  return tally.runs.size() > kFewValues && 3 * tally.runs.size() > tally.total &&
         is_named_as_identifier(name) && std::ranges::all_of(tally.runs, [](Run run) {
           return run.value == std::floor(run.value);
         });
}

// What stands before and after the number in a cell such as "40.6 mm" or "$12"; or nothing.
std::optional<std::pair<std::string_view, std::string_view>> unit_of(std::string_view cell) {
  constexpr std::string_view kDigits = "0123456789";
  constexpr std::array<std::string_view, 5> kCurrencies{"", "$", "€", "£", "¥"};
  if (cell.starts_with('-')) cell.remove_prefix(1);
  const std::string_view before = cell.substr(0, cell.find_first_of("0123456789 "));
  if (cell.find_first_of(kDigits) == cell.npos) return std::nullopt;
  if (std::ranges::find(kCurrencies, before) == kCurrencies.end()) return std::nullopt;
  const std::size_t end = cell.find_first_not_of("0123456789.,- ", before.size());
  const std::string_view after = end == cell.npos ? "" : cell.substr(end);
  if (before.empty() && after.empty()) return std::nullopt;
  return std::pair(before, after);
}

// Measurements that carry their unit would pass for identifiers or categories, and be wasted.
void refuse_units(const Column& column, const Tally& tally) {
  if (tally.runs.size() <= kFewValues) return;
  const auto unit = unit_of(level_of(column, tally.runs[0]));
  const auto has_unit = [&](Run run) { return unit_of(level_of(column, run)) == unit; };
  if (!unit || !std::ranges::all_of(tally.runs, has_unit)) return;
  fail(
      "column '{}' holds numbers with a unit, like '{}'; remove the unit, or ignore the column or "
      "make it categorical",
      column.name, level_of(column, tally.runs[0]));
}

Role role_of_text(const Column& column, const Tally& tally) {
  std::size_t spaces = 0, singles = 0;
  for (const Run& run : tally.runs) {
    spaces += std::ranges::count(level_of(column, run), ' ');
    singles += run.count == 1;
  }
  const std::size_t distinct = tally.runs.size();
  const bool seldom_repeats = distinct > kFewValues && 2 * distinct > tally.total;
  // Sentences, of which many are written once, unless those few are the tail of a real category.
  const bool is_prose = spaces >= 3 * distinct && 3 * singles >= distinct;
  if (is_prose && 10 * distinct > tally.total && distinct > 5) return Role::free_text;
  return seldom_repeats ? Role::identifier : Role::category;
}

// If a text column holds dates, replaces `cells` with them and says in which order they are.
std::optional<DateOrder> read_dates(const Column& column, const Tally& tally,
                                    std::vector<double>& cells) {
  std::size_t strays = 0;
  for (const Run& run : tally.runs) {
    if (!is_date_in_some_order(level_of(column, run))) strays += run.count;
    if (10 * strays > tally.total) return std::nullopt;
  }
  const DateOrder order = date_order_of(column);
  std::vector<double> seconds(column.levels.size());
  for (const Run& run : tally.runs) {
    const auto date = parse_date(level_of(column, run), order);
    if (!date) {
      fail("column '{}' holds dates, but {}; or ignore the column or make it categorical",
           column.name, why_no_date(level_of(column, run), order));
    }
    seconds[static_cast<std::size_t>(run.value)] = *date;
  }
  for (double& cell : cells) {
    if (!std::isnan(cell)) cell = seconds[static_cast<std::size_t>(cell)];
  }
  return order;
}

// Among many levels, one that occurs once can only be memorised, so it is taken as unseen.
Levels frequent_levels(const Column* column, Tally tally) {
  if (tally.runs.size() > kMaxChannels) {
    std::ranges::stable_sort(tally.runs, std::greater(), &Run::count);
    std::erase_if(tally.runs, [](Run run) { return run.count == 1; });
    tally.runs.resize(std::min(tally.runs.size(), kMaxLevels));
  }
  std::vector<std::string> names;
  names.reserve(tally.runs.size());
  for (const Run& run : tally.runs) names.push_back(spelling(column, run.value));
  return Levels(std::move(names));
}

// Quantiles in which no value counts for more than one gap's share, so that a column of mostly
// zeros still spends its knots on the rest.
std::vector<double> choose_knots(const Tally& tally, std::size_t gaps) {
  const auto capped_total = [&](double cap) {
    double sum = 0;
    for (const Run& run : tally.runs) sum += std::min(static_cast<double>(run.count), cap);
    return sum;
  };
  auto share = static_cast<double>(tally.total);
  for (int round = 0; round < 5; ++round) share = capped_total(share) / static_cast<double>(gaps);
  std::vector<double> knots{tally.runs.front().value};
  double passed = 0;
  for (std::size_t i = 1; i < tally.runs.size(); ++i) {
    passed += static_cast<double>(tally.runs[i - 1].count + tally.runs[i].count) / 2;
    if (passed < share && i + 1 < tally.runs.size()) continue;
    knots.push_back(tally.runs[i].value);
    passed = 0;
  }
  return knots;
}

Field number_field(const Tally& tally, bool has_missing, std::size_t num_columns) {
  const double range = tally.runs.back().value - tally.runs.front().value;
  double spread = tally.quantile(0.75) - tally.quantile(0.25);
  if (spread == 0) spread = range / 2;
  if (spread == 0) spread = std::max(1.0, std::abs(tally.runs[0].value));
  const auto gaps = static_cast<std::size_t>(std::sqrt(static_cast<double>(tally.total)) / 3);
  Field field{.centre = tally.quantile(0.5),
              .scale = std::isnormal(spread) ? 1 / spread : 1,
              .knots = choose_knots(tally, std::clamp<std::size_t>(gaps, 2, 64))};
  // Wide tables get fewer channels, so that the first layer stays affordable.
  field.channels = std::clamp<std::size_t>(128 / num_columns, 1, 4);
  if (field.knots.size() <= 2) field.channels = 1;
  if (has_missing) field.channels = std::max<std::size_t>(field.channels, 2);
  return field;
}

// Fills in `code`, and returns the column's fields.
std::vector<Field> fit_column(const Inputs& inputs, std::size_t index, Rows rows,
                              const TrainOptions& training, ColumnCode& code) {
  const ColumnOptions& options = training.columns;
  const Column* column = inputs.column(index);
  std::vector<double> cells = cells_of(inputs, index, rows);
  const Tally tally(cells);
  code.missing = std::ranges::count_if(cells, [](double x) { return std::isnan(x); });
  const bool is_constant =
      tally.runs.size() + (code.missing > 0) < 2 && tally.total + code.missing == rows.size();
  if (is_constant && (tally.runs.empty() || !training.more_rows_follow)) {
    code.role = Role::constant;
  } else if (has(options.categorical, code.name)) {
    code.role = Role::category;
  } else if (is_text(column)) {
    if (has(options.numeric, code.name)) fail("column '{}' holds text, not numbers", code.name);
    const auto order = read_dates(*column, tally, cells);
    if (!order) refuse_units(*column, tally);
    code.role = order ? Role::date : role_of_text(*column, tally);
    code.date_order = order.value_or(DateOrder::unknown);
  } else if (column != nullptr && column->type == Column::Type::dates) {
    code.role = Role::date;
  } else if (!has(options.numeric, code.name) && is_numeric_identifier(code.name, tally)) {
    code.role = Role::identifier;
  }

  if (!code.is_read()) return {};
  if (tally.runs.empty()) fail("column '{}' has no finite number", code.name);
  if (code.role == Role::category) {
    code.levels = frequent_levels(column, tally);
    const std::size_t levels = code.levels.size() + (code.missing > 0);
    return {{.channels = std::clamp<std::size_t>(levels, 1, kMaxChannels)}};
  }
  if (code.role == Role::number) return {number_field(tally, code.missing > 0, inputs.cols())};
  std::vector<Field> fields;
  for (const Part part : {Part::whole, Part::day_of_year, Part::day_of_week, Part::time_of_day}) {
    std::vector<double> parts = cells;
    for (double& x : parts) x = part_of(x, part);
    const Tally part_tally(std::move(parts));
    if (part != Part::whole && part_tally.runs.size() < 2) continue;
    fields.push_back(number_field(part_tally, code.missing > 0, inputs.cols()));
    fields.back().part = part;
  }
  return fields;
}

struct Spread {
  double mean = 0;
  double variance = 0;
  double range = 0;
  bool is_sparse = true;  // Nine cells in ten hold the lowest value.
};

Spread spread_of(std::vector<double> cells) {
  std::erase_if(cells, [](double x) { return !std::isfinite(x); });
  if (cells.empty()) return {};
  const auto [low, high] = std::ranges::minmax(cells);
  const auto count = static_cast<double>(cells.size());
  Spread spread{.range = high - low,
                .is_sparse = static_cast<double>(std::ranges::count(cells, low)) >= 0.9 * count};
  for (const double x : cells) spread.mean += (x - low) / count;
  spread.mean += low;
  for (const double x : cells) spread.variance += std::pow(x - spread.mean, 2) / count;
  return spread;
}

// Most columns span about the widest range, and the others are mostly blank, like an image's edge.
bool are_like_scaled(const std::vector<Spread>& spreads) {
  if (spreads.size() < kFewestPixels) return false;
  const double widest = std::ranges::max(spreads, {}, &Spread::range).range;
  std::size_t wide = 0;
  for (const Spread& spread : spreads) {
    if (8 * spread.range < widest && !spread.is_sparse) return false;
    wide += 3 * spread.range >= widest;
  }
  return widest > 0 && 2 * wide >= spreads.size();
}

// Gives `encoder` one scale for all its columns, if that is asked for or suits them.
bool try_shared_scaling(const Inputs& inputs, Rows rows, const TrainOptions& training,
                        Encoder& encoder) {
  const ColumnOptions& options = training.columns;
  constexpr std::size_t kSampleRows = 4000;
  const bool is_asked = options.scaling == Scaling::shared;
  if (!is_asked && (options.scaling || inputs.cols() < kFewestPixels)) return false;
  std::vector<RowIndex> sample(rows.begin(), rows.end());
  if (sample.size() > kSampleRows) {
    Random(0).shuffle(std::span(sample));
    sample.resize(kSampleRows);
    std::ranges::sort(sample);
  }
  std::vector<ColumnCode> codes = encoder.columns;
  std::vector<Field> fields;
  std::vector<Spread> spreads;
  double variance = 0;
  for (std::size_t c = 0; c < inputs.cols(); ++c) {
    const Column* column = inputs.column(c);
    if (!codes[c].is_read()) continue;
    if (column != nullptr && (is_text(column) || is_named_as_identifier(column->name))) {
      fit_column(inputs, c, rows, training, codes[c]);
      if (!codes[c].is_read()) continue;
    }
    if ((column && column->type != Column::Type::numbers) ||
        has(options.categorical, codes[c].name)) {
      if (is_asked) fail("shared scaling is for numbers alone, not column '{}'", codes[c].name);
      return false;
    }
    spreads.push_back(spread_of(cells_of(inputs, c, sample)));
    fields.push_back({.column = c, .centre = spreads.back().mean});
    variance += spreads.back().variance;
  }
  if (!is_asked && !are_like_scaled(spreads)) return false;
  const double scale = std::sqrt(static_cast<double>(fields.size()) / variance);
  for (Field& field : fields) field.scale = std::isnormal(scale) ? scale : 1;
  encoder = {std::move(codes), std::move(fields), Scaling::shared};
  return true;
}

}  // namespace

Encoder Encoder::fit(const Inputs& inputs, Rows rows, const TrainOptions& training) {
  const ColumnOptions& options = training.columns;
  Encoder encoder;
  std::set<std::string> names;
  for (std::size_t c = 0; c < inputs.cols(); ++c) {
    const std::string name = inputs.name(c);
    if (!names.insert(name).second) fail("two columns are called '{}'", name);
    encoder.columns.push_back({name, has(options.ignore, name) ? Role::ignored : Role::number});
  }
  for (const auto* list : {&options.ignore, &options.categorical, &options.numeric}) {
    for (const std::string& name : *list) {
      if (!names.contains(name)) fail("there is no input column called '{}'", name);
    }
  }
  if (try_shared_scaling(inputs, rows, training, encoder)) return encoder;

  std::vector<std::vector<Field>> fields(inputs.cols());
  parallel_for(inputs.cols(), [&](std::size_t c) {
    ColumnCode& code = encoder.columns[c];
    if (code.is_read()) fields[c] = fit_column(inputs, c, rows, training, code);
  });
  for (std::size_t c = 0; c < inputs.cols(); ++c) {
    for (Field& field : fields[c]) {
      field.column = c;
      encoder.fields.push_back(std::move(field));
    }
  }
  return encoder;
}

}  // namespace orthonet
