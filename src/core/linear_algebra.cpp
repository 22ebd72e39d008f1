#include "core/linear_algebra.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <type_traits>

namespace orthonet {
namespace {

using Solver = Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>;

// Read by columns, a matrix is its transpose, and our upper triangle the lower one that Eigen
// wants.
template <class T>
auto by_columns(MatrixView<T> matrix) {
  using Target = std::conditional_t<std::is_const_v<T>, const Eigen::MatrixXd, Eigen::MatrixXd>;
  return Eigen::Map<Target, 0, Eigen::OuterStride<>>(
      matrix.data(), static_cast<Eigen::Index>(matrix.cols()),
      static_cast<Eigen::Index>(matrix.rows()), static_cast<Eigen::Index>(matrix.stride()));
}

Solver solve(MatrixView<const double> matrix, int options) {
  const Eigen::MatrixXd columns = by_columns(matrix);
  Solver solver(columns, options);
  if (solver.info() != Eigen::Success || !solver.eigenvalues().allFinite()) {
    throw std::runtime_error("the eigenvalues of a matrix are not finite");
  }
  return solver;
}

std::vector<double> falling_values(const Solver& solver) {
  std::vector<double> values(solver.eigenvalues().begin(), solver.eigenvalues().end());
  std::ranges::reverse(values);
  return values;
}

}  // namespace

SymmetricEigen symmetric_eigen(MatrixView<const double> matrix) {
  if (matrix.empty()) return {};
  const std::size_t size = matrix.rows();
  const Solver solver = solve(matrix, Eigen::ComputeEigenvectors);
  SymmetricEigen result{falling_values(solver), Matrix<double>(size, size)};
  for (std::size_t i = 0; i < size; ++i) {
    const std::span vector(solver.eigenvectors().data() + (size - 1 - i) * size, size);
    const double largest = std::ranges::max(vector, {}, [](double x) { return std::abs(x); });
    std::ranges::transform(vector, result.vectors.row(i).begin(),
                           [&](double x) { return largest < 0 ? -x : x; });
  }
  return result;
}

std::vector<double> symmetric_eigenvalues(MatrixView<const double> matrix) {
  if (matrix.empty()) return {};
  return falling_values(solve(matrix, Eigen::EigenvaluesOnly));
}

bool solve_positive_definite(MatrixView<const double> matrix, MatrixView<double> rows) {
  const Eigen::LLT<Eigen::MatrixXd> factors(by_columns(matrix));
  if (factors.info() != Eigen::Success) return false;
  // A pivot is what is left of a diagonal entry, and must stand clear of that entry's rounding.
  const auto pivots = factors.matrixLLT().diagonal().array().square();
  if ((pivots < 1e-12 * by_columns(matrix).diagonal().array()).any()) return false;
  factors.solveInPlace(by_columns(rows));
  return true;
}

}  // namespace orthonet
