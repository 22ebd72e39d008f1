#pragma once

#include <cstddef>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

// Reading JSON that came from a file. Whatever is wrong with it throws a Json::exception.

namespace orthonet {

using Json = nlohmann::json;

/// No format of ours nests deeper than 7.
inline constexpr std::size_t kMaxJsonDepth = 64;

/// Allows comments.
Json parse_json(std::string_view text);

/// Unlike `get`, these refuse a negative number or a fraction instead of casting it.
std::size_t whole_number(const Json& value);
std::vector<std::size_t> whole_numbers(const Json& list);

/// The error's message, fit to show.
std::string cause_of(const Json::exception& error);

}  // namespace orthonet
