#include "optimize/line_search.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace orthonet {
namespace {

constexpr double kSufficientDecrease = 1e-4;
constexpr int kMaxEvaluations = 30;
// A trial keeps this share of a bracket's width from its ends, so that the bracket always shrinks.
constexpr double kMargin = 0.05;

// Where the cubic with these values and slopes has its minimum; a NaN if it has none.
double cubic_minimum(const LinePoint& a, const LinePoint& b) {
  const double width = b.step - a.step;
  const double sum = a.slope + b.slope - 3 * (b.value - a.value) / width;
  const double root = std::copysign(std::sqrt(sum * sum - a.slope * b.slope), width);
  return b.step - width * (b.slope + root - sum) / (b.slope - a.slope + 2 * root);
}

double step_between(const LinePoint& low, const LinePoint& high) {
  const double share = (cubic_minimum(low, high) - low.step) / (high.step - low.step);
  return std::lerp(low.step, high.step,
                   std::isnan(share) ? 0.25 : std::clamp(share, kMargin, 1 - kMargin));
}

double step_beyond(const LinePoint& earlier, const LinePoint& later) {
  const double guess = cubic_minimum(earlier, later);
  return guess > later.step ? std::clamp(guess, 1.1 * later.step, 10 * later.step) : 4 * later.step;
}

}  // namespace

std::optional<LinePoint> search_line(const std::function<LinePoint(double step)>& evaluate,
                                     const LinePoint& start, double first_step,
                                     double slope_share) {
  // `low` is the best point so far. Once there is a `high`, a minimum lies between them.
  LinePoint low = start;
  std::optional<LinePoint> high;
  double step = first_step;
  for (int count = 0; count < kMaxEvaluations; ++count) {
    const LinePoint trial = evaluate(step);
    const LinePoint before = low;
    const bool lower = std::isfinite(trial.value) && std::isfinite(trial.slope) &&
                       trial.value < low.value &&
                       trial.value <= start.value + kSufficientDecrease * step * start.slope;
    if (lower) {
      if (std::abs(trial.slope) <= -slope_share * start.slope) return trial;
      if (trial.slope * (trial.step - low.step) > 0) high = low;
      low = trial;
    } else {
      high = trial;
    }
    // What the bracket could still gain is lost in the rounding of the value.
    if (high && std::abs((high->step - low.step) * start.slope) <=
                    std::numeric_limits<double>::epsilon() * std::abs(low.value)) {
      break;
    }
    step = high ? step_between(low, *high) : step_beyond(before, low);
  }
  if (low.step == start.step) return std::nullopt;
  return evaluate(low.step);
}

}  // namespace orthonet
