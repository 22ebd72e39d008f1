#include "io/cells.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <string>

#include "core/text.hpp"

namespace orthonet {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kMinusSign = "\u2212";

bool is_one_of(std::string_view cell, std::span<const std::string_view> spellings) {
  return std::ranges::any_of(spellings, [&](auto word) { return equal_ignoring_case(cell, word); });
}

std::optional<double> parse_plain(std::string_view text, char decimal) {
  double value = 0;
  const char* begin = text.data();
  const char* end = begin + text.size();
  const auto [stop, error] = fast_float::from_chars_advanced(
      begin, end, value, fast_float::parse_options(fast_float::chars_format::general, decimal));
  // Out of range, the value is the infinity or zero that the number rounds to.
  if (error == std::errc::invalid_argument || stop != end || std::isnan(value)) return std::nullopt;
  return value;
}

/// The length of the thousands separator that starts `text`, or 0.
std::size_t separator_length(std::string_view text, NumberFormat format) {
  if (format.grouped && text.starts_with(format.decimal == '.' ? ',' : '.')) return 1;
  for (const std::string_view separator : {" "sv, "'"sv, "\u00A0"sv, "\u202F"sv, "\u2019"sv}) {
    if (text.starts_with(separator)) return separator.size();
  }
  return 0;
}

/// Reads "1,234,567.8": one to three digits, then groups of exactly three.
std::optional<double> parse_grouped(std::string_view text, NumberFormat format) {
  const std::size_t leading = text.find_first_not_of(kDigits);
  if (leading == 0 || leading > 3 || text.front() == '0') return std::nullopt;
  std::string digits(text.substr(0, leading));
  text.remove_prefix(leading);
  while (const std::size_t length = separator_length(text, format)) {
    text.remove_prefix(length);
    if (std::min(text.find_first_not_of(kDigits), text.size()) != 3) return std::nullopt;
    digits += text.substr(0, 3);
    text.remove_prefix(3);
  }
  return parse_plain(digits += text, format.decimal);
}

}  // namespace

std::optional<double> parse_number(std::string_view cell, NumberFormat format) {
  if (cell.empty()) return std::nullopt;
  if (const auto value = parse_plain(cell, format.decimal)) return value;

  const bool negative = cell.starts_with('-') || cell.starts_with(kMinusSign);
  if (negative || cell.starts_with('+')) {
    cell.remove_prefix(cell.starts_with(kMinusSign) ? kMinusSign.size() : 1);
    if (cell.empty() || cell.starts_with('-')) return std::nullopt;
    if (const auto value = parse_plain(cell, format.decimal)) return negative ? -*value : *value;
  }
  const auto value = parse_grouped(cell, format);
  return value && negative ? -*value : value;
}

bool is_spreadsheet_error(std::string_view cell) {
  return cell.starts_with('#') && (cell.ends_with('!') || cell.ends_with('?'));
}

bool is_missing(std::string_view cell) {
  static constexpr std::array kSpellings = {"?"sv,   "na"sv,   "n/a"sv,  "n.a."sv,
                                            "nan"sv, "-nan"sv, "null"sv, "#n/a"sv,
                                            "#na"sv, "<na>"sv, "\\n"sv};
  return cell.empty() || (cell.size() <= 4 && is_one_of(cell, kSpellings));
}

bool is_missing_number(std::string_view cell) {
  static constexpr std::array kSpellings = {"-"sv,    "--"sv,      "."sv,      ".."sv,
                                            "none"sv, "missing"sv, "\u2013"sv, "\u2014"sv};
  return is_missing(cell) || is_one_of(cell, kSpellings);
}

}  // namespace orthonet
