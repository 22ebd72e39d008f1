#include "core/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <variant>

namespace orthonet {
namespace {

constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

unsigned byte_at(std::string_view text, std::size_t index) {
  return index < text.size() ? static_cast<unsigned char>(text[index]) : 0;
}

char to_lower(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

/// The length of the character that starts `text`, or 0 if it is not well-formed UTF-8.
std::size_t character_length(std::string_view text) {
  const unsigned lead = byte_at(text, 0);
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const std::size_t length = lead < 0xE0 ? 2 : (lead < 0xF0 ? 3 : 4);
  // The second byte's range rules out overlong forms, surrogates and values past U+10FFFF.
  const unsigned low = lead == 0xE0 ? 0xA0 : (lead == 0xF0 ? 0x90 : 0x80);
  const unsigned high = lead == 0xED ? 0x9F : (lead == 0xF4 ? 0x8F : 0xBF);
  if (byte_at(text, 1) < low || byte_at(text, 1) > high) return 0;
  for (std::size_t i = 2; i < length; ++i) {
    if ((byte_at(text, i) & 0xC0) != 0x80) return 0;
  }
  return length;
}

/// The code point if `text` starts with a control character, and -1 otherwise.
int control_code(std::string_view text) {
  const unsigned lead = byte_at(text, 0);
  if (lead < 0x20 || lead == 0x7F) return static_cast<int>(lead);
  return lead == 0xC2 && byte_at(text, 1) < 0xA0 ? static_cast<int>(byte_at(text, 1)) : -1;
}

template <class T>
char* write_shortest(char* out, T value) {
  if (std::isnan(value)) return std::copy_n("nan", 3, out);
  char* end = std::to_chars(out, out + kMaxNumberLength, value).ptr;
  const bool looks_whole = value == std::trunc(value) &&
                           std::none_of(out, end, [](char c) { return c == 'e' || c == 'i'; });
  return looks_whole ? std::copy_n(".0", 2, end) : end;
}

}  // namespace

std::string_view trim(std::string_view text) {
  while (!text.empty()) {
    if (text.front() == ' ' || text.front() == '\t') {
      text.remove_prefix(1);
    } else if (text.back() == ' ' || text.back() == '\t') {
      text.remove_suffix(1);
    } else if (text.starts_with(kNoBreakSpace)) {
      text.remove_prefix(kNoBreakSpace.size());
    } else if (text.ends_with(kNoBreakSpace)) {
      text.remove_suffix(kNoBreakSpace.size());
    } else {
      break;
    }
  }
  return text;
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), to_lower);
  return result;
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, to_lower, to_lower);
}

bool ends_with_ignoring_case(std::string_view text, std::string_view suffix) {
  return text.size() >= suffix.size() &&
         equal_ignoring_case(text.substr(text.size() - suffix.size()), suffix);
}

bool is_utf8(std::string_view text) {
  unsigned char all_bits = 0;
  for (const char c : text) all_bits |= static_cast<unsigned char>(c);
  if (all_bits < 0x80) return true;
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    if (length == 0 || control_code(text) >= 0) {
      result += fmt::format("\\x{:02x}", byte_at(text, 0));
      text.remove_prefix(1);
    } else {
      result += text.substr(0, length);
      text.remove_prefix(length);
    }
  }
  return result;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  std::size_t end = 0;
  while (end < std::min(text.size(), kLongest)) {
    end += std::max<std::size_t>(1, character_length(text.substr(end)));
  }
  return fmt::format("'{}{}'", printable(text.substr(0, end)), end < text.size() ? "..." : "");
}

std::string list_briefly(std::span<const std::string> names) {
  constexpr std::size_t kShown = 8;
  std::string list;
  for (const std::string& name : names.first(std::min(kShown, names.size()))) {
    list += (list.empty() ? "" : ", ") + excerpt(name);
  }
  return names.size() > kShown ? fmt::format("{} and {} more", list, names.size() - kShown) : list;
}

std::string count_of(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

char* write_number(char* out, double value) {
  return write_shortest(out, value);
}

char* write_number(char* out, float value) {
  return write_shortest(out, value);
}

std::string json_string(std::string_view text) {
  std::string result = "\"";
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    if (length == 0) {
      result += "\\ufffd";
    } else if (const int code = control_code(text); code >= 0) {
      result += fmt::format("\\u{:04x}", code);
    } else {
      if (text.front() == '"' || text.front() == '\\') result += '\\';
      result += text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(1, length));
  }
  return result + '"';
}

std::string json_value(const Report::Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return json_string(*text);
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  if (const auto* count = std::get_if<std::int64_t>(&value)) return std::to_string(*count);
  const double number = std::get<double>(value);
  if (!std::isfinite(number)) return "null";
  char digits[kMaxNumberLength];
  return {digits, write_number(digits, number)};
}

std::string json_object(const Report& report) {
  std::string result = "{";
  for (const auto& [name, value] : report.entries()) {
    if (result.size() > 1) result += ", ";
    result += json_string(name) + ": " + json_value(value);
  }
  return result + '}';
}

}  // namespace orthonet
