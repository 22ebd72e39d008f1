#pragma once

#include "core/random.hpp"
#include "orthonet/matrix.hpp"
#include "orthonet/transform.hpp"

namespace orthonet::search {

/// A matrix as diag(gains.outputs) `core` diag(gains.inputs).
struct Equilibrated {
  Matrix<double> core;
  Gains gains;
  /// |core core' - I| / |I|, estimated. Noise of relative size e gives about 1.4 e.
  double defect = 0;
};

/// Takes out the simplest gains that leave the rows as nearly orthonormal as any: none, one for
/// all, one for each row, or one for each row and column. The matrix has no row of zeros, and no
/// more rows than columns.
Equilibrated equilibrate(MatrixView<const double> matrix, Random& random);

}  // namespace orthonet::search
