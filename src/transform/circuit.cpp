#include "transform/circuit.hpp"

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

}  // namespace orthonet
