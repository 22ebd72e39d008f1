#pragma once

#include <cstddef>
#include <vector>

#include "orthonet/matrix.hpp"
#include "orthonet/orthogonality.hpp"

namespace orthonet {

/// The measure of a batch and its gradient, in memory that is allocated once.
///
/// With Z the centred batch, each column scaled to length 1 for the correlation form, the measure
/// is D / F, where D = sum (Z'Z)_ii^2 and F = |Z'Z|^2 = |ZZ'|^2. The gradient of F is 4 Z Z' Z,
/// which is bracketed whichever way is cheaper.
template <Real T>
class BatchMeasure {
 public:
  BatchMeasure(std::size_t max_rows, std::size_t cols);

  double evaluate(MatrixView<const T> features, MeasureForm form);
  /// Writes `factor` times the gradient at the last batch evaluated.
  void gradient(double factor, MatrixView<T> result);

  /// Of the last batch evaluated.
  std::size_t dead() const;
  /// Of the last batch evaluated in the covariance form.
  double effective_rank() const;

 private:
  void centre(MatrixView<const T> features);
  MatrixView<T> centred() { return centred_.view().slice(0, rows_); }
  MatrixView<T> gram();

  Matrix<T> centred_;
  Matrix<T> gram_;
  std::vector<T> scales_;   // What each centred column was multiplied by.
  std::vector<T> lengths_;  // The squared length of each, after that.
  std::vector<T> pull_;     // Each column's multiple of itself in the gradient.
  std::size_t rows_ = 0;
  MeasureForm form_ = MeasureForm::covariance;
  double diagonal_ = 0;
  double total_ = 0;
};

extern template class BatchMeasure<float>;
extern template class BatchMeasure<double>;

}  // namespace orthonet
