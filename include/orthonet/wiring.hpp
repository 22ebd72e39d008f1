#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "orthonet/neuron.hpp"

namespace orthonet {

using Wire = std::uint32_t;

/// The limits of one wiring.
inline constexpr std::size_t kMaxWires = std::size_t{1} << 22;
inline constexpr std::size_t kMaxButterflies = std::size_t{1} << 27;

/// Two wires that pass through a 2x2 block, `first` as its first row and column.
struct Butterfly {
  static constexpr std::uint32_t kTrainable = std::numeric_limits<std::uint32_t>::max();

  Wire first = 0;
  Wire second = 0;
  std::uint32_t block = kTrainable;  ///< An index into `Wiring::fixed_blocks`, unless it trains.

  bool trainable() const { return block == kTrainable; }
  bool operator==(const Butterfly&) const = default;
};

/// Butterflies on disjoint pairs of wires, then a fixed factor on every wire.
struct Stage {
  std::vector<Butterfly> butterflies;
  std::vector<double> scales;  ///< One for each wire, or none.

  bool operator==(const Stage&) const = default;
};

/// The flow graph of a network, without its weights. Input j enters on wire `inputs[j]`, and any
/// other wire starts at zero. The stages run in order. Output j is read from wire `outputs[j]`.
/// Trainable butterflies take their weights in the order in which they are listed.
struct Wiring {
  std::string name;  ///< For people only.
  std::size_t num_wires = 0;
  std::vector<Wire> inputs;
  std::vector<Stage> stages;
  std::vector<Wire> outputs;
  std::vector<Block> fixed_blocks;

  /// `size` wires that run straight from the inputs to the outputs, ready for stages to be added.
  static Wiring straight(std::size_t size, std::string name = "custom");

  /// The generic trainable network, of any size. Each stage pairs the wires whose numbers differ in
  /// one bit, taking the bits in turn. With `depth` 0 it has just enough stages for every input to
  /// reach every output: log2(size) for a power of two, and ceil(log2(size)) + 1 otherwise.
  static Wiring butterfly(std::size_t size, std::size_t depth = 0);

  /// One of `wiring_names()`: "butterfly", or the wiring of `Transform::known` with these
  /// arguments.
  static Wiring named(std::string_view name, std::size_t size);
  static Wiring named(std::string_view name, std::size_t rows, std::size_t cols);

  std::size_t num_butterflies() const;
  std::size_t num_trainable() const;

  /// The graph run backwards, with every fixed block transposed and every trainable pair exchanged.
  /// With the same rotations, taken last to first, it computes the transpose.
  Wiring transposed() const;

  /// Throws std::invalid_argument, naming the stage and pair, unless every index is in range, every
  /// stage's pairs are disjoint and every number is finite.
  void validate() const;

  bool operator==(const Wiring&) const = default;
};

std::vector<std::string_view> wiring_names();

/// The wires that each point of a named wiring takes: 2 for "dft", whose points are complex,
/// else 1.
std::size_t wires_per_point(std::string_view name);

}  // namespace orthonet
