#include "orthonet/head.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/checks.hpp"
#include "core/linear_algebra.hpp"
#include "kernels/product.hpp"

namespace orthonet {
namespace {

// Rounding to float32 leaves about 1e-14 of the largest variance in a direction that is truly null.
constexpr double kNullVariance = 1e-11;

void require_features(const Moments& moments, std::size_t num_features) {
  if (num_features > moments.size()) {
    fail("the moments have {} columns, fewer than the {} features", moments.size(), num_features);
  }
  if (moments.count() == 0) fail("a head cannot be solved on no rows");
}

LinearHead with_intercept(Matrix<double> weights, std::span<const double> feature_mean,
                          std::span<const double> target_mean) {
  std::vector<double> intercept(target_mean.begin(), target_mean.end());
  for (std::size_t f = 0; f < weights.rows(); ++f) {
    for (std::size_t t = 0; t < weights.cols(); ++t)
      intercept[t] -= feature_mean[f] * weights(f, t);
  }
  return {std::move(weights), std::move(intercept)};
}

}  // namespace

Projection::Projection(const Moments& moments, std::size_t num_features) : count_(moments.count()) {
  require_features(moments, num_features);
  const std::size_t size = moments.size();
  const Matrix<double> covariance = moments.covariance();
  const std::span mean(moments.mean());
  basis_.mean.assign(mean.begin(), mean.first(num_features).end());
  target_mean_.assign(mean.subspan(num_features).begin(), mean.end());
  for (std::size_t i = 0; i < size; ++i) {
    (i < num_features ? mean_variance_ : target_variance_) += covariance(i, i);
  }
  mean_variance_ /= static_cast<double>(std::max<std::size_t>(num_features, 1));

  const SymmetricEigen eigen =
      symmetric_eigen({covariance.data(), num_features, num_features, size});
  for (const double value : eigen.values) {
    if (value > 0 && value > kNullVariance * eigen.values[0]) basis_.variances.push_back(value);
  }
  basis_.directions = Matrix<double>(eigen.vectors.view().slice(0, basis_.variances.size()));
  const MatrixView<const double> cross(covariance.data() + num_features, num_features,
                                       size - num_features, size);
  covariances_ = product(basis_.directions, cross);
}

Matrix<double> Projection::coefficients(double ridge) const {
  if (!(ridge >= 0) || std::isinf(ridge)) fail("the ridge is {}; it must be 0 or more", ridge);
  Matrix<double> result = covariances_;
  for (std::size_t f = 0; f < result.rows(); ++f) {
    for (double& x : result.row(f)) x /= basis_.variances[f] + ridge * mean_variance_;
  }
  return result;
}

LinearHead Projection::head(double ridge) const {
  return with_intercept(product(transposed(basis_.directions), coefficients(ridge)), basis_.mean,
                        target_mean_);
}

double Projection::best_ridge() const {
  const std::vector<double> ridges = ridge_candidates();
  double best = ridges.back();
  double lowest = std::numeric_limits<double>::infinity();
  for (const double ridge : ridges) {
    double residual = target_variance_;
    double freedom = 1;
    for (std::size_t f = 0; f < covariances_.rows(); ++f) {
      const double variance = basis_.variances[f];
      const double kept = variance / (variance + ridge * mean_variance_);
      for (const double c : covariances_.row(f)) residual -= kept * (2 - kept) * c * c / variance;
      freedom += kept;
    }
    // Near interpolation the criterion is 0/0, and says nothing.
    if (freedom > 0.9 * count_) continue;
    const double score = residual / std::pow(1 - freedom / count_, 2);
    if (score < lowest) best = ridge;
    lowest = std::min(lowest, score);
  }
  return best;
}

// A row with leverage h, target y and fit f would have been predicted as (f - h y) / (1 - h).
std::vector<Matrix<double>> Projection::leave_one_out(MatrixView<const double> rows,
                                                      std::span<const double> weights,
                                                      std::span<const double> ridges) const {
  const std::size_t num_features = basis_.mean.size();
  if (rows.cols() != num_features + target_mean_.size() || weights.size() != rows.rows()) {
    fail("leave_one_out: {}x{} rows with {} weights do not fit the moments", rows.rows(),
         rows.cols(), weights.size());
  }
  Matrix<double> centred(rows.rows(), num_features);
  for (std::size_t r = 0; r < rows.rows(); ++r) {
    for (std::size_t f = 0; f < num_features; ++f) centred(r, f) = rows(r, f) - basis_.mean[f];
  }
  Matrix<double> rotated = product(centred, transposed(basis_.directions));
  std::vector<Matrix<double>> fits;
  Matrix<double> inverses(rotated.cols(), ridges.size());
  for (std::size_t i = 0; i < ridges.size(); ++i) {
    fits.push_back(product(rotated, coefficients(ridges[i])));
    for (std::size_t f = 0; f < rotated.cols(); ++f) {
      inverses(f, i) = 1 / (basis_.variances[f] + ridges[i] * mean_variance_);
    }
  }
  for (double& x : rotated.values()) x *= x;
  const Matrix<double> distances = product(rotated, inverses);

  for (std::size_t i = 0; i < ridges.size(); ++i) {
    for (std::size_t r = 0; r < rows.rows(); ++r) {
      const double leverage = std::min(weights[r] * (1 + distances(r, i)) / count_, 1 - 1e-9);
      for (std::size_t t = 0; t < target_mean_.size(); ++t) {
        double& fit = fits[i](r, t);
        fit = (fit + target_mean_[t] - leverage * rows(r, num_features + t)) / (1 - leverage);
      }
    }
  }
  return fits;
}

std::vector<double> ridge_candidates() {
  std::vector<double> ridges;
  for (int half_decade = -10; half_decade <= 4; ++half_decade) {
    ridges.push_back(std::pow(10.0, half_decade / 2.0));
  }
  return ridges;
}

LinearHead featurewise_head(const Moments& moments, std::size_t num_features) {
  require_features(moments, num_features);
  const Matrix<double>& scatter = moments.scatter();
  Matrix<double> weights(num_features, moments.size() - num_features);
  for (std::size_t f = 0; f < num_features; ++f) {
    if (scatter(f, f) <= 0) continue;
    for (std::size_t t = 0; t < weights.cols(); ++t) {
      weights(f, t) = scatter(f, num_features + t) / scatter(f, f);
    }
  }
  const std::span mean(moments.mean());
  return with_intercept(std::move(weights), mean, mean.subspan(num_features));
}

}  // namespace orthonet
