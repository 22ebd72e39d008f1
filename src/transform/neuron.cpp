#include "orthonet/neuron.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/checks.hpp"
#include "kernels/trigonometry.hpp"
#include "transform/neuron_math.hpp"

namespace orthonet {
namespace {

struct Kind {
  Neuron neuron;
  std::string_view name;
  std::string_view paper_name;
  std::size_t weights;
};

constexpr std::array<Kind, 4> kKinds{{{Neuron::rotation, "rotation", "rotation", 1},
                                      {Neuron::tangent, "tangent", "P1", 1},
                                      {Neuron::scaled, "scaled", "P2", 2},
                                      {Neuron::general, "general", "P4", 4}}};

const Kind& kind_of(Neuron neuron) {
  return kKinds.at(static_cast<std::size_t>(neuron));
}

}  // namespace

std::string_view to_string(Neuron neuron) {
  return kind_of(neuron).name;
}

Neuron parse_neuron(std::string_view name) {
  for (const Kind& kind : kKinds) {
    if (name == kind.name || name == kind.paper_name) return kind.neuron;
  }
  fail("there is no neuron '{}'; use rotation, tangent (P1), scaled (P2) or general (P4)", name);
}

std::size_t weights_per_butterfly(Neuron neuron) {
  return kind_of(neuron).weights;
}

void write_blocks(Neuron neuron, std::span<const double> weights, std::span<Block> blocks) {
  if (neuron != Neuron::rotation) {
    const std::size_t count = weights_per_butterfly(neuron);
    for (std::size_t i = 0; i < blocks.size(); ++i)
      blocks[i] = block_at(neuron, &weights[i * count]);
    return;
  }
  constexpr std::size_t kBatch = 256;
  std::array<double, kBatch> sines;
  std::array<double, kBatch> cosines;
  for (std::size_t first = 0; first < blocks.size(); first += kBatch) {
    const std::size_t count = std::min(kBatch, blocks.size() - first);
    kernels::sine_and_cosine(weights.subspan(first, count), sines.data(), cosines.data());
    for (std::size_t i = 0; i < count; ++i)
      blocks[first + i] = {cosines[i], sines[i], -sines[i], cosines[i]};
  }
}

std::vector<Block> blocks_of(Neuron neuron, std::span<const double> weights) {
  std::vector<Block> blocks(weights.size() / weights_per_butterfly(neuron));
  write_blocks(neuron, weights, blocks);
  return blocks;
}

std::vector<double> weights_of(Neuron neuron, std::span<const Block> blocks) {
  std::vector<double> weights;
  weights.reserve(blocks.size() * weights_per_butterfly(neuron));
  for (const Block& block : blocks) {
    switch (neuron) {
      case Neuron::rotation:
        weights.push_back(std::atan2(block.b, block.a));
        break;
      case Neuron::tangent:
        weights.push_back(block.b);
        break;
      case Neuron::scaled:
        weights.insert(weights.end(), {block.a, block.b});
        break;
      case Neuron::general:
        weights.insert(weights.end(), {block.a, block.b, block.c, block.d});
        break;
    }
  }
  return weights;
}

}  // namespace orthonet
