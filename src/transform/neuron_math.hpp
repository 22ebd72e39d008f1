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

/// The chain rule, from the gradient by the blocks' entries to that by the weights.
void write_weight_gradient(Neuron neuron, std::span<const Block> blocks,
                           std::span<const Block> block_gradients, std::span<double> gradient);

}  // namespace orthonet
