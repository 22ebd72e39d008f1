// The kernels, in every layout and on every instruction set, against the scalar oracle.
#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <numbers>
#include <thread>

#include "kernels/trigonometry.hpp"
#include "orthonet/training_plan.hpp"
#include "support/oracle.hpp"
#include "support/simd_targets.hpp"
#include "transform/differentiator.hpp"
#include "transform/plan.hpp"

namespace orthonet::test {
namespace {

using kernels::Layout;
using std::numbers::pi;

constexpr std::array kLayouts{Layout::along, Layout::across};

template <class T>
constexpr double kEpsilon = std::numeric_limits<T>::epsilon();

std::size_t random_size(Random& random) {
  return random.below(2) == 0 ? 1 + random.below(70) : std::size_t{8} << random.below(7);
}

template <class T>
void expect_forward_in(const Transform& transform, const Matrix<double>& rows, double ulps) {
  const Matrix<T> x(rows.view());
  const Matrix<double> expected = oracle(transform, Matrix<double>(x.view()));
  const Plan<T> plan(transform);
  for (const Layout layout : kLayouts) {
    Matrix<T> y(x.rows(), transform.num_outputs());
    plan.apply(transform, x, y, layout);
    EXPECT_LE(worst_row_error(y, expected), ulps * kEpsilon<T>)
        << sizeof(T) << " bytes, layout " << static_cast<int>(layout);
  }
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
    for (const std::size_t size : {2, 32, 1024}) {
      SCOPED_TRACE(testing::Message() << name << size);
      const Transform transform = Transform::known(name, size);
      expect_forward(transform, random.normal_matrix(19, transform.num_inputs()), 6);
    }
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

double dot(std::span<const double> a, std::span<const double> b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += a[i] * b[i];
  return sum;
}

// The loss is <outputs, y_gradient>. Its gradients come from the oracle alone.
struct GradientCase {
  Wiring wiring;
  Neuron neuron;
  std::vector<double> weights;
  Matrix<double> x;
  Matrix<double> y_gradient;

  // By central differences.
  double weight_gradient(std::size_t index) const {
    constexpr double kStep = 1e-5;
    std::vector<double> moved = weights;
    const auto loss_at = [&](double step) {
      moved[index] = weights[index] + step;
      return dot(oracle(wiring, neuron, moved, {}, x).values(), y_gradient.values());
    };
    return (loss_at(kStep) - loss_at(-kStep)) / (2 * kStep);
  }

  // The network is linear in its inputs, so a difference of any size is exact.
  Matrix<double> x_gradient() const {
    return times_transpose(y_gradient,
                           oracle(wiring, neuron, weights, {}, Matrix<double>::identity(x.cols())));
  }
};

template <class T>
void expect_gradients_in(const GradientCase& test, const std::vector<std::size_t>& indices,
                         const Matrix<double>& by_weights, const Matrix<double>& by_inputs) {
  Differentiator<T> network(test.wiring, test.neuron);
  network.set_weights(test.weights);
  for (const Layout layout : kLayouts) {
    SCOPED_TRACE(testing::Message() << sizeof(T) << " bytes, layout " << static_cast<int>(layout));
    Matrix<T> x_gradient(test.x.rows(), test.x.cols());
    std::vector<double> gradient(test.weights.size());
    network.backward({Matrix<T>(test.x.view()), Matrix<T>(test.y_gradient.view()), x_gradient},
                     gradient, layout);
    Matrix<double> sampled(1, indices.size());
    for (std::size_t i = 0; i < indices.size(); ++i) sampled(0, i) = gradient[indices[i]];
    EXPECT_LT(worst_row_error(sampled, by_weights), sizeof(T) == 4 ? 1e-5 : 1e-7);
    EXPECT_LT(worst_row_error(x_gradient, by_inputs), 40 * kEpsilon<T>);
  }
}

void expect_gradients(const Wiring& wiring, Neuron neuron, const std::vector<double>& weights,
                      std::size_t rows, Random& random) {
  const GradientCase test{wiring, neuron, weights, random.normal_matrix(rows, wiring.inputs.size()),
                          random.normal_matrix(rows, wiring.outputs.size())};
  std::vector<std::size_t> indices = random.permutation(weights.size());
  indices.resize(std::min<std::size_t>(indices.size(), 40));
  Matrix<double> by_weights(1, indices.size());
  for (std::size_t i = 0; i < indices.size(); ++i)
    by_weights(0, i) = test.weight_gradient(indices[i]);
  const Matrix<double> by_inputs = test.x_gradient();
  for_each_simd_target([&] {
    expect_gradients_in<float>(test, indices, by_weights, by_inputs);
    expect_gradients_in<double>(test, indices, by_weights, by_inputs);
  });
}

TEST(Backward, MatchesFiniteDifferencesOnRandomNetworks) {
  for (std::uint64_t seed = 0; seed < 160; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Wiring wiring = random_wiring(random_size(random), random);
    const Neuron neuron = kNeurons[seed % 4];
    expect_gradients(wiring, neuron, random_weights(wiring, neuron, random), 1 + random.below(50),
                     random);
  }
}

TEST(Backward, IsAccurateAtRightAnglesAndSingularBlocks) {
  Random random(1);
  const Wiring wiring = Wiring::butterfly(64, 30);
  std::vector<double> angles(wiring.num_trainable());
  for (double& angle : angles) angle = std::array{0.0, pi / 2, 1.5707, pi, 0.3}[random.below(5)];
  expect_gradients(wiring, Neuron::rotation, angles, 9, random);

  std::vector<double> weights = random_weights(wiring, Neuron::general, random);
  for (std::size_t i = 0; i < weights.size(); i += 68) std::fill_n(&weights[i], 3, 0.0);
  expect_gradients(wiring, Neuron::general, weights, 9, random);
}

TEST(Backward, SumsOverManyRows) {
  Random random(2);
  const Wiring wiring = Wiring::named("dct2", 8);
  expect_gradients(wiring, Neuron::scaled, random_weights(wiring, Neuron::scaled, random), 20'000,
                   random);
}

struct Step {
  Matrix<float> y;
  Matrix<float> x_gradient;
  std::vector<double> gradient;

  bool operator==(const Step&) const = default;
};

Step take_step(TrainingPlan<float>& plan, const Matrix<float>& x) {
  Step step{x, x, std::vector<double>(plan.num_weights())};
  plan.forward(x, step.y);
  step.x_gradient = step.y;
  plan.backward(x, step.x_gradient, step.x_gradient, step.gradient);
  return step;
}

TEST(TrainingPlan, GivesOneResultOnAnyNumberOfThreads) {
  Random random(3);
  for (const Wiring& wiring : {Wiring::butterfly(200), Wiring::named("dct4", 128)}) {
    TrainingPlan<float> plan(wiring, Neuron::rotation);
    plan.set_weights(random_weights(wiring, Neuron::rotation, random));
    const Matrix<float> x(random.normal_matrix(3001, wiring.num_wires).view());
    std::vector<Step> steps;
    for (const std::size_t threads : {1, 2, 7}) {
      const ScopedThreads scope(threads);
      steps.push_back(take_step(plan, x));
      EXPECT_TRUE(steps.back() == steps.front());
    }
    // A rotation keeps lengths, so the gradient of half the squared output is the input.
    EXPECT_LT(worst_row_error(steps[0].x_gradient, Matrix<double>(x.view())), 2e-6);
  }
}

TEST(TrainingPlan, FollowsItsWeightsAndNeedsNoInputGradient) {
  Random random(4);
  const Wiring wiring = Wiring::butterfly(64);
  const Matrix<float> x(random.normal_matrix(5, 64).view());
  TrainingPlan<float> reused(wiring, Neuron::general);
  EXPECT_EQ(take_step(reused, x).y, x);
  const std::vector<double> weights = random_weights(wiring, Neuron::general, random);
  TrainingPlan<float> fresh(wiring, Neuron::general);
  reused.set_weights(weights);
  fresh.set_weights(weights);
  const Step step = take_step(fresh, x);
  EXPECT_TRUE(take_step(reused, x) == step);

  std::vector<double> gradient(weights.size(), 1.0);
  reused.backward(x, step.y, {}, gradient);
  EXPECT_EQ(gradient, step.gradient);
  reused.backward(x.view().slice(0, 0), x.view().slice(0, 0), {}, gradient);
  EXPECT_EQ(gradient, std::vector<double>(weights.size()));
  EXPECT_THROW(reused.set_weights({}), std::invalid_argument);
  EXPECT_THROW(reused.backward(x, Matrix<float>(4, 64), {}, gradient), std::invalid_argument);
}

TEST(Transform, IsSharedBetweenThreadsFromItsFirstUse) {
  Random random(5);
  const Transform transform = Transform::known("dct2", 512);
  const Matrix<double> x = random.normal_matrix(100, 512);
  std::array<Matrix<double>, 4> results;
  std::vector<std::thread> threads;
  threads.reserve(results.size());
  for (Matrix<double>& result : results) {
    threads.emplace_back([&] { result = transform.inverse()(transform(x)); });
  }
  for (std::thread& thread : threads) thread.join();
  for (const Matrix<double>& result : results) EXPECT_LT(worst_row_error(result, x), 1e-14);
}

}  // namespace
}  // namespace orthonet::test
