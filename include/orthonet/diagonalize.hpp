#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "orthonet/matrix.hpp"
#include "orthonet/progress.hpp"
#include "orthonet/transform.hpp"

namespace orthonet {

struct DiagonalizeOptions {
  /// The most rotations. With neither this nor `stages`, it is 2 N log2 N.
  std::optional<std::size_t> butterflies;
  /// The most stages. A limit costs some accuracy, but the network is shallow and runs faster.
  std::optional<std::size_t> stages;
  /// Keep only this many outputs, and only the butterflies that they need.
  std::optional<std::size_t> keep;
  /// {height, width} if the rows stand for a grid. Left empty, a square one is considered as well.
  std::vector<std::size_t> shape;
  /// The most iterations of each descent on the angles; left empty, fewer the larger N is.
  std::optional<std::size_t> max_iterations;
  ProgressCallback on_progress;
};

/// Finds a fast orthogonal Q that leaves little off the diagonal of Q A Q', with that diagonal
/// ascending. For a graph's Laplacian, Q is a fast graph Fourier transform. Nothing in it is
/// random.
///
/// The report holds "wiring", "stages", "butterflies", "error" (the norm of what is off the
/// diagonal over the norm of A), "initial_error", "operations", "dense_operations", "cancelled" and
/// "verdict". Throws std::invalid_argument unless A is finite, square and symmetric to 1e-6.
Transform diagonalize(MatrixView<const double> symmetric, const DiagonalizeOptions& options = {});

/// The diagonal of Q A Q': the approximate eigenvalues of A or, if A is a covariance, the variances
/// of the outputs.
std::vector<double> transformed_diagonal(const Transform& transform,
                                         MatrixView<const double> symmetric);

}  // namespace orthonet
