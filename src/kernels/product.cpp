#include "kernels/product.hpp"

#include <algorithm>
#include <cstddef>

#include "core/arithmetic.hpp"
#include "core/checks.hpp"
#include "kernels/simd.hpp"
#include "kernels/thread_pool.hpp"
#include "orthonet/runtime.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/product.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/dense-inl.h"

HWY_BEFORE_NAMESPACE();
namespace orthonet::HWY_NAMESPACE::dense {
namespace {

// A tile of the result stays in registers while a panel of b, copied to be contiguous, passes by.
// The numbers of a are broadcast from where they lie, so a is never copied.
constexpr std::size_t kTileRows = 6;
constexpr std::size_t kTileVectors = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;
template <class T>
constexpr std::size_t kPanelWidth = kTileVectors * kLanes<T>;
// A lone row needs this many sums under way to hide the latency of each.
constexpr std::size_t kRowVectors = 8;
constexpr std::size_t kPanelDepth = 256;
// The rows of a that pass each panel: they stay in the second-level cache.
constexpr std::size_t kBlockRows = 64 * kTileRows;
// Below this many multiplications, handing work to a second thread costs more than it saves.
constexpr std::size_t kThreadedWork = std::size_t{1} << 19;

struct Range {
  std::size_t first;
  std::size_t count;
};

template <class T>
struct Job {
  Factor<T> a;
  Factor<T> b;
  MatrixView<T> c;
  const ProductOptions<T>& options;
};

// Unshuffling a square's numbers log2(lanes) times transposes it.
template <class T>
HWY_INLINE void transpose([[maybe_unused]] Vector<T> (&square)[kLanes<T>]) {
#if HWY_TARGET != HWY_SCALAR
  constexpr std::size_t kHalf = kLanes<T> / 2;
  const Tag<T> d;
#pragma GCC unroll 4
  for (std::size_t pass = 1; pass < kLanes<T>; pass *= 2) {
    Vector<T> next[kLanes<T>];
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kHalf; ++i) {
      next[i] = hn::ConcatEven(d, square[2 * i + 1], square[2 * i]);
      next[kHalf + i] = hn::ConcatOdd(d, square[2 * i + 1], square[2 * i]);
    }
#pragma GCC unroll 16
    for (std::size_t i = 0; i < kLanes<T>; ++i) square[i] = next[i];
  }
#endif
}

template <class T>
void pack_transposed(MatrixView<const T> b, Range depth, Range cols, T* panel) {
  const Tag<T> d;
  for (std::size_t j = 0; j < cols.count; j += kLanes<T>) {
    for (std::size_t k = 0; k < depth.count; k += kLanes<T>) {
      Vector<T> square[kLanes<T>];
#pragma GCC unroll 16
      for (std::size_t i = 0; i < kLanes<T>; ++i) {
        const std::size_t row = cols.first + std::min(j + i, cols.count - 1);
        square[i] = load(&b(row, depth.first + k), depth.count - k);
      }
      transpose<T>(square);
#pragma GCC unroll 16
      for (std::size_t i = 0; i < kLanes<T>; ++i) {
        hn::Store(square[i], d, panel + (k + i) * kPanelWidth<T> + j);
      }
    }
  }
}

template <class T>
void pack(MatrixView<const T> b, Range depth, Range cols, T* panel) {
  for (std::size_t k = 0; k < depth.count; ++k) {
    const T* source = &b(depth.first + k, cols.first);
    for (std::size_t j = 0; j < cols.count; j += kLanes<T>) {
      hn::Store(load(source + j, cols.count - j), Tag<T>(), panel + k * kPanelWidth<T> + j);
    }
  }
}

// What one pass over a part of the inner dimension reads and does.
template <class T>
struct Pass {
  const T* a;  // Row 0, at the pass's first inner index.
  std::size_t a_row_step;
  std::size_t a_depth_step;
  const T* panel;
  std::size_t panel_step;
  std::size_t depth;
  bool adds;      // To what the result holds.
  bool finishes;  // With the bias and the activation.
};

// The general way out of the registers: any width, any activation.
template <class T>
HWY_NOINLINE void write_tile(const Job<T>& job, const Pass<T>& pass, const T* sums, Range rows,
                             Range cols) {
  const ProductOptions<T> options = job.options;
  for (std::size_t r = 0; r < rows.count; ++r) {
    for (std::size_t j = 0; j < cols.count; j += kLanes<T>, sums += kLanes<T>) {
      const std::size_t left = cols.count - j;
      T* target = &job.c(rows.first + r, cols.first + j);
      auto value = hn::Load(Tag<T>(), sums);
      if (pass.adds) value += load(target, left);
      if (pass.finishes) {
        if (options.bias != nullptr) value += load(options.bias + cols.first + j, left);
        if (options.slope_at.empty()) {
          value = activate<T>(options.activation, value);
        } else {
          const auto y = load(&options.slope_at(rows.first + r, cols.first + j), left);
          value = times_slope<T>(options.activation, y, value);
        }
      }
      store(value, target, left);
    }
  }
}

// The short way, for a tile of whole vectors and no activation but ReLU.
template <std::size_t Vectors, std::size_t Count, class T>
HWY_INLINE void write_whole_tile(const Job<T>& job, const Pass<T>& pass, Vector<T> (&sums)[Count],
                                 std::size_t row, std::size_t col) {
  const Tag<T> d;
  const MatrixView<T> c = job.c;
  const MatrixView<const T> slope_at = job.options.slope_at;
  const bool adds = pass.adds;
  const T* bias = pass.finishes ? job.options.bias : nullptr;
  const bool rectifies = pass.finishes && job.options.activation == Activation::relu;
  const bool has_slope = !slope_at.empty();
#pragma GCC unroll 6
  for (std::size_t r = 0; r < Count / Vectors; ++r) {
#pragma GCC unroll 8
    for (std::size_t v = 0; v < Vectors; ++v) {
      const std::size_t j = col + v * kLanes<T>;
      auto value = sums[r * Vectors + v];
      if (adds) value += hn::LoadU(d, &c(row + r, j));
      if (bias != nullptr) value += hn::LoadU(d, bias + j);
      if (rectifies) {
        value = has_slope
                    ? times_slope<T>(Activation::relu, hn::LoadU(d, &slope_at(row + r, j)), value)
                    : activate<T>(Activation::relu, value);
      }
      hn::StoreU(value, d, &c(row + r, j));
    }
  }
}

template <std::size_t Rows, std::size_t Vectors, class T>
HWY_NOINLINE void multiply_tile(const Job<T>& job, const Pass<T>& pass, std::size_t row,
                                Range cols) {
  const Tag<T> d;
  Vector<T> sums[Rows * Vectors];
#pragma GCC unroll 24
  for (auto& sum : sums) sum = hn::Zero(d);

  const T* a = pass.a + row * pass.a_row_step;
  const T* b = pass.panel;
  for (std::size_t k = pass.depth; k > 0; --k, a += pass.a_depth_step, b += pass.panel_step) {
    Vector<T> right[Vectors];
#pragma GCC unroll 8
    for (std::size_t v = 0; v < Vectors; ++v) right[v] = hn::LoadU(d, b + v * kLanes<T>);
#pragma GCC unroll 6
    for (std::size_t r = 0; r < Rows; ++r) {
      const auto left = hn::Set(d, a[r * pass.a_row_step]);
#pragma GCC unroll 8
      for (std::size_t v = 0; v < Vectors; ++v) {
        sums[r * Vectors + v] = hn::MulAdd(left, right[v], sums[r * Vectors + v]);
      }
    }
  }

  const bool is_simple = !pass.finishes || job.options.activation <= Activation::relu;
  if (is_simple && cols.count == Vectors * kLanes<T>) {
    return write_whole_tile<Vectors>(job, pass, sums, row, cols.first);
  }
  HWY_ALIGN T spilled[Rows * Vectors * kLanes<T>];
#pragma GCC unroll 24
  for (std::size_t i = 0; i < Rows * Vectors; ++i) hn::Store(sums[i], d, spilled + i * kLanes<T>);
  write_tile(job, pass, spilled, {row, Rows}, cols);
}

template <std::size_t Vectors, class T>
void multiply_panel(const Job<T>& job, const Pass<T>& pass, Range rows, Range cols) {
  if constexpr (Vectors > 1) {
    if (cols.count <= (Vectors - 1) * kLanes<T>) {
      return multiply_panel<Vectors - 1>(job, pass, rows, cols);
    }
  }
  std::size_t end = rows.first + rows.count;
  if (job.options.upper_only) end = std::min(end, cols.first + cols.count);
  std::size_t row = rows.first;
  for (; row + kTileRows <= end; row += kTileRows) {
    multiply_tile<kTileRows, Vectors>(job, pass, row, cols);
  }
  for (; row + 2 <= end; row += 2) multiply_tile<2, Vectors>(job, pass, row, cols);
  if (row < end) multiply_tile<1, Vectors>(job, pass, row, cols);
}

template <class T>
void multiply_block(const Job<T>& job, Range rows, Range cols) {
  const ProductOptions<T>& options = job.options;
  if (options.upper_only && rows.first >= cols.first + cols.count) return;
  HWY_ALIGN T panel[kPanelDepth * kPanelWidth<T>];
  const MatrixView<const T> a = job.a.matrix;
  const MatrixView<const T> b = job.b.matrix;
  const std::size_t inner = job.a.cols();
  const std::size_t passes = std::max<std::size_t>(1, divide_up(inner, kPanelDepth));
  // Empty operands may be null, and take no offset.
  const std::size_t unit = inner == 0 ? 0 : 1;

  for (std::size_t p = 0; p < passes; ++p) {
    const Range depth{p * inner / passes, (p + 1) * inner / passes - p * inner / passes};
    const bool has_finish = options.bias != nullptr || options.activation != Activation::identity;
    Pass<T> pass{.a_row_step = unit * (job.a.is_transposed ? 1 : a.stride()),
                 .a_depth_step = job.a.is_transposed ? a.stride() : 1,
                 .depth = depth.count,
                 .adds = p > 0 || options.accumulate,
                 .finishes = p + 1 == passes && has_finish};
    pass.a = a.data() + depth.first * pass.a_depth_step;
    const auto read_in_place = [&](std::size_t col) {
      pass.panel = b.data() + depth.first * b.stride() + unit * col;
      pass.panel_step = b.stride();
    };
    std::size_t j = 0;
    constexpr std::size_t kRowWidth = kRowVectors * kLanes<T>;
    for (; rows.count == 1 && !job.b.is_transposed && j + kRowWidth <= cols.count; j += kRowWidth) {
      read_in_place(cols.first + j);
      multiply_tile<1, kRowVectors>(job, pass, rows.first, {cols.first + j, kRowWidth});
    }
    for (; j < cols.count; j += kPanelWidth<T>) {
      const Range strip{cols.first + j, std::min(kPanelWidth<T>, cols.count - j)};
      pass.panel = panel;
      pass.panel_step = kPanelWidth<T>;
      if (job.b.is_transposed) {
        pack_transposed(b, depth, strip, panel);
      } else if (rows.count > kTileRows || strip.count % kLanes<T> != 0) {
        pack(b, depth, strip, panel);
      } else {  // A panel that is read once is not worth a copy.
        read_in_place(strip.first);
      }
      multiply_panel<kTileVectors>(job, pass, rows, strip);
    }
  }
}

template <class T>
void multiply_all(const Job<T>& job) {
  const std::size_t rows = job.c.rows();
  const std::size_t cols = job.c.cols();
  const std::size_t threads = rows * cols * job.a.cols() < kThreadedWork ? 1 : num_threads();
  // Columns are split first, since every further block of rows copies the panels again.
  const std::size_t panels = divide_up(cols, kPanelWidth<T>);
  const std::size_t group = std::min<std::size_t>(divide_up(panels, threads), 8);
  const std::size_t width = group * kPanelWidth<T>;
  const std::size_t across = divide_up(cols, width);
  const std::size_t wanted = std::max(divide_up(rows, kBlockRows), divide_up(threads, across));
  const std::size_t height = round_up(divide_up(rows, wanted), kTileRows);
  const auto run = [&](std::size_t task) {
    const std::size_t row = task / across * height;
    const std::size_t col = task % across * width;
    multiply_block(job, {row, std::min(height, rows - row)}, {col, std::min(width, cols - col)});
  };
  const std::size_t tasks = divide_up(rows, height) * across;
  if (threads > 1) return parallel_for(tasks, run);
  for (std::size_t task = 0; task < tasks; ++task) run(task);
}

}  // namespace
}  // namespace orthonet::HWY_NAMESPACE::dense

namespace orthonet::HWY_NAMESPACE {

void multiply_floats(Factor<float> a, Factor<float> b, MatrixView<float> c,
                     const ProductOptions<float>& options) {
  dense::multiply_all<float>({a, b, c, options});
}

void multiply_doubles(Factor<double> a, Factor<double> b, MatrixView<double> c,
                      const ProductOptions<double>& options) {
  dense::multiply_all<double>({a, b, c, options});
}

}  // namespace orthonet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace orthonet {
namespace {

HWY_EXPORT(multiply_floats);
HWY_EXPORT(multiply_doubles);

template <class T>
void require_shapes(Factor<T> a, Factor<T> b, MatrixView<T> c) {
  if (a.cols() != b.rows() || a.rows() != c.rows() || b.cols() != c.cols()) {
    fail("multiply: {}x{} times {}x{} does not give {}x{}", a.rows(), a.cols(), b.rows(), b.cols(),
         c.rows(), c.cols());
  }
}

template <class T>
Matrix<T> new_product(Factor<T> a, Factor<T> b) {
  Matrix<T> result(a.rows(), b.cols());
  multiply(a, b, result);
  return result;
}

}  // namespace

void multiply(Factor<float> a, Factor<float> b, MatrixView<float> c,
              const ProductOptions<float>& options) {
  require_shapes(a, b, c);
  limit_simd_targets();
  if (!c.empty()) HWY_DYNAMIC_DISPATCH(multiply_floats)(a, b, c, options);
}

void multiply(Factor<double> a, Factor<double> b, MatrixView<double> c,
              const ProductOptions<double>& options) {
  require_shapes(a, b, c);
  limit_simd_targets();
  if (!c.empty()) HWY_DYNAMIC_DISPATCH(multiply_doubles)(a, b, c, options);
}

Matrix<float> product(Factor<float> a, Factor<float> b) {
  return new_product(a, b);
}

Matrix<double> product(Factor<double> a, Factor<double> b) {
  return new_product(a, b);
}

}  // namespace orthonet
#endif
