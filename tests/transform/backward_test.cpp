// The backward pass, in every layout and on every instruction set, against the scalar oracle.
#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <thread>

#include "orthonet/training_plan.hpp"
#include "support/oracle.hpp"
#include "support/simd_targets.hpp"
#include "transform/differentiator.hpp"
#include "transform/networks.hpp"

namespace orthonet::test {
namespace {

using std::numbers::pi;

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

// Their values go back beside the errors.
TEST(Backward, MatchesFiniteDifferencesOnOrthogonalNetworks) {
  Random random(3);
  std::vector<Wiring> wirings{Wiring::butterfly(100), Wiring::butterfly(512),
                              Transform::random(200, 1).truncated(37).wiring()};
  for (const std::string_view name : known_names()) wirings.push_back(Wiring::named(name, 128));
  for (int i = 0; i < 20; ++i) wirings.push_back(with_nearly_regular_ports(random));
  for (const Wiring& wiring : wirings) {
    SCOPED_TRACE(testing::Message() << wiring.name << wiring.num_wires);
    ASSERT_TRUE(Circuit(wiring).has_orthogonal_fixed_parts());
    expect_gradients(wiring, Neuron::rotation, random_weights(wiring, Neuron::rotation, random), 5,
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
