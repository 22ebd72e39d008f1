#pragma once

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

/// One stage of a group. Lane l of vector j has a partner, lane l ^ lane_xor of vector
/// j ^ vector_xor, and becomes
///     itself + cross * partner               in the one-FMA form,
///     diagonal * itself + cross * partner    in the full form.
/// It takes a `cross` for each vector and then, in the full form, a `diagonal` for each.
struct Step {
  std::uint8_t vector_xor = 0;  ///< Zero or one bit.
  std::uint8_t lane_xor = 0;
  bool full = false;
  bool trains = false;  ///< Whether the backward pass sums products for it.
};

/// Vectors that are loaded once, taken through several steps in registers, and stored once.
struct Group {
  std::size_t first_coefficient = 0;
  std::uint32_t first_address = 0;  ///< In `sources` and in `destinations`.
  std::uint32_t first_step = 0;
  std::uint8_t bits = 0;  ///< It has 2^bits vectors.
  std::uint8_t num_steps = 0;
  bool reads_rows = false;   ///< Its sources are columns of the input, not places in the tile.
  bool writes_rows = false;  ///< Its destinations are columns of the output.
  bool is_last = false;      ///< No other group reads what it stores.
};

/// How the columns of the input or the output map onto the tile.
struct Port {
  /// Up to a vector's worth of columns that no group reaches directly; for the along layout.
  struct Chunk {
    std::uint32_t column = 0;
    bool contiguous = false;  ///< A whole vector, in order.
  };

  std::vector<std::uint32_t> addresses;  ///< In the tile, for each column.
  std::vector<Chunk> chunks;
  std::vector<std::uint32_t> blanks;  ///< The vectors with a wire that has no column.
};

/// The part of a program that does not depend on the type of the numbers.
struct Routing {
  Layout layout = Layout::along;
  /// Elements in one slice of the tile. A slice is a row (along) or a vector of rows (across).
  std::size_t slice_size = 0;
  Port input;
  Port output;
  std::vector<Group> groups;
  std::vector<Step> steps;
  std::vector<std::uint32_t> sources;
  std::vector<std::uint32_t> destinations;
  /// Vectors of sums in the backward pass: two for each vector of each step that trains.
  std::size_t num_sums = 0;
};

template <class T>
struct Program : Routing {
  AlignedVector<T> coefficients;
  AlignedVector<T> output_scales;  ///< For each output column.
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
  /// The largest groups that stay in registers.
  int forward_bits;
  int backward_bits;

  /// `y` may be `x` itself, but may not overlap it otherwise.
  void (*forward)(const Program<T>& program, MatrixView<const T> x, MatrixView<T> y, T* tile,
                  std::size_t slices);

  /// The program must give every store a place of its own: those places hold the values on the way
  /// forward and their errors on the way back. `sums` is aligned scratch for `num_sums` vectors.
  /// For each step that trains, in order, this adds to `totals` the products of each lane's input
  /// with its own output error, and then with its partner's. Across, a vector gives one total.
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
