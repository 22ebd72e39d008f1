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
  void write(const Circuit& circuit, const GroupSchedule& schedule, std::span<const Block> blocks,
             kernels::Program<T>& program);

  /// For blocks that will not change, which repay a search for the fewest loads.
  void write_once(const Circuit& circuit, const GroupSchedule& schedule,
                  std::span<const Block> blocks, kernels::Program<T>& program);

  /// The gradient by the weights, from the totals of a backward pass with the `blocks` that were
  /// written last.
  void read_gradient(const GroupSchedule& schedule, Neuron neuron, std::span<const Block> blocks,
                     std::span<const double> totals, std::span<double> gradient) const;

 private:
  // What turns the sums at a trainable link's two lanes into true products.
  struct Reading {
    std::uint32_t butterfly;
    std::uint16_t first;
    std::uint16_t second;
    std::array<double, 2> in;
    std::array<double, 2> out;
  };

  bool trains() const { return products_ != kernels::Products::none; }
  void append_factors(const Circuit& circuit, const GroupSchedule& schedule,
                      const kernels::Group& group, AlignedVector<T>& coefficients) const;
  kernels::Form write_step(const Circuit& circuit,
                           std::span<const GroupSchedule::Placement> placements,
                           std::span<const Block> blocks, std::size_t lanes, T* cross);

  std::vector<double> scales_;             // For each wire.
  std::vector<double> first_scales_;       // The same, or none for ones.
  std::vector<Reading> readings_;          // In the order of the steps.
  std::vector<std::size_t> reading_ends_;  // For each step that trains.
  kernels::Products products_ = kernels::Products::none;
};

}  // namespace orthonet
