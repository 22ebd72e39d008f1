#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "orthonet/matrix.hpp"

namespace orthonet {

/// The count, mean and covariance of rows that arrive in blocks, in double precision. Each block is
/// centred before it is squared, so an offset costs no accuracy and a constant column has a
/// variance of exactly zero. Bad arguments throw std::invalid_argument and change nothing.
class Moments {
 public:
  /// No rows yet, of `size` columns.
  explicit Moments(std::size_t size = 0);
  /// Restores what `count()`, `mean()` and `scatter()` gave.
  Moments(double count, std::vector<double> mean, Matrix<double> scatter);

  /// Adds finite rows. A weight of 2 counts a row twice; no weights stand for ones.
  void update(MatrixView<const float> rows, std::span<const double> weights = {});
  void update(MatrixView<const double> rows, std::span<const double> weights = {});
  /// Adds the rows that `other` has seen.
  void merge(const Moments& other);

  std::size_t size() const { return mean_.size(); }
  /// The number of rows, or the sum of their weights.
  double count() const { return count_; }
  const std::vector<double>& mean() const { return mean_; }
  /// The weighted sum of (row - mean)' (row - mean).
  const Matrix<double>& scatter() const { return scatter_; }
  /// The scatter over the count, not over one less; zeros before the first row.
  Matrix<double> covariance() const;

  bool operator==(const Moments&) const = default;

 private:
  template <class T>
  void add_rows(MatrixView<const T> rows, std::span<const double> weights);
  void absorb_mean(double count, std::span<double> mean);

  double count_ = 0;
  std::vector<double> mean_;
  Matrix<double> scatter_;
};

}  // namespace orthonet
