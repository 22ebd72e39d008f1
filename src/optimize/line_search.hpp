#pragma once

#include <functional>
#include <optional>

namespace orthonet {

/// The objective and its slope at a step along a line.
struct LinePoint {
  double step = 0;
  double value = 0;
  double slope = 0;
};

/// Finds a step that meets the strong Wolfe conditions: the value falls by a share of what the
/// slope at `start` promises, and the slope shrinks to `slope_share` of that. Failing that, it
/// gives a step that only lowers the value, or nothing. The step given is the one that was
/// evaluated last.
std::optional<LinePoint> search_line(const std::function<LinePoint(double step)>& evaluate,
                                     const LinePoint& start, double first_step, double slope_share);

}  // namespace orthonet
