#include "orthonet/moments.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/arithmetic.hpp"
#include "core/checks.hpp"
#include "features/row_weights.hpp"
#include "kernels/product.hpp"
#include "kernels/thread_pool.hpp"

namespace orthonet {
namespace {

// With the row that moves the mean, a block is one pass of the product kernel.
constexpr std::size_t kBlockRows = 255;
constexpr std::size_t kTaskColumns = 128;

// Writes each row's distance from the block's mean, times the root of its weight, and the mean.
// Distances are taken from the heaviest row first, which is exact for a constant column.
template <class T>
void centre(MatrixView<const T> rows, std::span<const double> weights, double count,
            MatrixView<double> centred, std::span<double> mean) {
  const T* origin = rows.row(std::ranges::max_element(weights) - weights.begin()).data();
  parallel_for(divide_up(rows.cols(), kTaskColumns), [&](std::size_t task) {
    const std::size_t first = task * kTaskColumns;
    const std::size_t width = std::min(kTaskColumns, rows.cols() - first);
    double shift[kTaskColumns] = {};
    for (std::size_t r = 0; r < rows.rows(); ++r) {
      const double share = weights[r] / count;
      const T* source = &rows(r, first);
      double* target = &centred(r, first);
      for (std::size_t c = 0; c < width; ++c) {
        target[c] = static_cast<double>(source[c]) - origin[first + c];
        shift[c] += share * target[c];
      }
    }
    for (std::size_t r = 0; r < rows.rows(); ++r) {
      const double root = std::sqrt(weights[r]);
      double* target = &centred(r, first);
      for (std::size_t c = 0; c < width; ++c) target[c] = root * (target[c] - shift[c]);
    }
    for (std::size_t c = 0; c < width; ++c) mean[first + c] = origin[first + c] + shift[c];
  });
}

}  // namespace

Moments::Moments(std::size_t size) : mean_(size), scatter_(size, size) {}

Moments::Moments(double count, std::vector<double> mean, Matrix<double> scatter)
    : count_(count), mean_(std::move(mean)), scatter_(std::move(scatter)) {
  if (!std::isfinite(count) || count < 0) fail("Moments: the count is {}", count);
  if (scatter_.rows() != size() || scatter_.cols() != size()) {
    fail("Moments: the mean has {} numbers, but the scatter is {}x{}", size(), scatter_.rows(),
         scatter_.cols());
  }
  require_finite(MatrixView<const double>(mean_.data(), 1, size()), "the mean");
  require_finite(scatter_, "the scatter");
}

void Moments::update(MatrixView<const float> rows, std::span<const double> weights) {
  add_rows(rows, weights);
}

void Moments::update(MatrixView<const double> rows, std::span<const double> weights) {
  add_rows(rows, weights);
}

template <class T>
void Moments::add_rows(MatrixView<const T> rows, std::span<const double> weights) {
  if (rows.cols() != size()) fail("Moments: the rows have {} columns, not {}", rows.cols(), size());
  require_weights(weights, rows.rows());
  require_finite(rows, "the data");

  const std::size_t capacity = std::min(kBlockRows, rows.rows());
  const std::vector<double> ones(capacity, 1.0);
  // An odd number of cache lines to a row spreads a column over all the cache's sets.
  Matrix<double> storage(capacity + 1, round_up(size(), 16) + 8);
  for (std::size_t first = 0; first < rows.rows(); first += capacity) {
    const std::size_t height = std::min(capacity, rows.rows() - first);
    const auto shares =
        weights.empty() ? std::span(ones).first(height) : weights.subspan(first, height);
    double count = 0;
    for (const double share : shares) count += share;
    if (count == 0) continue;
    const MatrixView<double> block(storage.data(), height + 1, size(), storage.cols());
    centre(rows.slice(first, height), shares, count, block, block.row(height));
    absorb_mean(count, block.row(height));
    multiply(transposed(block), block, scatter_, {.accumulate = true, .upper_only = true});
  }
  mirror_upper(scatter_.view());
}

// Chan, Golub and LeVeque's update. Leaves in `mean` the row whose square the scatter gains because
// the two means differ.
void Moments::absorb_mean(double count, std::span<double> mean) {
  const double share = count / (count_ + count);
  const double root = std::sqrt(count_ * share);
  for (std::size_t c = 0; c < size(); ++c) {
    const double gap = mean[c] - mean_[c];
    mean_[c] += share * gap;
    mean[c] = root * gap;
  }
  count_ += count;
}

void Moments::merge(const Moments& other) {
  if (other.size() != size()) {
    fail("Moments: cannot merge {} columns with {}", size(), other.size());
  }
  if (other.count_ == 0) return;
  std::vector<double> gap = other.mean_;
  absorb_mean(other.count_, gap);
  for (std::size_t r = 0; r < size(); ++r) {
    for (std::size_t c = 0; c < size(); ++c) {
      scatter_(r, c) += other.scatter_(r, c) + gap[r] * gap[c];
    }
  }
}

Matrix<double> Moments::covariance() const {
  Matrix<double> result = scatter_;
  if (count_ > 0) {
    for (double& x : result.values()) x /= count_;
  }
  return result;
}

}  // namespace orthonet
