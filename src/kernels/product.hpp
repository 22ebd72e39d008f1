#pragma once

#include <cstddef>

#include "orthonet/activation.hpp"
#include "orthonet/matrix.hpp"

namespace orthonet {

/// A matrix as a factor of a product: as it stands, or `transposed(matrix)`.
template <Real T>
struct Factor {
  Factor(MatrixView<const T> view, bool flip = false) : matrix(view), is_transposed(flip) {}
  Factor(MatrixView<T> view) : matrix(view) {}
  Factor(const Matrix<T>& owner) : matrix(owner) {}

  std::size_t rows() const { return is_transposed ? matrix.cols() : matrix.rows(); }
  std::size_t cols() const { return is_transposed ? matrix.rows() : matrix.cols(); }

  MatrixView<const T> matrix;
  bool is_transposed = false;
};

inline Factor<float> transposed(MatrixView<const float> matrix) {
  return {matrix, true};
}
inline Factor<double> transposed(MatrixView<const double> matrix) {
  return {matrix, true};
}

/// What happens to a product on its way to memory, in this order.
template <Real T>
struct ProductOptions {
  /// Add what the result held before.
  bool accumulate = false;
  /// One number for each column, added to every row; or null.
  const T* bias = nullptr;
  Activation activation = Activation::identity;
  /// Unless this is empty, multiply by the activation's slope where it gave these outputs, instead
  /// of applying it.
  MatrixView<const T> slope_at;
  /// Skip most of what lies below the diagonal, and leave all of that unspecified.
  bool upper_only = false;
};

/// c = a b, on the library's threads; `c` overlaps neither factor. Each element is summed in an
/// order that depends on the inner dimension alone, so neither the number of threads nor the other
/// rows change it. It allocates nothing.
void multiply(Factor<float> a, Factor<float> b, MatrixView<float> c,
              const ProductOptions<float>& options = {});
void multiply(Factor<double> a, Factor<double> b, MatrixView<double> c,
              const ProductOptions<double>& options = {});

Matrix<float> product(Factor<float> a, Factor<float> b);
Matrix<double> product(Factor<double> a, Factor<double> b);

/// Completes a symmetric matrix from its upper triangle.
template <Real T>
void mirror_upper(MatrixView<T> square) {
  for (std::size_t r = 1; r < square.rows(); ++r) {
    for (std::size_t c = 0; c < r; ++c) square(r, c) = square(c, r);
  }
}

}  // namespace orthonet
