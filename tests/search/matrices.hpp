#pragma once

// Matrices with and without a fast form, built by plain loops, and plain checks of them.

#include <cmath>
#include <numbers>
#include <string_view>

#include "core/random.hpp"
#include "support/oracle.hpp"
#include "support/textbook.hpp"

namespace orthonet::test {

inline Matrix<double> matrix_of(const Transform& t) {
  return oracle(t, Matrix<double>::identity(t.num_inputs())).transposed();
}

inline Matrix<double> known_matrix(std::string_view name, std::size_t size) {
  return textbook(name, Matrix<double>::identity(size)).transposed();
}

inline Matrix<double> cosines(std::size_t size) {
  return known_matrix("dct2", size);
}

template <class Entry>
Matrix<double> tabulate(std::size_t rows, std::size_t cols, const Entry& entry) {
  Matrix<double> matrix(rows, cols);
  for (std::size_t r = 0; r < rows; ++r) {
    for (std::size_t c = 0; c < cols; ++c) matrix(r, c) = entry(r, c);
  }
  return matrix;
}

inline Matrix<double> kronecker(const Matrix<double>& a, const Matrix<double>& b) {
  return tabulate(a.rows() * b.rows(), a.cols() * b.cols(), [&](std::size_t r, std::size_t c) {
    return a(r / b.rows(), c / b.cols()) * b(r % b.rows(), c % b.cols());
  });
}

inline double norm(const Matrix<double>& matrix) {
  double sum = 0;
  for (const double value : matrix.values()) sum += value * value;
  return std::sqrt(sum);
}

inline double distance(const Matrix<double>& a, const Matrix<double>& reference) {
  if (a.rows() != reference.rows() || a.cols() != reference.cols()) return INFINITY;
  const auto gap = [&](std::size_t r, std::size_t c) { return a(r, c) - reference(r, c); };
  return norm(tabulate(a.rows(), a.cols(), gap)) / norm(reference);
}

inline Matrix<double> shuffled(const Matrix<double>& matrix, Random& random) {
  const auto rows = random.permutation(matrix.rows());
  const auto cols = random.permutation(matrix.cols());
  return tabulate(rows.size(), cols.size(),
                  [&](std::size_t r, std::size_t c) { return matrix(rows[r], cols[c]); });
}

inline Transform with_uniform_angles(const Wiring& wiring, Random& random) {
  return {wiring, Neuron::rotation,
          random.uniform_vector(wiring.num_trainable(), 0, 2 * std::numbers::pi)};
}

/// By Gram and Schmidt.
inline Matrix<double> dense_orthogonal(std::size_t size, Random& random) {
  Matrix<double> q = random.normal_matrix(size, size);
  for (std::size_t r = 0; r < size; ++r) {
    for (std::size_t earlier = 0; earlier <= r; ++earlier) {
      double dot = 0;
      for (std::size_t c = 0; c < size; ++c) dot += q(r, c) * q(earlier, c);
      for (std::size_t c = 0; c < size; ++c) {
        q(r, c) = earlier < r ? q(r, c) - dot * q(earlier, c) : q(r, c) / std::sqrt(dot);
      }
    }
  }
  return q;
}

}  // namespace orthonet::test
