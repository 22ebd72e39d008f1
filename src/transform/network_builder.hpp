#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "orthonet/transform.hpp"

namespace orthonet {

/// A value in a network that is being built: a wire times a fixed factor, which costs nothing
/// until a fixed block or an output absorbs it.
struct Signal {
  Wire wire = 0;
  double factor = 1;

  Signal operator-() const { return {wire, -factor}; }
};

using Signals = std::vector<Signal>;

/// Builds a network from its equations. Operations update their signals in place.
class NetworkBuilder {
 public:
  NetworkBuilder(std::size_t size, std::string name, Neuron neuron = Neuron::rotation);

  Signals inputs() const;

  /// (a, b) becomes gain * (a + b, a - b), by a fixed butterfly.
  void add_and_subtract(std::size_t stage, Signal& a, Signal& b, double gain);

  /// (a, b) becomes (a cos + b sin, b cos - a sin), by a trainable butterfly. The two factors must
  /// be equal in magnitude.
  void rotate(std::size_t stage, Signal& a, Signal& b, double angle);

  /// Multiplies a signal at the end of a stage. A network of tangents leaves that to its outputs.
  void multiply(std::size_t stage, Signal& signal, double factor);

  /// The first stage that nothing has been put in.
  std::size_t depth() const { return wiring_.stages.size(); }

  Transform finish(std::span<const Signal> outputs) &&;

 private:
  Stage& stage_at(std::size_t index);
  void scale(std::size_t stage, Wire wire, double factor);

  Wiring wiring_;
  Neuron neuron_;
  std::vector<std::vector<double>> weights_;  // For each stage.
};

}  // namespace orthonet
