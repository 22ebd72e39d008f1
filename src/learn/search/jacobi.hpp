#pragma once

#include <cstddef>
#include <vector>

#include "learn/search/common.hpp"
#include "learn/search/rotation_network.hpp"
#include "orthonet/matrix.hpp"

// Jacobi's eigenvalue method on a budget. A network Q turns a symmetric matrix A into Q A Q', and
// is judged by the diagonal d of that.
namespace orthonet::search {

enum class Criterion {
  coding_gain,   ///< Lower the sum of log d; A must be positive definite.
  off_diagonal,  ///< Raise the sum of d^2, which lowers that of the other entries' squares.
};

struct JacobiTask {
  MatrixView<const double> symmetric;  ///< Its diagonal is about 1 in size.
  Criterion criterion;
  bool float_suffices;  ///< Whether a descent may compute in single precision.
  Monitor& monitor;
  /// Whether growth by stages gives up a little for speed: it drops weak pairs and closes squares.
  bool is_thrifty = true;
};

/// Q A Q'.
Matrix<double> turned(const Transform& transform, MatrixView<const double> symmetric);

/// Appends the rotations that gain most until the budget is spent or the matrix is diagonal: a
/// matching at a time if the stages are limited, and otherwise one by one. Returns d.
std::vector<double> grow(RotationNetwork& network, const JacobiTask& task, Budget budget);

/// Descends on all angles at once.
void tune(RotationNetwork& network, const JacobiTask& task, std::size_t iterations);

/// Grows in portions, with a short descent between them, so that later pairs are not spent on what
/// better angles remove. Returns d. The last portion is left for the caller to tune.
std::vector<double> develop(RotationNetwork& network, const JacobiTask& task, Budget budget,
                            std::size_t iterations);

}  // namespace orthonet::search
