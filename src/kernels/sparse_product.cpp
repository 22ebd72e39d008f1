#include "kernels/sparse_product.hpp"

#include <algorithm>
#include <memory>

#include "core/arithmetic.hpp"
#include "kernels/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sparse_product.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/dense-inl.h"

HWY_BEFORE_NAMESPACE();
namespace orthonet::HWY_NAMESPACE {
namespace dense {
namespace {

// Every multiplication loads a vector of b, so a panel of b is copied to where it fits the
// first-level cache, and the rows of a pass it a stretch of their entries at a time.
constexpr std::size_t kSparseVectors = 8;
constexpr std::size_t kSparseDepth = 68;
constexpr std::size_t kSparseRows = 264;
constexpr std::size_t kStep = kLanes<float>;

// `c` is `Vectors` vectors wide, and only a lone vector may be short.
template <std::size_t Vectors>
void multiply_strip(std::span<const SparseRow> a, MatrixView<const float> b, MatrixView<float> c) {
  const Tag<float> d;
  const std::size_t left = Vectors == 1 ? c.cols() : kStep;
  HWY_ALIGN float panel[kSparseDepth * kSparseVectors * kStep];
  const SparseEntry* cursors[kSparseRows];
  for (std::size_t r = 0; r < a.size(); ++r) cursors[r] = a[r].data();
  const std::size_t passes = divide_up(b.rows(), kSparseDepth * kSparseVectors / Vectors);
  for (std::size_t pass = 0; pass < passes; ++pass) {
    const std::size_t first = pass * b.rows() / passes, end = (pass + 1) * b.rows() / passes;
    for (std::size_t k = first; k < end; ++k) {
      for (std::size_t v = 0; v < Vectors; ++v) {
        hn::Store(load(&b(k, v * kStep), left), d, panel + ((k - first) * Vectors + v) * kStep);
      }
    }
    for (std::size_t r = 0; r < a.size(); ++r) {
      const SparseEntry* entry = cursors[r];
      const SparseEntry* last = std::to_address(a[r].end());
      for (const std::size_t ahead : {0, 8, 16}) {
        __builtin_prefetch(cursors[std::min(r + 4, a.size() - 1)] + ahead);
      }
      Vector<float> sums[Vectors];
#pragma GCC unroll 8
      for (std::size_t v = 0; v < Vectors; ++v) {
        sums[v] = pass > 0 ? load(&c(r, v * kStep), left) : hn::Zero(d);
      }
      for (; entry != last && entry->index < end; ++entry) {
        const float* source = panel + (entry->index - first) * Vectors * kStep;
        const auto value = hn::Set(d, entry->value);
#pragma GCC unroll 8
        for (std::size_t v = 0; v < Vectors; ++v) {
          sums[v] = hn::MulAdd(value, hn::Load(d, source + v * kStep), sums[v]);
        }
      }
#pragma GCC unroll 8
      for (std::size_t v = 0; v < Vectors; ++v) store(sums[v], &c(r, v * kStep), left);
      cursors[r] = entry;
    }
  }
}

// Takes the columns from `col` on in the widest strips that fit.
template <std::size_t Vectors>
void multiply_strips(std::span<const SparseRow> a, MatrixView<const float> b, MatrixView<float> c,
                     std::size_t col) {
  for (; col + (Vectors == 1 ? 1 : Vectors * kStep) <= c.cols(); col += Vectors * kStep) {
    const std::size_t cols = std::min(Vectors * kStep, c.cols() - col);
    multiply_strip<Vectors>(a, b.columns(col, cols), c.columns(col, cols));
  }
  if constexpr (Vectors > 1) multiply_strips<Vectors / 2>(a, b, c, col);
}

}  // namespace
}  // namespace dense

void multiply_sparse_floats(std::span<const SparseRow> a, MatrixView<const float> b,
                            MatrixView<float> c) {
  for (std::size_t row = 0; row < a.size(); row += dense::kSparseRows) {
    const std::size_t rows = std::min(dense::kSparseRows, a.size() - row);
    dense::multiply_strips<dense::kSparseVectors>(a.subspan(row, rows), b, c.slice(row, rows), 0);
  }
}

}  // namespace orthonet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace orthonet {
namespace {

HWY_EXPORT(multiply_sparse_floats);

}  // namespace

void multiply_sparse(std::span<const SparseRow> a, MatrixView<const float> b, MatrixView<float> c) {
  limit_simd_targets();
  HWY_DYNAMIC_DISPATCH(multiply_sparse_floats)(a, b, c);
}

}  // namespace orthonet
#endif
