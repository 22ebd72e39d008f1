#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "orthonet/report.hpp"

namespace orthonet {

inline constexpr std::size_t kNotFound = std::string_view::npos;

/// Without the spaces, tabs and no-break spaces at either end.
std::string_view trim(std::string_view text);

/// Of the ASCII letters alone, whatever the locale.
std::string lower_case(std::string_view text);

/// Equality that ignores the case of ASCII letters, whatever the locale.
bool equal_ignoring_case(std::string_view a, std::string_view b);
bool ends_with_ignoring_case(std::string_view text, std::string_view suffix);

bool is_utf8(std::string_view text);

/// Safe to show on one line of a terminal: control characters and stray bytes become \xNN.
std::string printable(std::string_view text);

/// Users' text for a message: printable, cut short if it is long, and in single quotes.
std::string excerpt(std::string_view text);

/// "'a', 'b', 'c' and 4 more".
std::string list_briefly(std::span<const std::string> names);

/// "1 row", "2 rows".
std::string count_of(std::size_t count, std::string_view noun);

/// The shortest text that reads back as the same number. A whole number ends in ".0", so that no
/// reader takes it for an integer or a column's name. Returns the end of what it wrote.
inline constexpr std::size_t kMaxNumberLength = 32;
char* write_number(char* out, double value);
char* write_number(char* out, float value);

/// JSON for a string, a value or a report. A number that is not finite becomes null.
std::string json_string(std::string_view text);
std::string json_value(const Report::Value& value);
std::string json_object(const Report& report);

}  // namespace orthonet
