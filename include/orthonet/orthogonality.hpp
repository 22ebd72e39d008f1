#pragma once

#include <cstddef>

#include "orthonet/matrix.hpp"

namespace orthonet {

/// How nearly orthogonal some features are, from their covariance K. If every feature is dead, the
/// three ratios are 0/0 and are defined as 0, so that collapse is never rewarded.
struct Orthogonality {
  /// Münzel's measure, sum K_ii^2 / sum K_ij^2. It is 1 for orthogonal features, but also tends to
  /// 1 when one variance dwarfs the rest.
  double covariance = 0;
  /// The same ratio on the correlations of the live features, which no scaling changes.
  double correlation = 0;
  /// (sum of eigenvalues)^2 / sum of squared eigenvalues: how many directions share the variance.
  double effective_rank = 0;
  /// The number of constant features.
  std::size_t dead = 0;
};

/// Of the columns of `features`, in O(n k min(n, k)) for n rows and k columns. Throws
/// std::invalid_argument for a number that is not finite.
Orthogonality orthogonality(MatrixView<const float> features);
Orthogonality orthogonality(MatrixView<const double> features);
Orthogonality orthogonality_of_covariance(MatrixView<const double> covariance);

/// Which of the two ratios is meant.
enum class MeasureForm { covariance, correlation };

/// Returns the measure of `features` and writes its exact gradient by them, in their precision.
double orthogonality_gradient(MatrixView<const float> features, MatrixView<float> gradient,
                              MeasureForm form = MeasureForm::covariance);
double orthogonality_gradient(MatrixView<const double> features, MatrixView<double> gradient,
                              MeasureForm form = MeasureForm::covariance);

}  // namespace orthonet
