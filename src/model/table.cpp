#include "orthonet/table.hpp"

#include <cmath>
#include <limits>
#include <utility>

#include "core/checks.hpp"
#include "model/levels.hpp"

namespace orthonet {

Column Column::numbers(std::string name, std::vector<double> values) {
  return {.name = std::move(name), .values = std::move(values)};
}

Column Column::text(std::string name, std::span<const std::string> cells) {
  Column column{.name = std::move(name), .type = Type::text};
  std::unordered_map<std::string_view, std::size_t> places;
  for (const std::string& cell : cells) {
    if (cell.empty()) {
      column.values.push_back(std::numeric_limits<double>::quiet_NaN());
      continue;
    }
    const auto [place, is_new] = places.emplace(cell, places.size());
    if (is_new) column.levels.push_back(cell);
    column.values.push_back(static_cast<double>(place->second));
  }
  sort_levels(column);
  return column;
}

Inputs::Inputs(const Table& table)
    : table_(&table), rows_(table.empty() ? 0 : table[0].values.size()), cols_(table.size()) {
  for (const Column& column : table) {
    if (column.values.size() != rows_) {
      fail("column '{}' has {} rows, but column '{}' has {}", column.name, column.values.size(),
           table[0].name, rows_);
    }
    if (column.type != Column::Type::text) continue;
    const auto levels = static_cast<double>(column.levels.size());
    for (const double value : column.values) {
      if (std::isnan(value) || (value >= 0 && value < levels && value == std::floor(value)))
        continue;
      fail("column '{}' has {} levels, and none with the index {}", column.name, levels, value);
    }
  }
}

std::string Inputs::name(std::size_t col) const {
  return table_ ? (*table_)[col].name : fmt::format("column {}", col + 1);
}

}  // namespace orthonet
