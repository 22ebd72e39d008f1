#include "transform/rotation_form.hpp"

#include <cmath>

#include "transform/circuit.hpp"
#include "transform/neuron_math.hpp"

namespace orthonet {

RotationForm::RotationForm(const Transform& orthogonal) {
  const Circuit circuit(orthogonal.wiring(), orthogonal.gains());
  const std::vector<Block> blocks = blocks_of(orthogonal.neuron(), orthogonal.weights());
  // Each wire of the transform carries that of the rotations, times a factor.
  std::vector<double> factors(circuit.num_wires, 1);
  for (std::size_t i = 0; i < circuit.links.size(); ++i) {
    const Circuit::Link& link = circuit.links[i];
    const Block& block = circuit.block(link, blocks);
    const double first = factors[link.first] * circuit.scales_of(i)[0];
    const double second = factors[link.second] * circuit.scales_of(i)[1];
    const auto [a, b, c, d] =
        Block{block.a * first, block.b * second, block.c * first, block.d * second};
    const double angle = a == 0 && b == 0 ? std::atan2(-c, d) : std::atan2(b, a);
    factors[link.first] = std::hypot(a, b);
    factors[link.second] = d * std::cos(angle) - c * std::sin(angle);
    rotations.push_back({link.first, link.second, angle});
  }
  for (std::size_t j = 0; j < circuit.outputs.size(); ++j) {
    output_signs.push_back(factors[circuit.outputs[j]] * circuit.output_scales[j] < 0 ? -1 : 1);
  }
}

}  // namespace orthonet
