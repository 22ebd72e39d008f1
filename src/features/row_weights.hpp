#pragma once

#include <cmath>
#include <cstddef>
#include <span>

#include "core/checks.hpp"

namespace orthonet {

/// Refuses anything but no weights, or a finite one that is not negative for each row.
inline void require_weights(std::span<const double> weights, std::size_t rows) {
  if (!weights.empty() && weights.size() != rows) {
    fail("there are {} weights for {} rows", weights.size(), rows);
  }
  for (std::size_t r = 0; r < weights.size(); ++r) {
    if (!std::isfinite(weights[r]) || weights[r] < 0) {
      fail("the weight of row {} is {}; weights must be finite and not negative", r, weights[r]);
    }
  }
}

}  // namespace orthonet
