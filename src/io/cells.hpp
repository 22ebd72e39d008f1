#pragma once

#include <optional>
#include <string_view>

namespace orthonet {

/// How a file spells its numbers.
struct NumberFormat {
  char decimal = '.';
  /// Whether the other of '.' and ',' may separate thousands. Spaces and apostrophes always may.
  bool grouped = false;
  /// False while a file with semicolons has shown no mark, so that "1.234" would be in doubt.
  bool is_settled = true;
};

/// The number that is the whole of `cell`, whatever the locale. "inf" is one; "nan" is missing.
std::optional<double> parse_number(std::string_view cell, NumberFormat format = {});

/// Whether `cell` is a spreadsheet's error, such as #DIV/0! or #NAME?.
bool is_spreadsheet_error(std::string_view cell);

/// Whether `cell` is empty or a usual spelling of a missing value: NA, n/a, NaN, null, ?, #N/A and
/// so on, in any case. "-" and "None" are not, being labels as often; see `is_missing_number`.
bool is_missing(std::string_view cell);

/// The same for a column of numbers, where "-", "--", "." and "None" can mean nothing else.
bool is_missing_number(std::string_view cell);

}  // namespace orthonet
