#pragma once

#include <cstddef>

#include "kernels/program.hpp"
#include "transform/circuit.hpp"

namespace orthonet {

enum class Pass { forward, backward };

/// Estimates what a circuit costs in each layout. The choice depends on the circuit, the vectors
/// and the number of rows, never on a timing, so a call always rounds the same way.
class LayoutChoice {
 public:
  LayoutChoice(const Circuit& circuit, std::size_t lanes, std::size_t element_bytes);

  kernels::Layout best(std::size_t rows, Pass pass) const;
  /// Roughly, in processor cycles.
  double cost(kernels::Layout layout, std::size_t rows, Pass pass) const;

  /// How many short rows that lie end to end are best taken along as one, which fills the vectors
  /// and the groups; 0 if they are best left apart.
  std::size_t packed_rows() const { return packed_rows_; }
  double packed_cost(std::size_t rows) const { return packed_row_ * static_cast<double>(rows); }

 private:
  std::size_t lanes_;
  double along_row_;
  double packed_row_ = 0;
  std::size_t packed_rows_ = 0;
  double across_slice_;
  double across_backward_;  // As a multiple of the forward pass.
};

}  // namespace orthonet
