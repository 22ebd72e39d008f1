#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <vector>

#include "core/random.hpp"
#include "kernels/program.hpp"
#include "orthonet/wiring.hpp"

namespace orthonet::test {

using kernels::Layout;

inline constexpr std::array kLayouts{Layout::along, Layout::across};

template <class T>
constexpr double kEpsilon = std::numeric_limits<T>::epsilon();

inline std::size_t random_size(Random& random) {
  return random.below(2) == 0 ? 1 + random.below(70) : std::size_t{8} << random.below(7);
}

// The bits of each wire's number shuffled and flipped, as fast transforms have them, and then a few
// wires exchanged.
inline std::vector<Wire> nearly_regular_order(std::size_t bits, Random& random) {
  const std::vector<std::size_t> places = random.permutation(bits);
  std::vector<Wire> order(std::size_t{1} << bits, random.below(std::size_t{1} << bits));
  for (std::size_t i = 0; i < order.size(); ++i) {
    for (std::size_t bit = 0; bit < bits; ++bit) order[i] ^= (i >> bit & 1) << places[bit];
  }
  std::rotate(order.begin(), order.begin() + static_cast<int>(random.below(2)), order.end());
  for (std::size_t swaps = random.below(4); swaps > 0; --swaps) {
    std::swap(order[random.below(order.size())], order[random.below(order.size())]);
  }
  return order;
}

inline Wiring with_nearly_regular_ports(Random& random) {
  const std::size_t bits = 3 + random.below(7);
  Wiring wiring = Wiring::butterfly(std::size_t{1} << bits, 1 + random.below(bits));
  wiring.inputs = nearly_regular_order(bits, random);
  wiring.outputs = nearly_regular_order(bits, random);
  wiring.inputs.resize(wiring.num_wires - random.below(2) * random.below(5));
  wiring.outputs.resize(wiring.num_wires - random.below(2) * random.below(5));
  return wiring;
}

}  // namespace orthonet::test
