#pragma once

#include <cstddef>
#include <span>

#include "kernels/program.hpp"
#include "transform/circuit.hpp"
#include "transform/schedule.hpp"

namespace orthonet {

enum class Pass {
  forward,   ///< Groups work in place.
  backward,  ///< Each store gets a place of its own, so the inputs of every group survive.
};

struct TileShape {
  kernels::Layout layout;
  std::size_t lanes;
  std::size_t element_bytes;
};

/// Whether the `width` columns from `column` on are the lanes of one slot, in order.
bool is_whole_slot(std::span<const Wire> wires, std::size_t column, std::size_t width);

/// Marks the groups that can use the caller's rows instead of the tile, and those that are last.
void mark_ends(const Circuit& circuit, kernels::Layout layout, GroupSchedule& schedule);

/// Gives every vector of a marked schedule its address, in the tile or in the caller's rows.
kernels::Routing route(const Circuit& circuit, const GroupSchedule& schedule,
                       const TileShape& shape, Pass pass);

}  // namespace orthonet
