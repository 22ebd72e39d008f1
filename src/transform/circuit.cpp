#include "transform/circuit.hpp"

#include <cmath>
#include <utility>

namespace orthonet {

Circuit::Circuit(const Wiring& wiring, const Gains& gains)
    : num_wires(wiring.num_wires),
      inputs(wiring.inputs),
      outputs(wiring.outputs),
      fixed_blocks(wiring.fixed_blocks) {
  constexpr std::array<double, 2> kOnes{1, 1};
  std::vector<double> pending(num_wires, 1.0);
  for (std::size_t j = 0; j < gains.inputs.size(); ++j) pending[inputs[j]] = gains.inputs[j];

  links.reserve(wiring.num_butterflies());
  for (const Stage& stage : wiring.stages) {
    for (const Butterfly& butterfly : stage.butterflies) {
      const std::array scales{std::exchange(pending[butterfly.first], 1),
                              std::exchange(pending[butterfly.second], 1)};
      if (scales != kOnes) {
        link_scales.resize(links.size(), kOnes);
        link_scales.push_back(scales);
      }
      const bool trains = butterfly.trainable();
      const auto index = trains ? static_cast<std::uint32_t>(num_trainable++) : butterfly.block;
      links.push_back({butterfly.first, butterfly.second, index, trains});
    }
    stage_ends.push_back(links.size());
    for (std::size_t wire = 0; wire < stage.scales.size(); ++wire) {
      pending[wire] *= stage.scales[wire];
    }
  }
  for (std::size_t j = 0; j < outputs.size(); ++j) {
    output_scales.push_back(pending[outputs[j]] * (gains.outputs.empty() ? 1 : gains.outputs[j]));
  }
}

Circuit Circuit::repeated(std::size_t copies) const {
  Circuit all = *this;
  all.num_wires = copies * num_wires;
  for (std::size_t copy = 1; copy < copies; ++copy) {
    const auto shift = static_cast<Wire>(copy * num_wires);
    for (const Wire wire : inputs) all.inputs.push_back(wire + shift);
    for (const Wire wire : outputs) all.outputs.push_back(wire + shift);
    all.output_scales.insert(all.output_scales.end(), output_scales.begin(), output_scales.end());
  }
  all.links.clear();
  all.link_scales.clear();
  std::size_t begin = 0;
  for (std::size_t& end : all.stage_ends) {
    for (Wire shift = 0; shift < all.num_wires; shift += num_wires) {
      for (std::size_t i = begin; i < end; ++i) {
        const auto [first, second, index, trains] = links[i];
        all.links.push_back({first + shift, second + shift, index, trains});
        all.link_scales.push_back(scales_of(i));
      }
    }
    begin = std::exchange(end, all.links.size());
  }
  return all;
}

bool Circuit::has_orthogonal_fixed_parts() const {
  const auto is_near = [](double a, double b) { return std::abs(a - b) < 1e-15; };
  for (std::size_t i = 0; i < links.size(); ++i) {
    const auto [a, b, c, d] = links[i].trains ? Block() : fixed_blocks[links[i].index];
    const auto [first, second] = scales_of(i);
    if (!is_near(first * first * (a * a + c * c), 1) ||
        !is_near(second * second * (b * b + d * d), 1) ||
        !is_near(first * second * (a * b + c * d), 0)) {
      return false;
    }
  }
  return true;
}

}  // namespace orthonet
