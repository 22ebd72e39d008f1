#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/program.hpp"
#include "transform/vector_graph.hpp"

namespace orthonet {

/// Which lane of which vector each lane of a cluster meets: see kernels::Step.
struct Move {
  std::uint8_t vector_xor = 0;
  std::uint8_t lane_xor = 0;

  auto operator<=>(const Move&) const = default;
};

/// 2^bits slots, and the moves that they can make among themselves.
struct Shape {
  std::uint8_t bits = 0;
  std::uint8_t num_moves = 0;
  std::array<Move, kernels::kMaxGroupSteps> moves{};

  std::size_t size() const { return std::size_t{1} << bits; }
  auto operator<=>(const Shape&) const = default;
};

/// A graph cut into clusters, each of which fits in the registers.
struct Fusion {
  struct Cluster {
    Shape shape;
    std::uint32_t level = 0;  ///< The longest chain of clusters that must run before it.
    std::size_t first_slot = 0;
    std::size_t first_operation = 0;
  };

  std::vector<Cluster> clusters;  ///< In an order in which they can run.
  std::vector<Slot> slots;
  /// For each move of each cluster, what each slot does: an operation, or kNone.
  std::vector<std::uint32_t> operations;
};

/// Finds hypercubes of up to 2^max_bits slots, greedily from the first stage on.
Fusion fuse(const VectorGraph& graph, int max_bits);

}  // namespace orthonet
