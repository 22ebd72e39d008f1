#pragma once

#include <span>
#include <vector>

#include "orthonet/neuron.hpp"

namespace orthonet {

/// The block of each butterfly, from the weights of a whole network.
void write_blocks(Neuron neuron, std::span<const double> weights, std::span<Block> blocks);
std::vector<Block> blocks_of(Neuron neuron, std::span<const double> weights);

/// The weights that give these blocks, which must be of the neuron's form.
std::vector<double> weights_of(Neuron neuron, std::span<const Block> blocks);

/// The gradient by a butterfly's weights from that by its block's entries: the paper's equation
/// (9), of which (11) is the second row. A rotation has a cheaper way, and is not handled here.
inline void write_weight_gradient(Neuron neuron, const Block& by_entries, double* gradient) {
  const auto [a, b, c, d] = by_entries;
  if (neuron == Neuron::general) {
    for (const double entry : {a, b, c, d}) *gradient++ = entry;
    return;
  }
  if (neuron == Neuron::scaled) *gradient++ = a + d;
  *gradient = b - c;
}

}  // namespace orthonet
