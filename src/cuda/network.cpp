#include "cuda/network.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "core/checks.hpp"
#include "transform/neuron_math.hpp"

namespace orthonet::cuda {
namespace {

constexpr double kReversibleTolerance = 1e-9;  // Far below the rounding of float32.

void invert_scales(std::vector<double>& scales, std::string_view side) {
  for (std::size_t j = 0; j < scales.size(); ++j) {
    if (!std::isfinite(static_cast<float>(1 / scales[j]))) {
      fail<std::domain_error>("the transform has no inverse: {} {} is scaled by {}", side, j,
                              scales[j]);
    }
    scales[j] = 1 / scales[j];
  }
}

}  // namespace

// A transform checks the wiring and the gains, in the words that the CPU's users see.
Network::Network(const Wiring& wiring, Neuron kind, const Gains& gains)
    : Network({wiring, Neuron::rotation, std::vector<double>(wiring.num_trainable()), gains},
              kind) {}

Network::Network(const Transform& checked, Neuron kind)
    : circuit(checked.wiring(), {.outputs = checked.gains().outputs}),
      neuron(kind),
      input_scales(checked.gains().inputs) {
  input_scales.resize(circuit.inputs.size(), 1);
}

Block Network::fixed_factor(std::size_t index) const {
  const Circuit::Link& link = circuit.links[index];
  const auto [a, b, c, d] = link.trains ? Block{} : circuit.fixed_blocks[link.index];
  const auto [first, second] = circuit.scales_of(index);
  return {a * first, b * second, c * first, d * second};
}

bool Network::is_reversible() const {
  if (neuron != Neuron::rotation && circuit.num_trainable > 0) return false;
  for (std::size_t i = 0; i < circuit.links.size(); ++i) {
    const auto [a, b, c, d] = fixed_factor(i);
    const double error = std::hypot(a * a + b * b - 1, c * c + d * d - 1, a * c + b * d);
    if (!(error <= kReversibleTolerance)) return false;
  }
  return true;
}

Network Network::inverse() const {
  const auto [fewer, more] = std::minmax({circuit.inputs.size(), circuit.outputs.size()});
  if (more < circuit.num_wires || (fewer < more && !is_reversible())) {
    fail<std::domain_error>(
        "the transform has no inverse: it has {} inputs and {} outputs on {} wires, and is not "
        "orthogonal for all weights",
        circuit.inputs.size(), circuit.outputs.size(), circuit.num_wires);
  }
  for (std::size_t i = 0; i < circuit.links.size(); ++i) {
    if (!is_singular(fixed_factor(i))) continue;
    const auto stage = std::ranges::upper_bound(circuit.stage_ends, i);
    fail<std::domain_error>(
        "the transform has no inverse: with the scales before it, the block on wires {} and {} of "
        "stage {} is singular",
        circuit.links[i].first, circuit.links[i].second, stage - circuit.stage_ends.begin());
  }

  Network result = *this;
  result.inverts = true;
  Circuit& reversed = result.circuit;
  invert_scales(result.input_scales, "input");
  invert_scales(reversed.output_scales, "output");
  std::swap(result.input_scales, reversed.output_scales);
  std::swap(reversed.inputs, reversed.outputs);
  std::ranges::reverse(reversed.links);
  reversed.link_scales.resize(reversed.links.size(), {1, 1});
  std::ranges::reverse(reversed.link_scales);
  std::size_t begin = 0;
  for (std::size_t& end : reversed.stage_ends) {
    end = reversed.links.size() - std::exchange(begin, end);
  }
  std::ranges::reverse(reversed.stage_ends);
  return result;
}

}  // namespace orthonet::cuda
