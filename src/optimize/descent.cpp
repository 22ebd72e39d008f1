#include "optimize/descent.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace orthonet {
namespace {

constexpr double kMeanMemory = 0.9;
// Holzmüller et al. (arXiv 2407.04491) prefer this to the usual 0.999 on tables.
constexpr double kSquareMemory = 0.95;
constexpr double kEpsilon = 1e-8;
constexpr double kWarmUp = 0.05;

}  // namespace

double scheduled_share(Schedule schedule, std::size_t step, std::size_t steps) {
  if (schedule == Schedule::constant) return 1;
  const double done = static_cast<double>(step) / static_cast<double>(steps);
  const double rise = static_cast<double>(step + 1) / (kWarmUp * static_cast<double>(steps));
  const double fall =
      schedule == Schedule::linear ? 1 - done : (1 + std::cos(std::numbers::pi * done)) / 2;
  return std::min(rise, fall);
}

StochasticDescent::StochasticDescent(Solver solver, std::size_t size)
    : solver_(solver), means_(size), squares_(solver == Solver::adam ? size : 0) {}

void StochasticDescent::begin_step(double rate, double momentum) {
  rate_ = rate;
  step_ = {.rate = static_cast<float>(rate), .mean_memory = static_cast<float>(momentum)};
  if (solver_ == Solver::sgd) return;
  // Both running means start at zero, and are corrected for it through the rate.
  const auto count = static_cast<double>(++steps_);
  const double root = std::sqrt(1 - std::pow(kSquareMemory, count));
  step_ = {.rate = static_cast<float>(rate * root / (1 - std::pow(kMeanMemory, count))),
           .mean_memory = kMeanMemory,
           .square_memory = kSquareMemory,
           .epsilon = static_cast<float>(kEpsilon * root)};
}

void StochasticDescent::update(std::span<float> weights, std::size_t offset,
                               MatrixView<const float> gradient, std::size_t stride, double decay,
                               double pace) {
  const MatrixView<float> block(weights.data() + offset, gradient.rows(), gradient.cols(), stride);
  DescentStep step = step_;
  step.rate *= static_cast<float>(pace);
  step.kept = static_cast<float>(1 - rate_ * decay);
  if (solver_ == Solver::sgd) {
    momentum_step(step, gradient, means_.data() + offset, block);
  } else {
    adam_step(step, gradient, means_.data() + offset, squares_.data() + offset, block);
  }
}

}  // namespace orthonet
