#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "orthonet/table.hpp"

namespace orthonet {

/// The finite number that `text` spells in the plainest way, if it does.
std::optional<double> plain_number(std::string_view text);

/// Renumbers a text column's levels in sorted order: as numbers if they all spell one.
void sort_levels(Column& column);

/// The distinct values of a category or a label. One table may hold 7 where another holds "7" or
/// "7.0", and a spreadsheet turns "true" into "TRUE", so an exact match is only tried first.
class Levels {
 public:
  Levels() = default;
  explicit Levels(std::vector<std::string> names);

  const std::vector<std::string>& names() const { return names_; }
  std::size_t size() const { return names_.size(); }

  std::optional<std::size_t> find(const std::string& text) const;
  std::optional<std::size_t> find(double number) const;

 private:
  std::vector<std::string> names_;
  std::unordered_map<std::string, std::size_t> by_text_;
  std::map<double, std::size_t> by_number_;
};

/// How a cell of `column` that holds `value` is spelled. Null stands for a column of numbers.
std::string spelling(const Column* column, double value);

}  // namespace orthonet
