#pragma once

#include <cstddef>

#include "kernels/program.hpp"
#include "transform/circuit.hpp"
#include "transform/routing.hpp"

namespace orthonet {

/// Estimates what a circuit costs in each layout. The choice depends on the circuit, the vectors
/// and the number of rows, never on a timing, so a call always rounds the same way.
class LayoutChoice {
 public:
  LayoutChoice(const Circuit& circuit, std::size_t lanes, std::size_t element_bytes);

  kernels::Layout best(std::size_t rows, Pass pass) const;
  /// Roughly, in processor cycles.
  double cost(kernels::Layout layout, std::size_t rows, Pass pass) const;

 private:
  std::size_t lanes_;
  double along_row_;
  double across_slice_;
  double across_backward_;  // As a multiple of the forward pass.
};

}  // namespace orthonet
