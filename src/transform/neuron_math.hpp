#pragma once

#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "orthonet/neuron.hpp"

namespace orthonet {

/// The block of one butterfly, from its weights. The CUDA kernels can call whatever is constexpr.
constexpr Block block_at(Neuron neuron, const double* w) {
  switch (neuron) {
    case Neuron::rotation:
      return {std::cos(w[0]), std::sin(w[0]), -std::sin(w[0]), std::cos(w[0])};
    case Neuron::tangent:
      return {1, w[0], -w[0], 1};
    case Neuron::scaled:
      return {w[0], w[1], -w[1], w[0]};
    case Neuron::general:
      break;
  }
  return {w[0], w[1], w[2], w[3]};
}

/// The block of each butterfly, from the weights of a whole network.
void write_blocks(Neuron neuron, std::span<const double> weights, std::span<Block> blocks);
std::vector<Block> blocks_of(Neuron neuron, std::span<const double> weights);

/// Whether the determinant is lost in rounding.
inline bool is_singular(const Block& block) {
  const auto [a, b, c, d] = block;
  return !(std::abs(a * d - b * c) > 2 * std::numeric_limits<double>::epsilon() * std::abs(a * d));
}

/// The weights that give these blocks, which must be of the neuron's form.
std::vector<double> weights_of(Neuron neuron, std::span<const Block> blocks);

/// The gradient by a butterfly's weights from that by its block's entries: the paper's equation
/// (9), of which (11) is the second row. For a rotation, see `angle_gradient`.
constexpr void write_weight_gradient(Neuron neuron, const Block& by_entries, double* gradient) {
  const auto [a, b, c, d] = by_entries;
  if (neuron == Neuron::general) {
    for (const double entry : {a, b, c, d}) *gradient++ = entry;
    return;
  }
  if (neuron == Neuron::scaled) gradient[1] = b - c;
  gradient[0] = neuron == Neuron::scaled ? a + d : b - c;
}

constexpr double angle_gradient(const Block& rotation, const Block& by_entries) {
  return rotation.a * (by_entries.b - by_entries.c) - rotation.b * (by_entries.a + by_entries.d);
}

}  // namespace orthonet
