#include "learn/search/rotation_network.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace orthonet::search {

RotationNetwork::RotationNetwork(std::size_t size) : inputs_(size), depths_(size) {
  std::iota(inputs_.begin(), inputs_.end(), Wire{0});
}

RotationNetwork::RotationNetwork(const Transform& orthogonal)
    : RotationNetwork(orthogonal.num_inputs()) {
  const Wiring& source = orthogonal.wiring();
  inputs_ = source.inputs;
  // Each wire of the source carries that of this network times a factor.
  std::vector<double> factors(size(), 1);
  for (std::size_t i = 0; i < orthogonal.gains().inputs.size(); ++i) {
    factors[inputs_[i]] = orthogonal.gains().inputs[i];
  }
  std::span weights = orthogonal.weights();
  const std::size_t per_block = weights_per_butterfly(orthogonal.neuron());
  for (const Stage& stage : source.stages) {
    for (const Butterfly& pair : stage.butterflies) {
      const Block block = pair.trainable() ? block_of(orthogonal.neuron(), weights.first(per_block))
                                           : source.fixed_blocks[pair.block];
      if (pair.trainable()) weights = weights.subspan(per_block);
      const double first = factors[pair.first];
      const double second = factors[pair.second];
      const double angle = std::atan2(block.b * second, block.a * first);
      factors[pair.first] = std::hypot(block.a * first, block.b * second);
      factors[pair.second] = block.d * second * std::cos(angle) - block.c * first * std::sin(angle);
      add({pair.first, pair.second, angle});
    }
    for (std::size_t wire = 0; wire < stage.scales.size(); ++wire) {
      factors[wire] *= stage.scales[wire];
    }
  }
}

void RotationNetwork::add(Rotation rotation) {
  const std::size_t stage = std::max(depths_[rotation.first], depths_[rotation.second]);
  if (stage == stages_.size()) stages_.emplace_back();
  stages_[stage].push_back(rotation);
  depths_[rotation.first] = depths_[rotation.second] = stage + 1;
  ++num_rotations_;
}

void RotationNetwork::add(const RotationNetwork& part, std::span<const Wire> wires) {
  std::vector<Wire> renamed(part.size());
  for (std::size_t i = 0; i < part.size(); ++i) renamed[part.inputs_[i]] = wires[i];
  for (const auto& stage : part.stages_) {
    for (const Rotation& r : stage) add({renamed[r.first], renamed[r.second], r.angle});
  }
}

std::vector<double> RotationNetwork::angles() const {
  std::vector<double> result;
  for (const auto& stage : stages_) {
    for (const Rotation& rotation : stage) result.push_back(rotation.angle);
  }
  return result;
}

void RotationNetwork::set_angles(std::span<const double> angles) {
  auto next = angles.begin();
  for (auto& stage : stages_) {
    for (Rotation& rotation : stage) rotation.angle = *next++;
  }
}

Wiring RotationNetwork::wiring() const {
  Wiring result = Wiring::straight(size());
  result.inputs = inputs_;
  for (const auto& stage : stages_) {
    auto& butterflies = result.stages.emplace_back().butterflies;
    for (const Rotation& rotation : stage) butterflies.push_back({rotation.first, rotation.second});
  }
  return result;
}

Transform RotationNetwork::transform() const {
  return {wiring(), Neuron::rotation, angles()};
}

}  // namespace orthonet::search
