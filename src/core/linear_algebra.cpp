#include "core/linear_algebra.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace orthonet {
namespace {

using Solver = Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>;

Solver solve(MatrixView<const double> matrix, int options) {
  // Read by columns, our upper triangle is the lower one that Eigen wants.
  const auto size = static_cast<Eigen::Index>(matrix.rows());
  const Eigen::MatrixXd columns = Eigen::Map<const Eigen::MatrixXd, 0, Eigen::OuterStride<>>(
      matrix.data(), size, size, static_cast<Eigen::Index>(matrix.stride()));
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

}  // namespace orthonet
