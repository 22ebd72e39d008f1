#include "learn/search/rotation_network.hpp"

#include <algorithm>
#include <numeric>

namespace orthonet::search {

RotationNetwork::RotationNetwork(std::size_t size) : inputs_(size), depths_(size) {
  std::iota(inputs_.begin(), inputs_.end(), Wire{0});
}

RotationNetwork::RotationNetwork(const Transform& orthogonal)
    : RotationNetwork(orthogonal.num_inputs()) {
  inputs_ = orthogonal.wiring().inputs;
  const RotationForm form(orthogonal);
  for (const Rotation& rotation : form.rotations) add(rotation);
}

void RotationNetwork::add(Rotation rotation) {
  const std::size_t stage = std::max(depths_[rotation.first], depths_[rotation.second]);
  if (stage == stages_.size()) stages_.emplace_back();
  stages_[stage].push_back(rotation);
  depths_[rotation.first] = depths_[rotation.second] = stage + 1;
  ++num_rotations_;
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
