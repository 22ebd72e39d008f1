#pragma once

#include <vector>

#include "learn/examples.hpp"
#include "orthonet/optimize.hpp"
#include "orthonet/transform.hpp"

namespace orthonet {

enum class FreeGains {
  none,     ///< They stay as the start has them.
  outputs,  ///< Those on the outputs are solved for exactly, at every evaluation.
  both,     ///< Those on the inputs descend with the weights too.
};

struct DescentOptions {
  FreeGains gains = FreeGains::outputs;
  /// For each output, the size that its errors are divided by; empty to take them as they are.
  std::vector<double> output_sizes;
  /// Its values are squares of the relative error.
  MinimizeOptions minimize;
};

struct Descended {
  Transform transform;
  MinimizeSummary summary;
};

/// Lowers the squared error on `examples` from `start`, keeping its wiring and neuron.
Descended descend(const Transform& start, const RowPairs& examples, const DescentOptions& options);

}  // namespace orthonet
