#pragma once

#include <cstddef>

#include "kernels/program.hpp"
#include "transform/circuit.hpp"
#include "transform/schedule.hpp"

namespace orthonet {

struct TileShape {
  kernels::Layout layout;
  std::size_t lanes;
  std::size_t element_bytes;
};

/// Marks the groups that can use the caller's rows instead of the tile, and their last uses.
void mark_ends(const Circuit& circuit, kernels::Layout layout, GroupSchedule& schedule);

/// Gives every vector of a marked schedule its address, in the tile or in the caller's rows: for
/// the forward pass, or for a backward pass that sums `products`.
kernels::Routing route(const Circuit& circuit, const GroupSchedule& schedule,
                       const TileShape& shape, kernels::Products products);

}  // namespace orthonet
