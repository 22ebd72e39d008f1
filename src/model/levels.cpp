#include "model/levels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <tuple>
#include <utility>

#include "core/text.hpp"

namespace orthonet {
namespace {

// Long codes that differ in their last digits round to one number.
std::optional<double> short_number(std::string_view text) {
  const auto number = plain_number(text);
  return number && std::abs(*number) < 0x1p53 ? number : std::nullopt;
}

}  // namespace

std::optional<double> plain_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value))
    return std::nullopt;
  return value;
}

std::string spelling(const Column* column, double value) {
  if (column == nullptr || column->type != Column::Type::text)
    return fmt::format("{}", value + 0.0);
  return column->levels[static_cast<std::size_t>(value)];
}

void sort_levels(Column& column) {
  const bool numeric = std::ranges::all_of(
      column.levels, [](const std::string& level) { return plain_number(level).has_value(); });
  std::vector<std::tuple<double, std::string, std::size_t>> sorted;
  for (std::string& level : column.levels) {
    const double number = numeric ? plain_number(level).value_or(0) : 0;
    sorted.emplace_back(number, std::move(level), sorted.size());
  }
  std::ranges::sort(sorted);
  std::vector<double> places(sorted.size());
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    column.levels[i] = std::move(std::get<1>(sorted[i]));
    places[std::get<2>(sorted[i])] = static_cast<double>(i);
  }
  for (double& value : column.values) {
    if (!std::isnan(value)) value = places[static_cast<std::size_t>(value)];
  }
}

Levels::Levels(std::vector<std::string> names) : names_(std::move(names)) {
  for (std::size_t i = 0; i < size(); ++i) by_text_.emplace(names_[i], i);
  for (std::size_t i = 0; i < size(); ++i) {
    const std::string lower = lower_case(names_[i]);
    by_text_.emplace(lower, i);
    if (const auto number = short_number(lower)) by_number_.emplace(*number, i);
    if (lower == "true" || lower == "false") by_number_.emplace(lower == "true", i);
  }
}

std::optional<std::size_t> Levels::find(const std::string& text) const {
  auto found = by_text_.find(text);
  if (found == by_text_.end()) found = by_text_.find(lower_case(text));
  if (found != by_text_.end()) return found->second;
  const auto number = short_number(text);
  return number ? find(*number) : std::nullopt;
}

std::optional<std::size_t> Levels::find(double number) const {
  const auto found = by_number_.find(number);
  return found == by_number_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace orthonet
