#include "learn/paper_tables.hpp"

#include <chrono>
#include <cmath>
#include <numbers>
#include <numeric>
#include <tuple>
#include <utility>

#include "core/random.hpp"
#include "learn/examples.hpp"
#include "orthonet/optimize.hpp"
#include "orthonet/training_plan.hpp"

namespace orthonet::paper {
namespace {

constexpr double kTargetError = 1e-9;
// Over ten times the paper's longest mean; a start that needs more has failed.
constexpr std::size_t kMaxEpochs = 2000;

// The targets come from equation (1) itself, and owe nothing to the networks.
RowPairs make_examples(std::size_t size, Random& random) {
  RowPairs examples{random.uniform_matrix(size / 2, size, -1, 1), {size / 2, size}};
  for (std::size_t k = 0; k < size; ++k) {
    for (std::size_t n = 0; n < size; ++n) {
      const double cosine = std::cos(std::numbers::pi * static_cast<double>((2 * n + 1) * k) /
                                     static_cast<double>(2 * size));
      for (std::size_t r = 0; r < examples.size(); ++r) {
        examples.targets(r, k) += examples.inputs(r, n) * cosine;
      }
    }
  }
  return examples;
}

std::pair<double, double> mean_and_deviation(std::vector<double> values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::reduce(values.begin(), values.end()) / count;
  for (double& value : values) value -= mean;
  return {mean, std::sqrt(sum_of_squares(values) / count)};
}

}  // namespace

std::vector<Experiment> experiments() {
  using enum Neuron;
  return {{1, "fct2", general, 8, {49, 6.063, 0.1329, 0.0619442, 20}, 8, 2},
          {1, "fct2", general, 16, {119, 23.7445, 1.2891, 0.245518, 68}, 8, 2},
          {1, "fct2", general, 32, {125, 37.5847, 8.2673, 2.41184, 196}, 8, 2},
          {1, "fct2", general, 64, {172, 81.5784, 78.6579, 37.2662, 516}, 8, 2},
          {2, "fct2", scaled, 8, {25, 1.96214, 0.0782, 0.0474443, 10}, 8, 4},
          {2, "fct2", scaled, 16, {46, 3.74299, 0.525, 0.0564659, 34}, 8, 4},
          {2, "fct2", scaled, 32, {58, 1.84662, 3.9814, 0.126828, 98}, 8, 4},
          {2, "fct2", scaled, 64, {71, 2.5865, 33.3281, 1.16706, 258}, 8, 4},
          {3, "mfct2", tangent, 8, {14, 1.22066, 0.0625, 0.0394899, 5}, 4, 3},
          {3, "mfct2", tangent, 16, {25, 0.916515, 0.297, 0.0270222, 17}, 4, 3},
          {3, "mfct2", tangent, 32, {24, 0.538516, 1.7124, 0.04304, 49}, 4, 3},
          {3, "mfct2", tangent, 64, {22, 0, 10.9764, 0.1246, 129}, 4, 3}};
}

Outcome run(const Experiment& experiment, std::size_t starts, std::uint64_t seed) {
  Random random(seed);
  const RowPairs examples = make_examples(experiment.size, random);
  const Wiring wiring = Wiring::named(experiment.wiring, experiment.size);
  TrainingPlan<double> plan(wiring, experiment.neuron);
  Matrix<double> errors = examples.targets;
  // Equation (8), summed over the vectors.
  const auto objective = [&](std::span<const double> weights, std::span<double> gradient) {
    plan.set_weights(weights);
    plan.forward(examples.inputs, errors);
    const std::span<const double> targets = examples.targets.values();
    for (std::size_t i = 0; i < targets.size(); ++i) errors.values()[i] -= targets[i];
    plan.backward(examples.inputs, errors, {}, gradient);
    return sum_of_squares(errors.values()) / 2;
  };

  Outcome outcome;
  std::vector<double> epochs;
  std::vector<double> seconds;
  for (std::size_t start = 0; start < starts; ++start) {
    std::vector<double> weights = random.uniform_vector(plan.num_weights(), 0, 1);
    const auto began = std::chrono::steady_clock::now();
    const MinimizeSummary summary = minimize(objective, weights,
                                             {.optimizer = Optimizer::conjugate_gradient,
                                              .max_iterations = kMaxEpochs,
                                              .target_value = kTargetError});
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;
    if (summary.reason != StopReason::target_reached) {
      ++outcome.failed_starts;
      continue;
    }
    epochs.push_back(static_cast<double>(summary.iterations));
    seconds.push_back(took.count());
    outcome.learned.emplace_back(wiring, experiment.neuron, std::move(weights));
  }
  Line& line = outcome.measured;
  line.weights = plan.num_weights();
  std::tie(line.mean_epochs, line.epochs_deviation) = mean_and_deviation(epochs);
  std::tie(line.mean_seconds, line.seconds_deviation) = mean_and_deviation(seconds);
  return outcome;
}

}  // namespace orthonet::paper
