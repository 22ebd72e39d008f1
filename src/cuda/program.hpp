#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <variant>

#include "orthonet/cuda.hpp"

#ifdef __CUDACC__
#define ORTHONET_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define ORTHONET_HOST_DEVICE inline
#endif

// An array stays in registers only if all its indices are constants.
#ifdef __CUDA_ARCH__
#define ORTHONET_UNROLL _Pragma("unroll")
#else
#define ORTHONET_UNROLL
#endif

// What the kernels run. A *pass* is one launch, and its *parts* are independent sets of wires. A
// block holds a *tile* in shared memory: the wires of one part, for a few rows. In each *round*
// every thread takes one *group* of wires from the tile, turns it through several stages in
// registers, and puts it back. Threads exchange data only between rounds.
namespace orthonet::cuda {

using Index = std::uint32_t;
inline constexpr Index kNoColumn = std::numeric_limits<Index>::max();

/// What a thread loads at once. In a tile it is one wire of four rows, which share coefficients.
inline constexpr Index kQuad = 4;
struct alignas(16) Quad {
  std::array<float, kQuad> at;
};

inline constexpr int kGroupBits = 4;
inline constexpr Index kGroupWires = 1 << kGroupBits;
inline constexpr Index kGroupPairs = kGroupWires / 2;

/// Shared memory serves eight threads' quads at once if their places differ modulo 8.
inline constexpr Index kQuadBanks = 8;

/// Where a tile keeps the wire of this rank in its part. The bank is the xor of the rank's octal
/// digits, so that eight wires any power of two apart lie in eight banks.
constexpr Index place_of(Index rank) {
  Index digits = rank >> 3;
  digits ^= digits >> 6;
  digits ^= (digits >> 3) ^ (rank >> 15);
  return rank ^ (digits % kQuadBanks);
}

/// One stage of a group: its wire j meets its wire j ^ (1 << bit).
struct Step {
  static constexpr Index kCodeBits = 4;

  Index bit = 0;
  bool compact = false;  ///< Every block is [[u, w], [-w, u]], so that a quad holds two.
  bool trains = false;

  constexpr std::uint64_t code() const { return bit | (compact ? 4U : 0U) | (trains ? 8U : 0U); }
};

/// The lower wire of a step's pair.
constexpr Index low_wire(Index pair, Index bit) {
  return (pair >> bit << (bit + 1)) | (pair & ((1U << bit) - 1));
}

struct alignas(16) Group {
  std::uint64_t step_codes = 0;
  Index first_sum = 0;  ///< In its part. Each step that trains has sums for all its pairs.
  Index num_steps = 0;
  /// Two in each. A smaller group is filled up with copies of its first wire, which meet only each
  /// other, and which that wire overwrites when the group is stored.
  std::array<Index, kGroupPairs> places{};

  constexpr Step step(Index index) const {
    const auto code = static_cast<Index>(step_codes >> (index * Step::kCodeBits));
    return {code & 3, (code & 4) != 0, (code & 8) != 0};
  }
  constexpr Index place(Index wire) const { return places[wire / 2] >> (wire % 2 * 16) & 0xFFFF; }
};

struct Round {
  Index first_group = 0;
  Index num_groups = 0;
  Index first_coefficient = 0;  ///< In quads.
  bool trains = false;

  /// Neighbouring threads read neighbouring quads.
  constexpr Index coefficient(Index group, Index step, Index quad) const {
    return first_coefficient + (step * kGroupPairs + quad) * num_groups + group;
  }
};

/// Joins a column of the rows to a place in the tile.
struct Tap {
  Index column = kNoColumn;  ///< With none, the wire reads as zero and is not written.
  Index place = 0;
  float scale = 1;

  bool operator==(const Tap&) const = default;
};

/// A tap for each wire of a part, in the order of the columns.
struct Port {
  Index first = 0;        ///< Among the taps, or the columns if the port is straight.
  Index num_columns = 0;  ///< The taps without one come last.
  bool straight = false;  ///< Then it needs no table.

  constexpr Tap straight_tap(Index rank) const { return {first + rank, place_of(rank), 1}; }
};

struct Part {
  Index num_wires = 0;
  Index first_round = 0;
  Index num_rounds = 0;
  Index first_sum = 0;  ///< In its pass.
  Index num_sums = 0;
  Port input;
  Port output;

  constexpr Index num_places() const {
    return (num_wires + kQuadBanks - 1) / kQuadBanks * kQuadBanks;
  }
};

/// Where a butterfly's coefficients go, or where its sums are found.
struct Site {
  Index offset = 0;                   ///< In pairs of coefficients, or in sums.
  Index block = 0;                    ///< Among the trainable butterflies, or the fixed blocks.
  std::array<float, 2> scales{1, 1};  ///< On its inputs.
  bool trains = false;
  bool swapped = false;  ///< Its first wire is the higher of the pair.
  bool compact = false;
};

/// How the backward pass gets the values that entered each step.
enum class Recovery {
  /// Every block is orthogonal, so its transpose undoes it. A rotation needs one sum.
  reversal,
  /// Any other block may lose information, so the steps before it run again. It needs four sums.
  replay,
};

constexpr Index sums_per_pair(Recovery recovery) {
  return recovery == Recovery::reversal ? 1 : 4;
}

struct Weights {
  const float* data;
  Neuron neuron;
  Index per_butterfly;
};

/// Turns the weights into coefficients: a thread for each site.
struct CoefficientJob {
  static constexpr Index kMaxThreads = 256;

  const Site* sites;
  Index num_sites;
  const Block* fixed_blocks;
  Weights weights;
  bool inverts;
  float* coefficients;
};

/// What the blocks of a pass share. Block b works on part b % num_parts.
struct Tiling {
  const Part* parts;
  const Round* rounds;
  const Group* groups;
  const Tap* taps;
  const Quad* coefficients;
  Index num_parts;
  Index quads;  ///< Of rows, in a whole tile.
};

/// A block for each tile.
struct ForwardJob {
  static constexpr Index kMaxThreads = 512;

  Tiling tiling;
  InputRows x;
  OutputRows y;
};

/// A part has a `team` of blocks, which take its tiles in turn and keep their sums until the end.
struct BackwardWork {
  // A thread holds a group's values and its errors: 128 registers of the 255 that this leaves it.
  static constexpr Index kMaxThreads = 256;

  Tiling tiling;
  InputRows x;
  InputRows y_gradient;
  OutputRows x_gradient;  ///< It may have no data, or be `x` itself.
  Index team;
  Index num_sums;  ///< Of the pass.
  float* sums;     ///< team x num_sums.
};

template <Recovery kRecovery>
struct BackwardJob : BackwardWork {};

/// Turns the teams' sums into the gradient by the weights: a thread for each site.
struct GradientJob {
  static constexpr Index kMaxThreads = 64;

  const Site* sites;
  Index num_sites;
  const float* sums;
  Index team;
  Index num_sums;
  bool reversed;  ///< Whether reversal made the sums.
  Weights weights;
  bool adds;  ///< To what earlier batches of rows gave.
  float* gradient;
};

using Job = std::variant<CoefficientJob, ForwardJob, BackwardJob<Recovery::reversal>,
                         BackwardJob<Recovery::replay>, GradientJob>;

}  // namespace orthonet::cuda
