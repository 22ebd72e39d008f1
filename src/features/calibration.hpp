#pragma once

#include <cstdint>
#include <span>

#include "orthonet/matrix.hpp"

namespace orthonet {

/// Turns a head's scores into probabilities: the softmax of sharpness * knee * asinh(score / knee).
///
/// Under a large knee that is temperature scaling. Under a small one it is a power of the score,
/// which suits least squares, whose scores estimate the probabilities themselves. Every class goes
/// through the same rising function, so the likeliest class is the one with the highest score.
struct Calibration {
  double sharpness = 1;
  double knee = 1e6;

  /// Replaces one row's scores.
  void apply(std::span<double> scores) const;
};

/// The likeliest calibration, given scores for rows that the head has not learned.
Calibration calibrate(MatrixView<const double> scores, std::span<const std::uint32_t> labels,
                      std::span<const double> weights);

}  // namespace orthonet
