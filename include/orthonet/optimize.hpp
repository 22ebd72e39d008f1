#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <span>
#include <string_view>
#include <vector>

#include "orthonet/progress.hpp"

namespace orthonet {

enum class Optimizer {
  lbfgs,
  conjugate_gradient,  ///< Polak and Ribière's, as in the paper.
};

std::string_view to_string(Optimizer optimizer);
/// Takes "lbfgs" and "cg"; throws std::invalid_argument.
Optimizer parse_optimizer(std::string_view name);

enum class StopReason {
  target_reached,   ///< The value fell below `target_value`.
  stationary,       ///< The gradient vanished, or the value stopped falling.
  no_descent,       ///< No step lowered the value, which is how rounding ends a search.
  iteration_limit,  ///< `max_iterations` were spent.
  cancelled,        ///< The progress callback returned false.
};

std::string_view to_string(StopReason reason);

/// Returns the value at `point` and writes the gradient there.
using Objective = std::function<double(std::span<const double> point, std::span<double> gradient)>;

struct MinimizeOptions {
  Optimizer optimizer = Optimizer::lbfgs;
  std::size_t max_iterations = 1000;
  double target_value = -std::numeric_limits<double>::infinity();
  /// Stop when no component of the gradient is larger.
  double gradient_tolerance = 0;
  /// Stop when ten iterations together lower the value by less than this share of it.
  double relative_tolerance = 1e-9;
  /// An estimate of the Hessian's diagonal, to precondition with: positive, or empty for none.
  std::vector<double> curvature;
  /// The number of steps that L-BFGS remembers.
  std::size_t history = 10;
  ProgressCallback on_progress;
};

struct MinimizeSummary {
  StopReason reason = StopReason::iteration_limit;
  std::size_t iterations = 0;
  std::size_t evaluations = 0;
  double initial_value = 0;
  double value = 0;
};

/// Moves `point` downhill, and leaves it at the lowest place reached, whatever ends the search.
/// Throws std::invalid_argument if the objective is not finite at the start.
MinimizeSummary minimize(const Objective& objective, std::span<double> point,
                         const MinimizeOptions& options = {});

}  // namespace orthonet
