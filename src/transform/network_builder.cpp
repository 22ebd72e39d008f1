#include "transform/network_builder.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace orthonet {

NetworkBuilder::NetworkBuilder(std::size_t size, std::string name, Neuron neuron)
    : wiring_(Wiring::straight(size, std::move(name))), neuron_(neuron) {}

Signals NetworkBuilder::inputs() const {
  Signals signals;
  for (const Wire wire : wiring_.inputs) signals.push_back({wire});
  return signals;
}

Stage& NetworkBuilder::stage_at(std::size_t index) {
  if (index >= depth()) {
    wiring_.stages.resize(index + 1);
    weights_.resize(index + 1);
  }
  return wiring_.stages[index];
}

void NetworkBuilder::add_and_subtract(std::size_t stage, Signal& a, Signal& b, double gain) {
  const Block block{gain * a.factor, gain * b.factor, gain * a.factor, -gain * b.factor};
  std::vector<Block>& blocks = wiring_.fixed_blocks;
  const auto index = static_cast<std::uint32_t>(std::ranges::find(blocks, block) - blocks.begin());
  if (index == blocks.size()) blocks.push_back(block);
  stage_at(stage).butterflies.push_back({a.wire, b.wire, index});
  a.factor = b.factor = 1;
}

void NetworkBuilder::rotate(std::size_t stage, Signal& a, Signal& b, double angle) {
  // Opposite factors reverse the rotation, as does exchanging the pair. Keeping every weight
  // positive lets the paper's random start, from 0 to 1, suit every network.
  const bool reversed = (a.factor * b.factor < 0) != (angle < 0);
  stage_at(stage).butterflies.push_back(reversed ? Butterfly{b.wire, a.wire}
                                                 : Butterfly{a.wire, b.wire});
  angle = std::abs(angle);
  std::vector<double>& weights = weights_[stage];
  if (neuron_ == Neuron::rotation) {
    weights.push_back(angle);
  } else if (neuron_ == Neuron::scaled) {
    weights.insert(weights.end(), {std::cos(angle), std::sin(angle)});
  } else {
    weights.push_back(std::tan(angle));
    a.factor *= std::cos(angle);
    b.factor *= std::cos(angle);
  }
}

void NetworkBuilder::multiply(std::size_t stage, Signal& signal, double factor) {
  if (neuron_ == Neuron::tangent) {
    signal.factor *= factor;
  } else {
    scale(stage, signal.wire, factor);
  }
}

void NetworkBuilder::scale(std::size_t stage, Wire wire, double factor) {
  std::vector<double>& scales = stage_at(stage).scales;
  scales.resize(wiring_.num_wires, 1.0);
  scales[wire] *= factor;
}

Transform NetworkBuilder::finish(std::span<const Signal> outputs) && {
  const std::size_t last = std::max<std::size_t>(depth(), 1) - 1;
  for (std::size_t j = 0; j < outputs.size(); ++j) {
    wiring_.outputs[j] = outputs[j].wire;
    if (outputs[j].factor != 1) scale(last, outputs[j].wire, outputs[j].factor);
  }
  std::erase(wiring_.stages, Stage{});
  std::vector<double> weights;
  for (const std::vector<double>& of_stage : weights_) {
    weights.insert(weights.end(), of_stage.begin(), of_stage.end());
  }
  return {std::move(wiring_), neuron_, std::move(weights)};
}

}  // namespace orthonet
