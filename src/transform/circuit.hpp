#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "orthonet/transform.hpp"

namespace orthonet {

/// A wiring and its gains as the plan wants them: one flat list of butterflies, with every scale
/// moved onto the butterfly or the output that follows it.
struct Circuit {
  struct Link {
    Wire first;
    Wire second;
    std::uint32_t index;  ///< Among the trainable butterflies, or into `fixed_blocks`.
    bool trains;
  };

  explicit Circuit(const Wiring& wiring, const Gains& gains = {});

  const Block& block(const Link& link, std::span<const Block> trainable_blocks) const {
    return link.trains ? trainable_blocks[link.index] : fixed_blocks[link.index];
  }

  /// The factors on the two inputs of a link.
  std::array<double, 2> scales_of(std::size_t link) const {
    return link < link_scales.size() ? link_scales[link] : std::array{1.0, 1.0};
  }

  /// That many copies side by side, which share their trainable blocks.
  Circuit repeated(std::size_t copies) const;

  /// Whether rotations in the trainable links would make every link orthogonal.
  bool has_orthogonal_fixed_parts() const;

  std::size_t num_wires = 0;
  std::size_t num_trainable = 0;
  std::vector<Wire> inputs;
  std::vector<Wire> outputs;
  std::vector<Link> links;
  std::vector<std::size_t> stage_ends;  ///< In `links`.
  std::vector<Block> fixed_blocks;
  std::vector<std::array<double, 2>> link_scales;  ///< Up to the last link that has any.
  std::vector<double> output_scales;
};

}  // namespace orthonet
