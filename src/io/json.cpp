#include "io/json.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"

namespace orthonet {
namespace {

struct JsonError : Json::exception {
  explicit JsonError(const std::string& cause) : exception(0, ("[orthonet] " + cause).c_str()) {}
};

/// The parser would spend a hundred bytes on each open bracket, and has no limit of its own.
void check_depth(std::string_view text) {
  std::size_t depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') {
      for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
    } else if (text.substr(at).starts_with("//")) {
      at = std::min(text.find_first_of("\r\n", at), text.size());
    } else if (text.substr(at).starts_with("/*")) {
      at = std::min(text.find("*/", at + 2), text.size()) + 1;
    } else if (text[at] == ']' || text[at] == '}') {
      depth -= depth > 0 ? 1 : 0;
    } else if ((text[at] == '[' || text[at] == '{') && ++depth > kMaxJsonDepth) {
      throw JsonError(fmt::format("line {}: brackets nest deeper than the limit of {}",
                                  std::ranges::count(text.substr(0, at), '\n') + 1, kMaxJsonDepth));
    }
  }
}

}  // namespace

Json parse_json(std::string_view text) {
  check_depth(text);
  return Json::parse(text, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
}

std::size_t whole_number(const Json& value) {
  if (!value.is_number_unsigned()) throw JsonError("a count or an index is not a whole number");
  return value.get<std::size_t>();
}

std::vector<std::size_t> whole_numbers(const Json& list) {
  std::vector<std::size_t> numbers;
  for (const Json& value : list.get_ref<const Json::array_t&>()) {
    numbers.push_back(whole_number(value));
  }
  return numbers;
}

std::string cause_of(const Json::exception& error) {
  // The message starts with the exception's name in brackets, and may end with a long token.
  const std::string_view message = error.what();
  return printable(message.substr(message.find(' ') + 1, 240));
}

}  // namespace orthonet
