#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "orthonet/matrix.hpp"

// What the network kernels run. They work on a *tile*: a few rows, held in a scratch buffer as SIMD
// vectors. They know nothing of wirings or neurons, only addresses and coefficients.
namespace orthonet::kernels {

enum class Layout {
  along,   ///< A vector holds neighbouring wires of one row. Coefficients are vectors.
  across,  ///< A vector holds one wire of many rows. Coefficients are scalars.
};

/// A group has at most 2^kMaxGroupBits vectors and kMaxGroupSteps steps.
inline constexpr int kMaxGroupBits = 4;
inline constexpr std::size_t kMaxGroupSteps = 12;
inline constexpr std::uint8_t kNotPlain = kMaxGroupBits + 1;

/// Each lane of a step has a partner, and becomes `diagonal * itself + cross * partner`.
enum class Form : std::uint8_t {
  full,     ///< A `cross` for each vector, and then a `diagonal` for each.
  one_fma,  ///< A `cross` for each vector. Every diagonal is 1.
  /// The same, with fewer loads, which are what limits the speed. Between vectors, partners have
  /// opposite `cross`es. Within them, all vectors have the same.
  shared,
};

/// One stage of a group. The partner of lane l of vector j is lane l ^ lane_xor of vector
/// j ^ vector_xor.
struct Step {
  std::uint8_t vector_xor = 0;  ///< Zero or one bit.
  std::uint8_t lane_xor = 0;
  Form form = Form::full;
  bool trains = false;  ///< Whether the backward pass sums products for it.
};

/// Vectors that are loaded once, taken through several steps in registers, and stored once.
struct Group {
  std::size_t first_coefficient = 0;
  std::uint32_t first_address = 0;  ///< Among the slots of its schedule.
  std::uint32_t first_step = 0;
  /// Where its steps' coefficients end. Then come the scales of its outputs if it `writes_rows`,
  /// and, for Products::angle, the factors that ready its `last_uses` for the way back.
  std::uint16_t factors = 0;
  std::uint16_t last_uses = 0;  ///< A bit for each vector that no later group reads.
  std::uint8_t bits = 0;        ///< It has 2^bits vectors.
  std::uint8_t num_steps = 0;
  std::uint8_t num_training_steps = 0;
  /// If its steps are some within vectors and then one for each of the lowest bits in turn, none in
  /// the full form, the number of those bits. Such a group has a kernel without branches.
  std::uint8_t plain_bits = kNotPlain;
  bool shared = false;       ///< Whether that is the form of all its steps.
  bool reads_rows = false;   ///< Its sources are columns of the input, not places in the tile.
  bool writes_rows = false;  ///< Its destinations are columns of the output.

  bool is_last() const { return last_uses + 1U == 1U << (1U << bits); }
};

/// The addresses of a group's vectors. Most follow from the first, which spares a load for each:
/// that of vector j > 0 is the one before it, XOR the flip for the lowest bit that j has.
struct Places {
  std::uint32_t first = 0;  ///< An address or, if they are listed, an index into the lists.
  std::array<std::uint32_t, kMaxGroupBits> flips{};
  /// 0 unless they are listed. Then the lanes of the last vector, which may be the end of a row.
  std::uint32_t last_lanes = 0;
};

/// How the columns of the input or the output map onto the tile. Along, those that no group reaches
/// directly move by blocks, then by chunks, then singly; each mends what the one before got wrong.
struct Port {
  /// 2^bits vectors that hold as many runs of columns once they have traded lanes, as in a
  /// transposition. Vectors whose numbers differ in bit i trade the lanes with `lane_bits[i]`.
  struct Block {
    Places places;
    std::uint32_t first_run = 0;
    std::uint8_t bits = 0;
    std::array<std::uint8_t, kMaxGroupBits> lane_bits{};
  };

  /// A vector's worth of neighbouring columns, in the lanes that `orders` lists from `order` on:
  /// first the lane of each column, then the column of each lane.
  struct Run {
    std::uint32_t column = 0;
    std::uint32_t order = 0;
  };

  /// The same, each with an address of its own.
  struct Chunk {
    std::uint32_t column = 0;
    bool contiguous = false;  ///< A whole vector, in order.
  };

  std::vector<std::uint32_t> addresses;  ///< In the tile, for each column.
  std::vector<std::uint32_t> blanks;     ///< The vectors with a wire that has no column.
  std::vector<Block> blocks;
  std::vector<Run> runs;
  AlignedVector<std::int32_t> orders;
  std::vector<std::uint32_t> lists;  ///< Of the blocks' places.
  std::vector<Chunk> chunks;
  std::vector<std::uint32_t> strays;
};

/// Where a pass keeps each vector.
struct Routing {
  /// Elements in one slice of the tile. A slice is a row (along) or a vector of rows (across).
  std::size_t slice_size = 0;
  /// Whether the rows of the output serve as the tile, which spares the cache a third buffer.
  bool works_in_output = false;
  /// For Products::angle, how far after each value its error lies. Otherwise it takes its place.
  std::size_t errors_offset = 0;
  Port input;
  Port output;
  std::vector<Places> sources;  ///< For each group.
  std::vector<Places> destinations;
  std::vector<std::uint32_t> lists;
};

/// What the backward pass sums over the rows, for each lane of each step that trains.
enum class Products : std::uint8_t {
  none = 0,
  /// Its error times its partner's output: all that a rotation needs. A lane in the lower of two
  /// vectors also takes off its partner's product. Every block must be orthogonal, because the
  /// values go back beside their errors.
  angle = 1,
  /// Its input times its own error and then, for all lanes again, its partner's.
  block = 2,
};

inline std::size_t num_sums_of(const Group& group, Products products) {
  return static_cast<std::size_t>(products) * group.num_training_steps << group.bits;
}

template <class T>
struct Program {
  Layout layout = Layout::along;
  std::vector<Group> groups;
  std::vector<Step> steps;
  std::size_t num_loads = 0;  ///< The vectors of all groups together.
  AlignedVector<T> coefficients;
  AlignedVector<T> input_scales;   ///< For each input column, or none. No group applies them.
  AlignedVector<T> output_scales;  ///< For each output column.
  Routing forward;

  /// For Products::block, it gives every store a place of its own. Those places hold the values on
  /// the way forward, and their errors on the way back.
  Routing backward;
  Products products = Products::none;
  std::size_t num_sums = 0;  ///< In vectors.
};

/// The rows of a backward pass. `x_gradient` may be empty.
template <class T>
struct BackwardRows {
  MatrixView<const T> x;
  MatrixView<const T> y_gradient;
  MatrixView<T> x_gradient;
};

/// The kernels of one instruction set. `tile` is aligned scratch for `slices` slices.
template <class T>
struct NetworkKernels {
  std::size_t lanes;
  int group_bits;  ///< Of the largest group that stays in registers; one fewer for training.

  /// `y` may be `x` itself, but may not overlap it otherwise.
  void (*forward)(const Program<T>& program, MatrixView<const T> x, MatrixView<T> y, T* tile,
                  std::size_t slices);
  /// The same with a wire in each row of `x` and `y`, for a program of the across layout.
  void (*forward_columns)(const Program<T>& program, MatrixView<const T> x, MatrixView<T> y,
                          T* tile, std::size_t slices);

  /// Adds the products of each step that trains, in order, to `totals`; across, a vector gives one
  /// total. `sums` is aligned scratch for `num_sums` vectors.
  void (*backward)(const Program<T>& program, const BackwardRows<T>& rows, T* tile,
                   std::size_t slices, T* sums, double* totals);
};

/// The kernels for this processor.
template <Real T>
const NetworkKernels<T>& network_kernels();
template <>
const NetworkKernels<float>& network_kernels();
template <>
const NetworkKernels<double>& network_kernels();

}  // namespace orthonet::kernels
