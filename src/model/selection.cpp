#include "model/selection.hpp"

#include <algorithm>
#include <cmath>
#include <compare>
#include <limits>
#include <utility>

#include "core/checks.hpp"
#include "features/row_weights.hpp"
#include "model/dates.hpp"

namespace orthonet {
namespace {

// The time that each level of a column of dates spells; nothing for any other column.
std::vector<double> times_of(const Column* column) {
  if (column == nullptr || column->type != Column::Type::text) return {};
  const DateOrder order = date_order_of(*column);
  std::vector<double> times;
  for (const std::string& level : column->levels) {
    const auto time = parse_date(level, order);
    if (!time) return {};
    times.push_back(*time);
  }
  return times;
}

}  // namespace

Selection Selection::usable(const Inputs& inputs, const Table& targets,
                            std::span<const double> sample_weights) {
  if (targets.empty()) fail("there is no target column");
  const std::size_t count = Inputs(targets).rows();
  if (count != inputs.rows()) {
    fail("there are {} rows of inputs, but {} of targets", inputs.rows(), count);
  }
  if (count > std::numeric_limits<RowIndex>::max()) fail("{} rows are too many", count);
  require_weights(sample_weights, count);
  Selection selection{.weights = {sample_weights.begin(), sample_weights.end()}};
  selection.weights.resize(count, 1.0);
  for (std::size_t r = 0; r < count; ++r) {
    bool counts = selection.weights[r] > 0;
    for (const Column& column : targets) {
      if (std::isinf(column.values[r])) fail("target '{}' is infinite in row {}", column.name, r);
      counts = counts && !std::isnan(column.values[r]);
    }
    if (counts) selection.rows.push_back(r);
  }
  if (selection.rows.empty()) {
    fail("no row has a target{}", sample_weights.empty() ? "" : " and a weight above zero");
  }
  return selection;
}

void Selection::merge_copies(const Inputs& inputs, const Table& targets) {
  // In a larger table, rows that repeat will repeat in new data too, and validation should see so.
  constexpr std::size_t kTinyTable = 100;
  if (rows.size() > kTinyTable) return;
  // The rows' order, and so the model, must not depend on how the dates are spelled.
  std::vector<std::vector<double>> times(inputs.cols());
  for (std::size_t c = 0; c < inputs.cols(); ++c) times[c] = times_of(inputs.column(c));
  const auto key = [&](RowIndex row, std::size_t c) {
    const double cell = inputs(row, c);
    return times[c].empty() || std::isnan(cell) ? cell : times[c][static_cast<std::size_t>(cell)];
  };
  const auto compare = [&](RowIndex a, RowIndex b) {
    auto order = std::weak_ordering::equivalent;
    for (std::size_t t = 0; t < targets.size() && std::is_eq(order); ++t) {
      order = std::weak_order(targets[t].values[a], targets[t].values[b]);
    }
    for (std::size_t c = 0; c < inputs.cols() && std::is_eq(order); ++c) {
      order = std::weak_order(key(a, c), key(b, c));
      if (std::is_eq(order)) order = std::weak_order(inputs(a, c), inputs(b, c));
    }
    return order;
  };
  std::ranges::sort(rows, [&](RowIndex a, RowIndex b) { return std::is_lt(compare(a, b)); });
  std::vector<RowIndex> distinct;
  for (const RowIndex row : rows) {
    if (distinct.empty() || std::is_neq(compare(distinct.back(), row))) {
      distinct.push_back(row);
    } else {
      weights[distinct.back()] += weights[row];
      ++merged;
    }
  }
  rows = std::move(distinct);
}

}  // namespace orthonet
