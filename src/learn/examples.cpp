#include "learn/examples.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/linear_algebra.hpp"
#include "kernels/product.hpp"

namespace orthonet {
namespace {

// A direction with less of the strongest one's energy is mostly the rounding of the Gram matrix.
constexpr double kWeakestDirection = 1e-13;

// Adds each row, with a random sign, to one of `count`. Unlike a sample of the rows, this loses no
// column that only a few rows excite.
RowPairs fold_rows(const RowPairs& examples, std::size_t count, Random& random) {
  RowPairs folded{{count, examples.inputs.cols()}, {count, examples.targets.cols()}};
  const std::vector<std::size_t> places = random.permutation(examples.size());
  for (std::size_t r = 0; r < examples.size(); ++r) {
    const double sign = random.below(2) == 0 ? 1 : -1;
    for (const auto side : {&RowPairs::inputs, &RowPairs::targets}) {
      const std::span<const double> row = (examples.*side).row(r);
      const std::span<double> sum = (folded.*side).row(places[r] % count);
      for (std::size_t c = 0; c < row.size(); ++c) sum[c] += sign * row[c];
    }
  }
  return folded;
}

}  // namespace

RowPairs select_rows(MatrixView<const double> inputs, MatrixView<const double> targets,
                     std::span<const std::size_t> rows) {
  RowPairs chosen{{rows.size(), inputs.cols()}, {rows.size(), targets.cols()}};
  for (std::size_t i = 0; i < rows.size(); ++i) {
    std::ranges::copy(inputs.row(rows[i]), chosen.inputs.row(i).begin());
    std::ranges::copy(targets.row(rows[i]), chosen.targets.row(i).begin());
  }
  return chosen;
}

RowPairs whitened_sketch(const RowPairs& examples, std::size_t count, Random& random) {
  const RowPairs folded = fold_rows(examples, std::min(count, examples.size()), random);
  const SymmetricEigen gram = symmetric_eigen(product(folded.inputs, transposed(folded.inputs)));
  const auto rank = static_cast<std::size_t>(std::ranges::count_if(
      gram.values, [&](double value) { return value > kWeakestDirection * gram.values[0]; }));
  const MatrixView<const double> mixes = gram.vectors.view().slice(0, rank);
  RowPairs white{product(mixes, folded.inputs), product(mixes, folded.targets)};

  // Each is scaled by its length on both sides, so that one whose target is mostly noise counts
  // for no more than any other.
  const double balance =
      sum_of_squares(folded.inputs.values()) / sum_of_squares(folded.targets.values());
  for (std::size_t r = 0; r < rank; ++r) {
    const double length =
        std::sqrt(gram.values[r] + balance * sum_of_squares(white.targets.row(r)));
    for (double& value : white.inputs.row(r)) value /= length;
    for (double& value : white.targets.row(r)) value /= length;
  }
  return white;
}

std::vector<double> column_squares(MatrixView<const double> rows) {
  std::vector<double> sums(rows.cols());
  for (std::size_t r = 0; r < rows.rows(); ++r) {
    for (std::size_t c = 0; c < rows.cols(); ++c) sums[c] += rows(r, c) * rows(r, c);
  }
  return sums;
}

double sum_of_squares(std::span<const double> values) {
  return std::transform_reduce(values.begin(), values.end(), values.begin(), 0.0);
}

double relative_error(const Transform& transform, const RowPairs& examples) {
  Matrix<double> errors = transform(examples.inputs);
  const std::span<const double> targets = examples.targets.values();
  for (std::size_t i = 0; i < targets.size(); ++i) errors.values()[i] -= targets[i];
  const double error = sum_of_squares(errors.values());
  return error == 0 ? 0 : std::sqrt(error / sum_of_squares(targets));
}

}  // namespace orthonet
