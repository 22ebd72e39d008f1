#pragma once

#include <cstddef>
#include <vector>

#include "cuda/program.hpp"
#include "transform/schedule.hpp"

namespace orthonet::cuda {

/// What a block may hold in shared memory for one quad of rows.
struct Budget {
  std::size_t bytes_per_wire = 0;
  std::size_t sums_per_pair = 0;
  std::size_t max_bytes = 0;
  std::size_t preferred_bytes = 0;  ///< Small enough to leave room for other blocks.
  std::size_t max_rounds = 0;

  /// Odd unless there are none, so that neighbouring threads' sums lie in different banks.
  std::size_t sums_of(const kernels::Group& group) const {
    const std::size_t sums = sums_per_pair * kGroupPairs * group.num_training_steps;
    return sums == 0 ? 0 : sums + 1;
  }
};

/// Wires that meet no others during a pass, and what happens to them.
struct Piece {
  std::vector<Wire> wires;                 ///< In rising order.
  std::vector<std::vector<Index>> rounds;  ///< Of groups of the schedule, with no wire in common.
};

/// Cuts a schedule of single wires into passes, each as deep as the budget allows, and each pass
/// into pieces. Every wire is in one piece of every pass, and there is at least one pass.
std::vector<std::vector<Piece>> partition(const GroupSchedule& schedule, std::size_t num_wires,
                                          const Budget& budget);

}  // namespace orthonet::cuda
