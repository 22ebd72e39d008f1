#pragma once

#include <vector>

#include "orthonet/matrix.hpp"

namespace orthonet {

/// matrix = vectors' diag(values) vectors.
struct SymmetricEigen {
  std::vector<double> values;  ///< Largest first.
  Matrix<double> vectors;      ///< One in each row, its largest component positive.
};

/// Both read the upper triangle alone, and throw std::runtime_error if it is not finite.
SymmetricEigen symmetric_eigen(MatrixView<const double> matrix);
std::vector<double> symmetric_eigenvalues(MatrixView<const double> matrix);

}  // namespace orthonet
