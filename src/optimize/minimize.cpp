#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "core/checks.hpp"
#include "optimize/directions.hpp"
#include "optimize/line_search.hpp"
#include "orthonet/optimize.hpp"

namespace orthonet {
namespace {

// The iterations over which `relative_tolerance` is judged.
constexpr std::size_t kWindow = 10;

double largest_magnitude(std::span<const double> values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

template <class Method>
class Minimizer {
 public:
  Minimizer(Method method, const Objective& objective, std::span<double> point,
            const MinimizeOptions& options)
      : method_(std::move(method)), objective_(objective), options_(options), point_(point) {}

  MinimizeSummary run() {
    summary_.initial_value = summary_.value = objective_(point_, gradient_);
    summary_.evaluations = 1;
    if (!std::isfinite(summary_.value + dot(gradient_, gradient_))) {
      fail("minimize: the objective or its gradient is not finite at the start");
    }
    std::optional<StopReason> reason;
    while (!(reason = reason_to_stop())) {
      recent_[summary_.iterations % kWindow] = summary_.value;
      // A direction that was built on old steps may fail where the plain gradient would not.
      if (!take_step() && !(method_.forget() && take_step())) break;
      ++summary_.iterations;
    }
    summary_.reason = reason.value_or(StopReason::no_descent);
    return summary_;
  }

 private:
  std::optional<StopReason> reason_to_stop() const {
    const auto& [reason, iterations, evaluations, initial_value, value] = summary_;
    if (options_.on_progress &&
        !options_.on_progress({"minimizing", iterations, options_.max_iterations, value})) {
      return StopReason::cancelled;
    }
    if (value < options_.target_value) return StopReason::target_reached;
    const bool stalled = iterations >= kWindow && recent_[iterations % kWindow] - value <
                                                      options_.relative_tolerance * std::abs(value);
    if (stalled || largest_magnitude(gradient_) <= options_.gradient_tolerance) {
      return StopReason::stationary;
    }
    if (iterations >= options_.max_iterations) return StopReason::iteration_limit;
    return std::nullopt;
  }

  bool take_step() {
    const double proposed = method_.propose(gradient_, direction_);
    const LinePoint start{0, summary_.value, dot(gradient_, direction_)};
    if (!(start.slope < 0)) return false;
    // With nothing to go on, move no coordinate by more than a tenth: the unknowns are mostly
    // angles.
    const double first_step = proposed > 0 ? proposed : 0.1 / largest_magnitude(direction_);
    const std::optional<LinePoint> found = search_line(
        [this](double step) { return evaluate(step); }, start, first_step, Method::kSlopeShare);
    if (!found) return false;
    method_.observe(found->step, direction_, gradient_, trial_gradient_);
    std::ranges::copy(trial_point_, point_.begin());
    std::swap(gradient_, trial_gradient_);
    summary_.value = found->value;
    return true;
  }

  LinePoint evaluate(double step) {
    for (std::size_t i = 0; i < point_.size(); ++i)
      trial_point_[i] = point_[i] + step * direction_[i];
    ++summary_.evaluations;
    const double value = objective_(trial_point_, trial_gradient_);
    return {step, value, dot(trial_gradient_, direction_)};
  }

  Method method_;
  const Objective& objective_;
  const MinimizeOptions& options_;
  std::span<double> point_;
  std::vector<double> gradient_ = std::vector<double>(point_.size());
  std::vector<double> direction_ = gradient_;
  std::vector<double> trial_point_ = gradient_;
  std::vector<double> trial_gradient_ = gradient_;
  std::array<double, kWindow> recent_{};
  MinimizeSummary summary_;
};

std::vector<double> preconditioner_from(std::span<const double> curvature, std::size_t size) {
  if (!curvature.empty() && curvature.size() != size) {
    fail("minimize: got {} curvatures for {} unknowns", curvature.size(), size);
  }
  std::vector<double> inverse(size, 1.0);
  for (std::size_t i = 0; i < curvature.size(); ++i) {
    inverse[i] = 1 / curvature[i];
    if (!(inverse[i] > 0 && std::isfinite(inverse[i]))) {
      fail("minimize: curvature {} is {}, not a positive number", i, curvature[i]);
    }
  }
  return inverse;
}

}  // namespace

std::string_view to_string(Optimizer optimizer) {
  return optimizer == Optimizer::lbfgs ? "lbfgs" : "cg";
}

Optimizer parse_optimizer(std::string_view name) {
  for (const Optimizer optimizer : {Optimizer::lbfgs, Optimizer::conjugate_gradient}) {
    if (name == to_string(optimizer)) return optimizer;
  }
  fail("there is no optimizer '{}'; use lbfgs or cg", name);
}

std::string_view to_string(StopReason reason) {
  constexpr std::array<std::string_view, 5> kNames{
      "target reached", "converged", "no step lowered the error", "iteration limit", "cancelled"};
  return kNames.at(static_cast<std::size_t>(reason));
}

MinimizeSummary minimize(const Objective& objective, std::span<double> point,
                         const MinimizeOptions& options) {
  const std::vector<double> preconditioner = preconditioner_from(options.curvature, point.size());
  if (options.optimizer == Optimizer::conjugate_gradient) {
    return Minimizer(ConjugateGradient(preconditioner), objective, point, options).run();
  }
  if (options.history == 0) fail("minimize: L-BFGS needs a history of at least 1");
  return Minimizer(Lbfgs(preconditioner, options.history), objective, point, options).run();
}

}  // namespace orthonet
