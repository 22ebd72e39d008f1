#pragma once

#include <cstddef>
#include <vector>

#include "orthonet/transform.hpp"
#include "transform/circuit.hpp"

namespace orthonet::cuda {

/// What a plan computes: a circuit, with a factor on each input as well as on each output.
struct Network {
  Network(const Wiring& wiring, Neuron kind, const Gains& gains);

  /// A link's block times its scales, with the identity in place of a trainable block.
  Block fixed_factor(std::size_t index) const;

  /// Whether every link is orthogonal whatever the weights, so that its transpose undoes it.
  bool is_reversible() const;

  /// The same links, last to first, each to be inverted. Throws std::domain_error if that can
  /// already be seen to fail.
  Network inverse() const;

  Circuit circuit;
  Neuron neuron;
  std::vector<double> input_scales;
  bool inverts = false;

 private:
  Network(const Transform& checked, Neuron kind);
};

}  // namespace orthonet::cuda
