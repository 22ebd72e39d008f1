#include "orthonet/neuron.hpp"

#include <array>
#include <cmath>

#include "core/checks.hpp"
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

Block block_at(Neuron neuron, const double* w) {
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

Block block_of(Neuron neuron, std::span<const double> weights) {
  if (weights.size() != weights_per_butterfly(neuron)) {
    fail("block_of: got {} weights, but a {} neuron has {}", weights.size(), to_string(neuron),
         weights_per_butterfly(neuron));
  }
  return block_at(neuron, weights.data());
}

void write_blocks(Neuron neuron, std::span<const double> weights, std::span<Block> blocks) {
  const std::size_t count = weights_per_butterfly(neuron);
  for (std::size_t i = 0; i < blocks.size(); ++i) blocks[i] = block_at(neuron, &weights[i * count]);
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

void write_weight_gradient(Neuron neuron, std::span<const Block> blocks,
                           std::span<const Block> block_gradients, std::span<double> gradient) {
  double* out = gradient.data();
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    const Block& g = block_gradients[i];
    // The paper's equation (9), of which (11) is the second row.
    const double by_u = g.a + g.d;
    const double by_w = g.b - g.c;
    switch (neuron) {
      case Neuron::rotation:
        *out++ = blocks[i].a * by_w - blocks[i].b * by_u;
        break;
      case Neuron::tangent:
        *out++ = by_w;
        break;
      case Neuron::scaled:
        *out++ = by_u;
        *out++ = by_w;
        break;
      case Neuron::general:
        for (const double entry : {g.a, g.b, g.c, g.d}) *out++ = entry;
        break;
    }
  }
}

}  // namespace orthonet
