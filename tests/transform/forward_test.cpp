// The forward pass, in every layout and on every instruction set, against the scalar oracle.
#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "kernels/trigonometry.hpp"
#include "support/oracle.hpp"
#include "support/simd_targets.hpp"
#include "transform/networks.hpp"
#include "transform/plan.hpp"

namespace orthonet::test {
namespace {

using std::numbers::pi;

template <class T>
void expect_forward_in(const Transform& transform, const Matrix<double>& rows, double ulps) {
  const Matrix<T> x(rows.view());
  const Matrix<double> expected = oracle(transform, Matrix<double>(x.view()));
  const Plan<T> plan(transform);
  // Left to itself, the plan may also pack rows.
  for (const std::optional<Layout> layout :
       {{Layout::along}, {Layout::across}, std::optional<Layout>()}) {
    Matrix<T> y(x.rows(), transform.num_outputs());
    plan.apply(transform, x, y, layout);
    EXPECT_LE(worst_row_error(y, expected), ulps * kEpsilon<T>)
        << sizeof(T) << " bytes, layout " << (layout ? static_cast<int>(*layout) : -1);
  }
  Matrix<T> columns(transform.num_outputs(), x.rows());
  plan.apply_to_columns(transform, x.transposed(), columns);
  EXPECT_LE(worst_row_error(columns.transposed(), expected), ulps * kEpsilon<T>) << "columns";
}

void expect_forward(const Transform& transform, const Matrix<double>& x, double ulps) {
  for_each_simd_target([&] {
    expect_forward_in<float>(transform, x, ulps);
    expect_forward_in<double>(transform, x, ulps);
  });
}

TEST(Forward, MatchesTheOracleOnRandomNetworks) {
  for (std::uint64_t seed = 0; seed < 240; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Transform transform =
        random_transform(random_wiring(random_size(random), random), kNeurons[seed % 4], random);
    expect_forward(transform, random.normal_matrix(random.below(40), transform.num_inputs()), 40);
  }
}

TEST(Forward, MatchesTheOracleOnTheCatalogue) {
  Random random(1);
  for (const std::string_view name : known_names()) {
    for (const std::size_t size : {2, 8, 32, 128, 256, 1024}) {
      SCOPED_TRACE(testing::Message() << name << size);
      const Transform transform = Transform::known(name, size);
      const Matrix<double> x = random.normal_matrix(size <= 32 ? 131 : 19, transform.num_inputs());
      expect_forward(transform, x, 6);
      expect_forward(transform.inverse(), x, 6);
    }
  }
}

TEST(Forward, TakesPortsInNearlyRegularOrders) {
  for (std::uint64_t seed = 0; seed < 120; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Transform transform =
        random_transform(with_nearly_regular_ports(random), Neuron::rotation, random);
    expect_forward(transform, random.normal_matrix(17, transform.num_inputs()), 10);
  }
}

TEST(Forward, StreamsBatchesBeyondTheCache) {
  Random random(8);
  for (const Transform& transform : {Transform::known("dct3", 8), Transform::random(1000, 1)}) {
    const std::size_t size = transform.num_inputs();
    const Matrix<double> x = random.normal_matrix(300'001 / size, size);
    EXPECT_LT(worst_row_error(transform(x), oracle(transform, x)), 1e-14);
  }
}

TEST(Forward, TakesAwkwardSizesAndBatches) {
  Random random(2);
  for (const std::size_t size : {1, 2, 3, 12, 1000, 13696}) {
    const Transform transform = Transform::random(size, size);
    for (const std::size_t rows : {0, 1, 17, 8193}) {
      if (size * rows > 300'000) continue;
      SCOPED_TRACE(testing::Message() << rows << " x " << size);
      const Matrix<double> x = random.normal_matrix(rows, size);
      const Matrix<double> expected = oracle(transform, x);
      EXPECT_LT(worst_row_error(transform(x), expected), 1e-14);
      EXPECT_LT(worst_row_error(transform(Matrix<float>(x.view())), expected), 2e-6);
    }
  }
}

// Each of these would overflow, underflow or divide by zero if every step took the one-FMA form.
TEST(Forward, SurvivesRightAnglesDepthAndExtremeInputs) {
  Random random(3);
  const Wiring wiring = Wiring::butterfly(64, 200);
  const std::vector<std::vector<double>> angle_sets{
      {0}, {pi / 2}, {pi}, {0, pi / 2, -pi / 2, pi, 1}, {pi / 4}, {1.57, 1.5707}, {1.2, -1.4}};
  for (const std::vector<double>& choices : angle_sets) {
    std::vector<double> angles(wiring.num_trainable());
    for (double& angle : angles) angle = choices[random.below(choices.size())];
    const Transform transform(wiring, Neuron::rotation, angles);
    Matrix<double> x = random.normal_matrix(3, 64);
    for (double& value : x.row(1)) value *= 1e25;
    for (double& value : x.row(2)) value *= 1e-25;
    expect_forward(transform, x, 50);
  }
}

TEST(Forward, TakesSingularBlocksAndExtremeGains) {
  Random random(4);
  const Wiring wiring = Wiring::butterfly(32);
  std::vector<double> weights = random_weights(wiring, Neuron::general, random);
  const std::vector<double> singular{0, 0, 0, 0, 1, 2, 2, 4, 0, 1, 0, 0, 0, 3, 0, 1};
  std::ranges::copy(singular, weights.begin() + 60);
  Gains gains{std::vector<double>(32, 1e-15), std::vector<double>(32, 1e15)};
  gains.inputs[5] = gains.outputs[7] = 0;
  expect_forward({wiring, Neuron::general, weights, gains}, random.normal_matrix(5, 32), 20);
}

TEST(Forward, KeepsANanInItsOwnRow) {
  Random random(5);
  const Transform transform = Transform::random(100, 1).truncated(90).transposed();
  for_each_simd_target([&] {
    const Plan<float> plan(transform);
    for (const Layout layout : kLayouts) {
      Matrix<float> x(random.normal_matrix(50, 90).view());
      Matrix<float> clean(50, 100);
      plan.apply(transform, x, clean, layout);
      x(3, 7) = NAN;
      Matrix<float> y(50, 100);
      plan.apply(transform, x, y, layout);
      EXPECT_TRUE(std::isnan(y(3, 0)));
      std::ranges::copy(clean.row(3), y.row(3).begin());
      EXPECT_EQ(y, clean);
    }
  });
}

TEST(Forward, KeepsANanOutOfRowsThatShareItsVector) {
  for (const std::size_t size : {2, 4, 8, 12, 64}) {
    for_each_simd_target([&] {
      Matrix<float> x(Random(size).normal_matrix(300, size).view());
      x(5, 1) = NAN;
      const Matrix<float> y = Transform::random(size, 1)(x);
      const auto is_nan = [](float value) { return std::isnan(value); };
      EXPECT_EQ(std::ranges::count_if(y.values(), is_nan), std::ranges::count_if(y.row(5), is_nan));
    });
  }
}

TEST(Forward, TakesStridedMisalignedAndOverlappingRows) {
  Random random(6);
  constexpr std::size_t kRows = 21;
  constexpr std::size_t kStride = 301;
  for (const Transform& transform :
       {Transform::random(256, 1), Transform::known("dct2", 256), Transform::known("dct3", 256),
        Transform::random(250, 1).truncated(100)}) {
    const Plan<double> plan(transform);
    for (const Layout layout : kLayouts) {
      for (const std::size_t shift : {0, 1, 150, 301, 7000}) {
        Matrix<double> memory = random.normal_matrix(1, 14000);
        const MatrixView<double> x(memory.data() + 1, kRows, transform.num_inputs(), kStride);
        const MatrixView<double> y(x.data() + shift, kRows, transform.num_outputs(), kStride);
        Matrix<double> expected = memory;
        const Matrix<double> rows = oracle(transform, x);
        for (std::size_t r = 0; r < kRows; ++r) {
          std::ranges::copy(rows.row(r), expected.data() + 1 + shift + r * kStride);
        }
        plan.apply(transform, x, y, layout);
        EXPECT_LT(worst_row_error(memory, expected), 1e-14) << shift;
      }
    }
  }
}

TEST(Trigonometry, MatchesTheStandardLibrary) {
  Random random(7);
  std::vector<double> angles(16, 0.0);
  for (const double range : {1e-9, 1.0, 10.0, 1e3, 9e5, 1e12}) {
    for (int i = 0; i < 999; ++i) angles.push_back(random.uniform(-range, range));
  }
  for (int eighths = -40; eighths <= 40; ++eighths) angles.push_back(eighths * pi / 4);
  for_each_simd_target([&] {
    std::vector<double> sines(angles.size());
    std::vector<double> cosines(angles.size());
    kernels::sine_and_cosine(angles, sines.data(), cosines.data());
    EXPECT_EQ(sines[0], 0);
    EXPECT_EQ(cosines[0], 1);
    for (std::size_t i = 0; i < angles.size(); ++i) {
      ASSERT_NEAR(sines[i], std::sin(angles[i]), 3e-16) << angles[i];
      ASSERT_NEAR(cosines[i], std::cos(angles[i]), 3e-16) << angles[i];
    }
  });
}

}  // namespace
}  // namespace orthonet::test
