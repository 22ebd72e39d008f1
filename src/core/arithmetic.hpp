#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

namespace orthonet {

constexpr std::size_t divide_up(std::size_t value, std::size_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr std::size_t round_up(std::size_t value, std::size_t multiple) {
  return divide_up(value, multiple) * multiple;
}

constexpr std::size_t index_of_largest(std::span<const double> values) {
  return std::ranges::max_element(values) - values.begin();
}

}  // namespace orthonet
