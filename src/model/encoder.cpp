#include "model/encoder.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_map>

#include "core/arithmetic.hpp"
#include "core/checks.hpp"
#include "kernels/thread_pool.hpp"

namespace orthonet {
namespace {

constexpr double kUnseen = -1;
constexpr double kUnreadable = std::numeric_limits<double>::infinity();
// A wild cell must not overflow the network's floats.
constexpr double kLargest = 1e6;

using ColumnIndex = std::unordered_multimap<std::string_view, std::size_t>;

// The first search fills `index`.
std::size_t find_column(const Inputs& inputs, const std::string& name, ColumnIndex& index) {
  while (index.size() < inputs.cols())
    index.emplace(inputs.column(index.size())->name, index.size());
  const std::size_t matches = index.count(name);
  if (matches > 1) fail("two columns are called '{}'", name);
  if (matches == 0) fail("the model needs the column '{}', which is missing", name);
  return index.find(name)->second;
}

// Seconds since 1970 would pass for any number, and the other way round.
void require_kind(const Column& column, Role role) {
  const bool has_dates = column.type == Column::Type::dates;
  if (column.type == Column::Type::text || has_dates == (role == Role::date)) return;
  if (role == Role::category ||
      std::ranges::all_of(column.values, [](double x) { return std::isnan(x); }))
    return;
  fail("column '{}' holds {}, but in training it held {}", column.name,
       has_dates ? "dates" : "numbers", has_dates ? "numbers" : "dates");
}

double meaning_of(const std::string& level, const ColumnCode& code, DateOrder order) {
  if (code.role == Role::date) return parse_date(level, order).value_or(kUnreadable);
  if (code.role == Role::number) return plain_number(level).value_or(kUnreadable);
  const auto index = code.levels.find(level);
  return index ? static_cast<double>(*index) : kUnseen;
}

// x / sqrt(1 + (x / 3)^2), from Holzmüller et al.: nearly x for ordinary values, and never past 3.
double clip_smoothly(double x) {
  return x / std::sqrt(1 + x * x / 9);
}

double place_among(const std::vector<double>& knots, double x) {
  if (x <= knots.front()) return 0;
  if (x >= knots.back()) return static_cast<double>(knots.size() - 1);
  // Unlike std::upper_bound, this has no branch to mispredict.
  const double* below = knots.data();
  for (std::size_t count = knots.size(); count > 1; count -= count / 2) {
    below += below[count / 2] <= x ? count / 2 : 0;
  }
  // The gap between knots of opposite signs may overflow, and a NaN here would become an index.
  const double unit = std::isinf(below[1] - below[0]) ? 0.5 : 1;
  return static_cast<double>(below - knots.data()) +
         (unit * x - unit * below[0]) / (unit * below[1] - unit * below[0]);
}

}  // namespace

std::size_t Encoder::num_places(const Field& field) const {
  return field.knots.empty() ? columns[field.column].levels.size() : field.knots.size();
}

bool Encoder::has_names() const {
  return !std::ranges::all_of(columns, [](const ColumnCode& code) {
    return code.name.starts_with("column ") && plain_number(std::string_view(code.name).substr(7));
  });
}

BoundEncoder::BoundEncoder(const Encoder& encoder, const Inputs& inputs)
    : encoder_(encoder), inputs_(inputs), sources_(encoder.columns.size()) {
  const bool is_table = inputs.cols() > 0 && inputs.column(0) != nullptr;
  const bool same_width = inputs.cols() == sources_.size();
  if (!is_table && !same_width) {
    fail("the model takes {} columns, but the rows have {}", sources_.size(), inputs.cols());
  }
  const bool by_position =
      !is_table ||
      (same_width && !inputs.column(0)->name.starts_with("column ") && !encoder.has_names());
  ColumnIndex index;
  for (std::size_t c = 0; c < sources_.size(); ++c) {
    const ColumnCode& code = encoder.columns[c];
    if (!code.is_read()) continue;
    const bool in_place = by_position || (c < inputs.cols() && inputs.column(c)->name == code.name);
    sources_[c].index = in_place ? c : find_column(inputs, code.name, index);
    const Column* column = inputs.column(sources_[c].index);
    if (column == nullptr) continue;
    require_kind(*column, code.role);
    if (column->type != Column::Type::text) continue;
    if (code.role == Role::date) {
      const bool is_as_trained =
          column->date_order == DateOrder::unknown && code.date_order != DateOrder::unknown;
      sources_[c].date_order = is_as_trained ? code.date_order : date_order_of(*column);
    }
    for (const std::string& level : column->levels) {
      sources_[c].meanings.push_back(meaning_of(level, code, sources_[c].date_order));
    }
  }
}

inline double BoundEncoder::read(const ColumnCode& code, const Source& source,
                                 std::size_t row) const {
  const double cell = inputs_(row, source.index);
  if (std::isnan(cell)) return cell;
  double value = cell;
  if (!source.meanings.empty()) {
    value = source.meanings[static_cast<std::size_t>(cell)];
  } else if (code.role == Role::category) {
    const auto index = code.levels.find(cell);
    value = index ? static_cast<double>(*index) : kUnseen;
  }
  if (std::isinf(value)) [[unlikely]]
    refuse(code, source, row);
  return value;
}

void BoundEncoder::refuse(const ColumnCode& code, const Source& source, std::size_t row) const {
  const std::string cell = spelling(inputs_.column(source.index), inputs_(row, source.index));
  if (code.role == Role::date)
    fail("column '{}': {}", code.name, why_no_date(cell, source.date_order));
  fail("column '{}' holds '{}', which is not a finite number (row {})", code.name, cell, row);
}

CellCounts BoundEncoder::encode(std::size_t first, MatrixView<float> encoded) const {
  CellCounts counts;
  for (std::size_t f = 0; f < encoder_.fields.size(); ++f) {
    const Field& field = encoder_.fields[f];
    const ColumnCode& code = encoder_.columns[field.column];
    const Source& source = sources_[field.column];
    const auto places = static_cast<double>(encoder_.num_places(field));
    const auto scaled = [&](double x) {
      return std::clamp((x - field.centre) * field.scale, -kLargest, kLargest);
    };
    for (std::size_t r = 0; r < encoded.rows(); ++r) {
      const double cell = read(code, source, first + r);
      const bool is_missing = std::isnan(cell);
      counts.missing += is_missing && field.part == Part::whole;
      if (encoder_.scaling == Scaling::shared) {
        encoded(r, f) = is_missing ? 0 : static_cast<float>(scaled(cell));
        continue;
      }
      double value = 0;
      double place = places;
      if (!is_missing && code.role == Role::category) {
        counts.unseen += cell == kUnseen;
        place = cell == kUnseen ? places + 1 : cell;
      } else if (!is_missing) {
        const double x = part_of(cell, field.part);
        value = clip_smoothly(scaled(x));
        place = place_among(field.knots, x);
      }
      encoded(r, 2 * f) = static_cast<float>(value);
      encoded(r, 2 * f + 1) = static_cast<float>(place);
    }
  }
  return counts;
}

Matrix<float> BoundEncoder::encode_all() const {
  constexpr std::size_t kRows = 64;
  Matrix<float> encoded(inputs_.rows(), encoder_.width());
  parallel_for(divide_up(encoded.rows(), kRows), [&](std::size_t block) {
    const std::size_t first = block * kRows;
    encode(first, encoded.view().slice(first, std::min(kRows, encoded.rows() - first)));
  });
  return encoded;
}

}  // namespace orthonet
