#include "orthonet/head.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cmath>

#include "core/random.hpp"
#include "features/calibration.hpp"

namespace orthonet {
namespace {

// In every test a row holds the features and then one target.
Moments moments_of(MatrixView<const double> rows) {
  Moments moments(rows.cols());
  moments.update(rows);
  return moments;
}

double predicted(const LinearHead& head, std::span<const double> row) {
  double sum = head.intercept[0];
  for (std::size_t f = 0; f < head.weights.rows(); ++f) sum += row[f] * head.weights(f, 0);
  return sum;
}

// Gradient descent from zero never leaves the span of the rows, so it ends at the least norm.
std::vector<double> least_norm_by_descent(const Matrix<double>& rows) {
  const Matrix<double> covariance = moments_of(rows).covariance();
  const std::size_t size = rows.cols() - 1;
  std::vector<double> weights(size);
  for (int step = 0; step < 20000; ++step) {
    const std::vector<double> old = weights;
    for (std::size_t i = 0; i < size; ++i) {
      double slope = -covariance(i, size);
      for (std::size_t j = 0; j < size; ++j) slope += covariance(i, j) * old[j];
      weights[i] -= 0.05 * slope;
    }
  }
  return weights;
}

TEST(Head, IsTheLeastNormSolutionForDuplicateDeadOrTooManyFeatures) {
  Random random(1);
  for (const std::size_t count : {40, 5}) {
    Matrix<double> rows = random.normal_matrix(count, 10);
    for (std::size_t r = 0; r < count; ++r) {
      rows(r, 1) = rows(r, 0);
      rows(r, 2) = 3;
    }
    const Projection projection(moments_of(rows), 9);
    EXPECT_EQ(projection.basis().variances.size(), count == 5 ? 4 : 7);
    const LinearHead head = projection.head(0);
    const std::vector<double> expected = least_norm_by_descent(rows);
    for (std::size_t f = 0; f < 9; ++f) EXPECT_NEAR(head.weights(f, 0), expected[f], 1e-9);
    double residual = 0;
    for (std::size_t r = 0; r < count; ++r) residual += predicted(head, rows.row(r)) - rows(r, 9);
    EXPECT_NEAR(residual, 0, 1e-9);
  }
}

TEST(Head, LeavesARowOutAsASecondSolveWould) {
  const Matrix<double> rows = Random(2).normal_matrix(12, 5);
  const auto fits = Projection(moments_of(rows), 4)
                        .leave_one_out(rows.view().slice(0, 1), std::array{1.0}, std::array{0.0});
  const LinearHead without = Projection(moments_of(rows.view().slice(1, 11)), 4).head(0);
  EXPECT_NEAR(fits[0](0, 0), predicted(without, rows.row(0)), 1e-10);
}

TEST(Head, ChoosesALargeRidgeForNoiseAndASmallOneForAnExactFit) {
  Matrix<double> rows = Random(3).normal_matrix(200, 41);
  EXPECT_GE(Projection(moments_of(rows), 40).best_ridge(), 1);
  for (std::size_t r = 0; r < 200; ++r) rows(r, 40) = rows(r, 0) - rows(r, 7);
  EXPECT_LE(Projection(moments_of(rows), 40).best_ridge(), 1e-4);
}

TEST(Head, MayGoFeatureByFeatureOnlyIfTheyAreOrthogonal) {
  const Matrix<double> orthogonal{{1, 1, 6}, {1, -1, 0}, {-1, 1, 2}, {-1, -1, -4}};
  const LinearHead head = featurewise_head(moments_of(orthogonal), 2);
  EXPECT_NEAR(head.weights(0, 0), 2, 1e-12);
  EXPECT_NEAR(head.weights(1, 0), 3, 1e-12);
  EXPECT_NEAR(head.intercept[0], 1, 1e-12);
  const Matrix<double> twins{{1, 1, 1}, {-1, -1, -1}};
  EXPECT_NEAR(predicted(featurewise_head(moments_of(twins), 2), twins.row(0)), 2, 1e-12);
  EXPECT_NEAR(predicted(Projection(moments_of(twins), 2).head(0), twins.row(0)), 1, 1e-12);
}

TEST(Calibration, RecoversTheTemperatureOfLogits) {
  Random random(4);
  Matrix<double> scores(8000, 2);
  std::vector<std::uint32_t> labels(scores.rows());
  for (std::size_t r = 0; r < scores.rows(); ++r) {
    scores(r, 1) = random.normal();
    labels[r] = random.uniform() < 1 / (1 + std::exp(-3 * scores(r, 1)));
  }
  std::array row{0.0, 0.5};
  calibrate(scores, labels, std::vector(scores.rows(), 1.0)).apply(row);
  EXPECT_NEAR(row[1], 1 / (1 + std::exp(-1.5)), 0.02);
}

}  // namespace
}  // namespace orthonet
