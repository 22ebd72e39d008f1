#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "orthonet/matrix.hpp"
#include "orthonet/progress.hpp"
#include "orthonet/transform.hpp"

namespace orthonet {

struct FactorizeOptions {
  /// The most butterflies. With neither this nor `stages`, it is 2 N log2 N, where N is the longer
  /// side of the matrix.
  std::optional<std::size_t> butterflies;
  /// The most stages.
  std::optional<std::size_t> stages;
  /// A network with a larger relative error does not count as a fast form.
  double tolerance = 0.05;
  /// The most iterations of each descent on the angles; left empty, fewer the larger N is.
  std::optional<std::size_t> max_iterations;
  /// Chooses the rows and columns that are probed.
  std::uint64_t seed = 0;
  ProgressCallback on_progress;
};

/// Finds a network of rotations, with gains on its inputs and outputs, whose `to_dense()` is near
/// `matrix`. It tries the catalogue, a butterfly and a greedy approximation, each with the rows and
/// columns in any order. A matrix with no fast form is a result, not an error: check the report.
///
/// The report holds "method" ("catalogue", "peeling" or "greedy"), "wiring", "stages",
/// "butterflies", "error" (|result - matrix| / |matrix|), "operations", "dense_operations",
/// "fast_form", "cancelled" and "verdict". Throws std::invalid_argument for a matrix that is empty,
/// all zeros or not finite.
Transform factorize(MatrixView<const double> matrix, const FactorizeOptions& options = {});

}  // namespace orthonet
