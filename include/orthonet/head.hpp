#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "orthonet/matrix.hpp"
#include "orthonet/moments.hpp"

namespace orthonet {

/// Makes features exactly orthogonal: (features - mean) directions' has a diagonal covariance.
struct FeatureBasis {
  std::vector<double> mean;
  std::vector<double> variances;  ///< Largest first; null directions are dropped.
  Matrix<double> directions;      ///< A row for each variance.
};

/// targets = features weights + intercept.
struct LinearHead {
  Matrix<double> weights;
  std::vector<double> intercept;
};

/// The targets' projection onto the span of the features. Once the features are orthogonal, it is
/// the sum of the projections onto each, and trying another ridge costs next to nothing.
class Projection {
 public:
  /// `moments` are of rows that hold `num_features` features and then the targets.
  Projection(const Moments& moments, std::size_t num_features);

  const FeatureBasis& basis() const { return basis_; }

  /// The least-squares head, with `ridge` times the features' mean variance added to each variance.
  /// At 0 it is the solution of least norm.
  LinearHead head(double ridge) const;
  /// The ridge that generalised cross-validation prefers, counting each unit of weight as a row.
  double best_ridge() const;

  /// For each ridge, what the head would predict for each of some rows that were among the moments,
  /// had that row been left out. `rows` hold features and targets, and `weights` one number a row.
  std::vector<Matrix<double>> leave_one_out(MatrixView<const double> rows,
                                            std::span<const double> weights,
                                            std::span<const double> ridges) const;

 private:
  Matrix<double> coefficients(double ridge) const;

  FeatureBasis basis_;
  Matrix<double> covariances_;  // Of each orthogonal feature with each target.
  std::vector<double> target_mean_;
  double target_variance_ = 0;
  double mean_variance_ = 0;
  double count_ = 0;
};

/// The ridges worth trying, smallest first.
std::vector<double> ridge_candidates();

/// The sum of the projections onto the features as they are, which is Münzel's proposal. It is the
/// least-squares head only if they are orthogonal already.
LinearHead featurewise_head(const Moments& moments, std::size_t num_features);

}  // namespace orthonet
