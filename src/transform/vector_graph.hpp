#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "transform/circuit.hpp"

namespace orthonet {

/// `width` neighbouring wires, which share a SIMD vector: wire w is lane w % width of slot
/// w / width. In the across layout the width is 1.
using Slot = std::uint32_t;

inline constexpr std::uint32_t kNone = std::numeric_limits<std::uint32_t>::max();

/// A circuit in terms of whole vectors. The butterflies of a stage that join the same two slots,
/// with the same difference in lanes, are one operation. Any wiring can be written so, but only a
/// regular one gives few operations with busy lanes.
struct VectorGraph {
  struct Operation {
    std::array<Slot, 2> slots;          ///< The same twice, if it stays within a vector.
    std::array<std::uint32_t, 2> next;  ///< The operation that follows on each slot.
    std::uint32_t first_link;           ///< The head of a list in `next_link`.
    std::uint8_t lane_xor;

    Slot partner_of(Slot slot) const { return slots[slot == slots[0] ? 1 : 0]; }
    std::uint32_t next_on(Slot slot) const { return next[slot == slots[0] ? 0 : 1]; }
  };

  VectorGraph(const Circuit& circuit, std::size_t width);

  std::vector<Operation> operations;           ///< Stage by stage.
  std::vector<std::uint32_t> first_operation;  ///< For each slot.
  std::vector<std::uint32_t> next_link;        ///< For each link.
};

}  // namespace orthonet
