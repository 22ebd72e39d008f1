#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <type_traits>

#include "cuda/program.hpp"

// One thread's work in one round: a group of wires, for four rows, in registers.
namespace orthonet::cuda {

using Wires = std::array<Quad, kGroupWires>;

/// Calls `work` with the bit as a constant.
template <class Work>
ORTHONET_HOST_DEVICE void with_constant(Index bit, const Work& work) {
  static_assert(kGroupBits == 4);
  if (bit == 0) {
    work(std::integral_constant<Index, 0>{});
  } else if (bit == 1) {
    work(std::integral_constant<Index, 1>{});
  } else if (bit == 2) {
    work(std::integral_constant<Index, 2>{});
  } else {
    work(std::integral_constant<Index, 3>{});
  }
}

/// Takes a pair through the block [[a, b], [c, d]]. The order of the operations lets each result
/// take its own input's register, and makes the emulator round as a GPU does.
ORTHONET_HOST_DEVICE void multiply(float a, float b, float c, float d, Quad& low, Quad& high) {
  ORTHONET_UNROLL
  for (Index row = 0; row < kQuad; ++row) {
    const float from_low = c * low.at[row];
    const float from_high = b * high.at[row];
    low.at[row] = std::fma(a, low.at[row], from_high);
    high.at[row] = std::fma(d, high.at[row], from_low);
  }
}

ORTHONET_HOST_DEVICE float dot(const Quad& a, const Quad& b) {
  return a.at[0] * b.at[0] + a.at[1] * b.at[1] + a.at[2] * b.at[2] + a.at[3] * b.at[3];
}

/// For reversal, `values` are the step's outputs, and a pair's sum is the gradient by its angle.
/// For replay they are its inputs, and the sums are the gradient by the block's entries.
template <Index kBit, Recovery kRecovery>
ORTHONET_HOST_DEVICE void add_products(const Wires& values, const Wires& errors, float* sums) {
  ORTHONET_UNROLL
  for (Index pair = 0; pair < kGroupPairs; ++pair, sums += sums_per_pair(kRecovery)) {
    const Index low = low_wire(pair, kBit);
    const Index high = low + (1 << kBit);
    if constexpr (kRecovery == Recovery::reversal) {
      sums[0] += dot(errors[low], values[high]) - dot(errors[high], values[low]);
    } else {
      sums[0] += dot(errors[low], values[low]);
      sums[1] += dot(errors[low], values[high]);
      sums[2] += dot(errors[high], values[low]);
      sums[3] += dot(errors[high], values[high]);
    }
  }
}

/// Its functions take the places of one quad of rows in a tile.
class GroupTask {
 public:
  ORTHONET_HOST_DEVICE GroupTask(const Tiling& tiling, const Round& round, Index index)
      : group_(tiling.groups[round.first_group + index]),
        round_(round),
        index_(index),
        coefficients_(tiling.coefficients) {}

  ORTHONET_HOST_DEVICE void forward(Quad* values) const {
    Wires wires = load(values);
    advance(wires, group_.num_steps);
    store(wires, values);
  }

  /// Takes the errors from the group's outputs to its inputs, and adds to the part's `sums`.
  /// Reversal takes the values along; replay wants those at the inputs, and leaves them.
  template <Recovery kRecovery>
  ORTHONET_HOST_DEVICE void backward(Quad* tile_values, Quad* tile_errors, float* sums) const {
    constexpr bool kReverses = kRecovery == Recovery::reversal;
    Wires errors = load(tile_errors);
    Wires values = kReverses ? load(tile_values) : Wires{};
    sums += group_.first_sum;
    for (Index index = group_.num_steps; index-- > 0;) {
      const Step step = group_.step(index);
      if (!kReverses && step.trains) {
        values = load(tile_values);
        advance(values, index);
      }
      if (step.trains) {
        with_constant(step.bit,
                      [&](auto bit) { add_products<bit.value, kRecovery>(values, errors, sums); });
        sums += std::size_t{kGroupPairs} * sums_per_pair(kRecovery);
      }
      for_each_pair(index, [&](Index low, Index high, float a, float b, float c, float d) {
        multiply(a, c, b, d, errors[low], errors[high]);
        if constexpr (kReverses) multiply(a, c, b, d, values[low], values[high]);
      });
    }
    store(errors, tile_errors);
    if constexpr (kReverses) store(values, tile_values);
  }

 private:
  ORTHONET_HOST_DEVICE Wires load(const Quad* places) const {
    Wires wires;
    ORTHONET_UNROLL
    for (Index j = 0; j < kGroupWires; ++j) wires[j] = places[group_.place(j)];
    return wires;
  }

  // The first wire goes last: see Group::places.
  ORTHONET_HOST_DEVICE void store(const Wires& wires, Quad* places) const {
    ORTHONET_UNROLL
    for (int j = kGroupWires - 1; j >= 0; --j) places[group_.place(j)] = wires[j];
  }

  // Calls `work` with the two wires and the four entries of each block of a step.
  template <class Work>
  ORTHONET_HOST_DEVICE void for_each_pair(Index index, const Work& work) const {
    const Step step = group_.step(index);
    const auto quad = [&](Index i) -> Quad {
      return coefficients_[round_.coefficient(index_, index, i)];
    };
    with_constant(step.bit, [&](auto bit) {
      const auto visit = [&](Index pair, float a, float b, float c, float d) {
        work(low_wire(pair, bit.value), low_wire(pair, bit.value) + (1 << bit.value), a, b, c, d);
      };
      if (step.compact) {
        ORTHONET_UNROLL
        for (Index pair = 0; pair < kGroupPairs; pair += 2) {
          const Quad two = quad(pair / 2);
          visit(pair, two.at[0], two.at[1], -two.at[1], two.at[0]);
          visit(pair + 1, two.at[2], two.at[3], -two.at[3], two.at[2]);
        }
      } else {
        ORTHONET_UNROLL
        for (Index pair = 0; pair < kGroupPairs; ++pair) {
          const Quad block = quad(pair);
          visit(pair, block.at[0], block.at[1], block.at[2], block.at[3]);
        }
      }
    });
  }

  ORTHONET_HOST_DEVICE void advance(Wires& wires, Index num_steps) const {
    for (Index index = 0; index < num_steps; ++index) {
      for_each_pair(index, [&](Index low, Index high, float a, float b, float c, float d) {
        multiply(a, b, c, d, wires[low], wires[high]);
      });
    }
  }

  Group group_;
  Round round_;
  Index index_;
  const Quad* coefficients_;
};

}  // namespace orthonet::cuda
