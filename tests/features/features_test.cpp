#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "core/linear_algebra.hpp"
#include "core/random.hpp"
#include "kernels/product.hpp"
#include "orthonet/moments.hpp"
#include "orthonet/orthogonality.hpp"
#include "support/simd_targets.hpp"

namespace orthonet {
namespace {

template <class A, class B>
double largest_gap(const Matrix<A>& a, const Matrix<B>& b) {
  EXPECT_EQ(a.rows(), b.rows());
  EXPECT_EQ(a.cols(), b.cols());
  double gap = 0;
  for (std::size_t i = 0; i < a.values().size(); ++i) {
    const double here = std::abs(a.values()[i] - b.values()[i]);
    if (std::isnan(here)) return here;
    gap = std::max(gap, here);
  }
  return gap;
}

Matrix<double> plain_product(const Matrix<double>& a, const Matrix<double>& b) {
  Matrix<double> c(a.rows(), b.cols());
  for (std::size_t i = 0; i < a.rows(); ++i) {
    for (std::size_t k = 0; k < a.cols(); ++k) {
      for (std::size_t j = 0; j < b.cols(); ++j) c(i, j) += a(i, k) * b(k, j);
    }
  }
  return c;
}

Matrix<double> centred(Matrix<double> x) {
  for (std::size_t c = 0; c < x.cols(); ++c) {
    double sum = 0;
    for (std::size_t r = 0; r < x.rows(); ++r) sum += x(r, c);
    for (std::size_t r = 0; r < x.rows(); ++r) x(r, c) -= sum / static_cast<double>(x.rows());
  }
  return x;
}

Matrix<double> plain_scatter(const Matrix<double>& x) {
  return plain_product(centred(x).transposed(), centred(x));
}

template <class T>
void check_product(const Matrix<double>& a, const Matrix<double>& b, const Matrix<double>& expected,
                   double tolerance) {
  const Matrix<T> left(a.view()), right(b.view());
  const Matrix<T> left_flipped = left.transposed(), right_flipped = right.transposed();
  EXPECT_LT(largest_gap(product(left, right), expected), tolerance);
  EXPECT_EQ(product(transposed(left_flipped), right), product(left, right));
  EXPECT_EQ(product(left, transposed(right_flipped)), product(left, right));
}

TEST(Product, EqualsThePlainLoopsAtAwkwardSizes) {
  Random random(1);
  for (const auto [rows, inner, cols] : {std::array<std::size_t, 3>{1, 1, 1},
                                         {0, 3, 2},
                                         {3, 0, 2},
                                         {1, 70, 64},
                                         {5, 17, 33},
                                         {13, 513, 67},
                                         {401, 9, 300}}) {
    const Matrix<double> a = random.normal_matrix(rows, inner);
    const Matrix<double> b = random.normal_matrix(inner, cols);
    const Matrix<double> expected = plain_product(a, b);
    test::for_each_simd_target([&] {
      check_product<float>(a, b, expected, 2e-4);
      check_product<double>(a, b, expected, 1e-12);
    });
  }
}

TEST(Product, IsTheSameOnAnyThreadsAndForOneRow) {
  Random random(2);
  const Matrix<float> a(random.normal_matrix(130, 300).view());
  const Matrix<float> b(random.normal_matrix(300, 90).view());
  const Matrix<float> expected = product(a, b);
  for (const std::size_t count : {1, 3, 7}) {
    const test::ScopedThreads threads(count);
    EXPECT_EQ(product(a, b), expected);
  }
  EXPECT_EQ(product(a.view().slice(77, 1), b), Matrix<float>(expected.view().slice(77, 1)));
}

double plain_activation(Activation activation, double x) {
  switch (activation) {
    case Activation::relu:
      return std::max(x, 0.0);
    case Activation::elu:
      return x > 0 ? x : std::expm1(x);
    case Activation::tanh:
      return std::tanh(x);
    case Activation::logistic:
      return 1 / (1 + std::exp(-x));
    default:
      return x;
  }
}

TEST(Product, FusesBiasActivationAndSlope) {
  Random random(3);
  const Matrix<double> a = random.normal_matrix(9, 5), b = random.normal_matrix(5, 21);
  const std::vector<double> bias = random.uniform_vector(21, -1, 1);
  for (const Activation activation : {Activation::identity, Activation::relu, Activation::elu,
                                      Activation::tanh, Activation::logistic}) {
    Matrix<double> outputs = plain_product(a, b), sloped = outputs;
    for (std::size_t i = 0; i < outputs.values().size(); ++i) {
      const double x = outputs.values()[i] + bias[i % 21];
      outputs.values()[i] = plain_activation(activation, x);
      sloped.values()[i] *=
          (plain_activation(activation, x + 1e-6) - plain_activation(activation, x - 1e-6)) / 2e-6;
    }
    test::for_each_simd_target([&] {
      Matrix<double> c(9, 21);
      multiply(a, b, c, {.bias = bias.data(), .activation = activation});
      EXPECT_LT(largest_gap(c, outputs), 1e-12);
      multiply(a, b, c, {.activation = activation, .slope_at = outputs});
      EXPECT_LT(largest_gap(c, sloped), 1e-7);
    });
  }
}

TEST(SymmetricEigen, DiagonalisesWithFallingValues) {
  const Matrix<double> matrix = plain_scatter(Random(4).normal_matrix(30, 12));
  const SymmetricEigen eigen = symmetric_eigen(matrix);
  Matrix<double> diagonal(12, 12);
  for (std::size_t i = 0; i < 12; ++i) diagonal(i, i) = eigen.values[i];
  const Matrix<double> rebuilt =
      plain_product(eigen.vectors.transposed(), plain_product(diagonal, eigen.vectors));
  EXPECT_LT(largest_gap(rebuilt, matrix), 1e-11);
  EXPECT_TRUE(std::ranges::is_sorted(eigen.values, std::greater()));
}

TEST(Moments, AgreeWithTwoPassesWhateverTheBlocksAndOffset) {
  const Matrix<double> x = Random(5).normal_matrix(700, 140);
  const Matrix<double> expected = plain_scatter(x);
  Matrix<double> far = x;
  for (double& value : far.values()) value += 1e8;

  Moments whole(140), head(140), tail(140);
  whole.update(x);
  EXPECT_LT(largest_gap(whole.scatter(), expected), 1e-10);
  head.update(far.view().slice(0, 1));
  head.update(far.view().slice(1, 299));
  tail.update(far.view().slice(300, 400));
  head.merge(tail);
  EXPECT_EQ(head.count(), 700);
  EXPECT_NEAR(head.mean()[3] - 1e8, whole.mean()[3], 1e-7);
  EXPECT_LT(largest_gap(head.covariance(), whole.covariance()), 1e-7);
  EXPECT_EQ(Moments(head.count(), head.mean(), head.scatter()), head);
}

TEST(Moments, CountAWeightAsRepeatsAndKeepConstantsExact) {
  Moments weighted(2);
  weighted.update(Matrix<double>{{9, 7}, {1, 0.1}, {4, 0.1}}, std::vector<double>{0, 2, 1});
  EXPECT_DOUBLE_EQ(weighted.mean()[0], 2);
  EXPECT_DOUBLE_EQ(weighted.covariance()(0, 0), 2);
  EXPECT_EQ(weighted.covariance()(1, 1), 0);
}

TEST(Moments, RefuseBadRowsAndKeepTheirState) {
  Moments moments(2);
  moments.update(Matrix<float>{{1, 2}, {3, 5}});
  const Moments before = moments;
  const float nan = std::numeric_limits<float>::quiet_NaN();
  EXPECT_THROW(moments.update(Matrix<float>{{1, 2}, {nan, 0}}), std::invalid_argument);
  EXPECT_THROW(moments.update(Matrix<float>{{1}}), std::invalid_argument);
  EXPECT_THROW(moments.update(Matrix<float>{{1, 2}}, std::vector{-1.0}), std::invalid_argument);
  EXPECT_EQ(moments, before);
}

TEST(Orthogonality, HasTheValuesWorkedByHand) {
  const Orthogonality found =
      orthogonality_of_covariance(Matrix<double>{{4, 1, 0}, {1, 1, 0}, {0, 0, 0}});
  EXPECT_DOUBLE_EQ(found.covariance, 17.0 / 19);
  EXPECT_DOUBLE_EQ(found.correlation, 2 / 2.5);
  EXPECT_DOUBLE_EQ(found.effective_rank, 25.0 / 19);
  EXPECT_EQ(found.dead, 1);
}

TEST(Orthogonality, IsTheSameByEitherFormAndHasTheExactGradient) {
  Random random(6);
  for (const std::size_t rows : {4, 20}) {
    Matrix<double> x = random.uniform_matrix(rows, 7, 0, 3);
    const Orthogonality expected = orthogonality_of_covariance(plain_scatter(x));
    EXPECT_NEAR(orthogonality(x).effective_rank, expected.effective_rank, 1e-12);
    for (const MeasureForm form : {MeasureForm::covariance, MeasureForm::correlation}) {
      const auto field = form == MeasureForm::covariance ? &Orthogonality::covariance
                                                         : &Orthogonality::correlation;
      Matrix<double> gradient(rows, 7);
      EXPECT_NEAR(orthogonality_gradient(x, gradient, form), expected.*field, 1e-12);
      for (std::size_t i = 0; i < x.values().size(); ++i) {
        Matrix<double> up = x, down = x;
        up.values()[i] += 1e-6;
        down.values()[i] -= 1e-6;
        EXPECT_NEAR(gradient.values()[i],
                    (orthogonality(up).*field - orthogonality(down).*field) / 2e-6, 1e-8);
      }
    }
  }
}

TEST(Orthogonality, IsZeroWithAZeroGradientForConstantFeatures) {
  for (const Matrix<float>& x : {Matrix<float>(5, 3), Matrix<float>{{1, 2, 3}},
                                 Matrix<float>{{0.1F, 7}, {0.1F, 7}, {0.1F, 7}}}) {
    EXPECT_EQ(orthogonality(x).dead, x.cols());
    for (const MeasureForm form : {MeasureForm::covariance, MeasureForm::correlation}) {
      Matrix<float> gradient = x;
      EXPECT_EQ(orthogonality_gradient(x, gradient, form), 0);
      EXPECT_EQ(gradient, Matrix<float>(x.rows(), x.cols()));
    }
  }
}

}  // namespace
}  // namespace orthonet
