#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/program.hpp"
#include "transform/circuit.hpp"
#include "transform/vector_graph.hpp"

namespace orthonet {

/// Which butterflies run in which step of which group. It does not depend on the weights.
struct GroupSchedule {
  /// Where a link's two wires lie among the lanes of its step, counted through all its vectors.
  struct Placement {
    std::uint32_t link;
    std::uint16_t first;
    std::uint16_t second;
  };

  /// For vectors of `wires_per_vector` wires, in groups of at most 2^max_bits vectors.
  GroupSchedule(const Circuit& circuit, std::size_t wires_per_vector, int max_bits);

  std::span<const Placement> placements_of(std::size_t step) const {
    return {placements.data() + step_begins[step], placements.data() + step_begins[step + 1]};
  }
  std::span<const Slot> slots_of(const kernels::Group& group) const {
    return std::span(slots).subspan(group.first_address, std::size_t{1} << group.bits);
  }

  std::size_t width;
  std::vector<kernels::Group> groups;
  std::vector<kernels::Step> steps;
  std::vector<Slot> slots;
  std::vector<Placement> placements;
  std::vector<std::size_t> step_begins{0};  ///< In `placements`.
};

}  // namespace orthonet
