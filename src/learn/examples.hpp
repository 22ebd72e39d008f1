#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/random.hpp"
#include "orthonet/matrix.hpp"
#include "orthonet/transform.hpp"

namespace orthonet {

/// Rows, and what a linear map should make of them.
struct RowPairs {
  Matrix<double> inputs;
  Matrix<double> targets;

  std::size_t size() const { return inputs.rows(); }
};

RowPairs select_rows(MatrixView<const double> inputs, MatrixView<const double> targets,
                     std::span<const std::size_t> rows);

/// At most `count` examples of the same map whose inputs are orthogonal to each other.
///
/// Any mix of examples of a linear map is another. Real signals put nearly all their energy in a
/// few directions, so descent on them crawls; on these mixes it runs as it would on white noise.
/// They weigh noise differently, so they serve to find a solution and not to finish it.
RowPairs whitened_sketch(const RowPairs& examples, std::size_t count, Random& random);

std::vector<double> column_squares(MatrixView<const double> rows);
double sum_of_squares(std::span<const double> values);

/// |transform(inputs) - targets| / |targets|, over all rows together.
double relative_error(const Transform& transform, const RowPairs& examples);

}  // namespace orthonet
