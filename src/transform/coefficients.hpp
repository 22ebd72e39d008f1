#pragma once

#include <array>
#include <span>
#include <vector>

#include "kernels/program.hpp"
#include "transform/circuit.hpp"
#include "transform/schedule.hpp"

namespace orthonet {

/// Turns blocks into the coefficients of a program, and a program's sums into gradients by blocks.
///
/// A block is a diagonal times [[1, p], [q, 1]], which costs one FMA a wire. The diagonals are not
/// applied but carried along, as the paper's mFCT2 carries its cosines: a wire in the tile holds
/// its true value divided by its carried scale, and the outputs are multiplied once. A step that
/// would take a scale out of range, as at 90 degrees, runs in the full form and pays off its
/// scales.
template <Real T>
class Coefficients {
 public:
  /// Allocates nothing after the first call.
  void write(const Circuit& circuit, const Schedule& schedule, std::span<const Block> blocks,
             kernels::Program<T>& program);

  /// The gradient by each entry of each trainable block, from the totals of a backward pass with
  /// the coefficients that were written last.
  void read_gradients(const Circuit& circuit, const Schedule& schedule,
                      std::span<const double> totals, std::span<Block> gradients) const;

 private:
  // The scales on a link's two inputs, and the reciprocals of those on its outputs.
  struct Carried {
    std::array<double, 2> in;
    std::array<double, 2> per_out;
  };

  bool write_step(const Circuit& circuit, std::span<const Schedule::Placement> placements,
                  std::span<const Block> blocks, std::size_t lanes, AlignedVector<T>& out);

  std::vector<double> scales_;    // For each wire.
  std::vector<Carried> carried_;  // For each trainable butterfly.
};

/// Lets groups with equal coefficients share them, which keeps those of a Hadamard transform, or of
/// a DCT's additions, in the first cache whatever the size.
template <Real T>
void share_equal_coefficients(kernels::Program<T>& program);

}  // namespace orthonet
