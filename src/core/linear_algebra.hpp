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

/// Replaces each of `rows` by the x for which `matrix` x is that row, reading the upper triangle
/// alone. False, with nothing changed, if the matrix is singular to within rounding.
bool solve_positive_definite(MatrixView<const double> matrix, MatrixView<double> rows);

}  // namespace orthonet
