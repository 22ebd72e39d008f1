#include "learn/search/equilibrate.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "kernels/product.hpp"
#include "learn/search/common.hpp"
#include "orthonet/optimize.hpp"

namespace orthonet::search {
namespace {

// The norm of each row once the columns are divided by their gains; 1 for a row of zeros.
std::vector<double> row_norms(const Matrix<double>& matrix, std::span<const double> column_gains) {
  std::vector<double> norms(matrix.rows());
  for (std::size_t r = 0; r < matrix.rows(); ++r) {
    double sum = 0;
    for (std::size_t c = 0; c < matrix.cols(); ++c) {
      sum += std::pow(column_gains.empty() ? matrix(r, c) : matrix(r, c) / column_gains[c], 2);
    }
    norms[r] = sum > 0 ? std::sqrt(sum) : 1;
  }
  return norms;
}

// Sinkhorn's problem: the squares of an orthogonal matrix sum to 1 along every row and column, and
// only one scaling makes them so. With the rows normalised and column j weighted by exp(x_j), it
// is the minimum of the convex sum_i log(sum_j squares_ij exp(x_j)) - sum_j x_j.
class ColumnBalance {
 public:
  explicit ColumnBalance(Matrix<double> matrix) : squares_(std::move(matrix)) {
    for (double& value : squares_.values()) value *= value;
  }

  double operator()(std::span<const double> x, std::span<double> gradient) const {
    std::vector<double> weights(x.size());
    std::ranges::transform(x, weights.begin(), [](double value) { return std::exp(value); });
    std::ranges::fill(gradient, 0);
    double value = 0;
    for (std::size_t r = 0; r < squares_.rows(); ++r) {
      const std::span row = squares_.row(r);
      const double sum = std::transform_reduce(row.begin(), row.end(), weights.begin(), 0.0);
      value += std::log(sum) - x[r];
      const double inverse = 1 / sum;
      for (std::size_t c = 0; c < row.size(); ++c) gradient[c] += row[c] * inverse;
    }
    for (std::size_t c = 0; c < x.size(); ++c) gradient[c] = gradient[c] * weights[c] - 1;
    return value;
  }

 private:
  Matrix<double> squares_;
};

// Empty if a row or column is all zeros.
std::vector<double> column_gains(const Matrix<double>& matrix) {
  const ColumnBalance balance(matrix);
  std::vector<double> x(matrix.cols());
  std::vector<double> excess(matrix.cols());
  // Sinkhorn's own steps come close from any distance, but then crawl on a sparse matrix.
  for (int step = 0; step < 10; ++step) {
    if (!std::isfinite(balance(x, excess)) || std::ranges::min(excess) <= -1) return {};
    for (std::size_t c = 0; c < x.size(); ++c) x[c] -= std::log1p(excess[c]);
  }
  minimize(std::cref(balance), x,
           {.max_iterations = 300, .gradient_tolerance = 1e-14, .relative_tolerance = 0});
  const double mean = std::reduce(x.begin(), x.end()) / static_cast<double>(x.size());
  for (double& value : x) value = std::exp((mean - value) / 2);
  return x;
}

Equilibrated without_gains(Matrix<double> matrix, Gains gains, const Matrix<double>& probes) {
  for (std::size_t r = 0; r < matrix.rows(); ++r) {
    for (std::size_t c = 0; c < matrix.cols(); ++c) {
      matrix(r, c) /= gains.outputs[r] * (gains.inputs.empty() ? 1 : gains.inputs[c]);
    }
  }
  const Matrix<double> back = product(product(probes, matrix), transposed(matrix));
  const double defect = relative_error(back, probes);
  return {std::move(matrix), std::move(gains), defect};
}

}  // namespace

Equilibrated equilibrate(MatrixView<const double> matrix, Random& random) {
  constexpr double kRounding = 1e-13;
  const auto [unit, divisor] = scaled_to_unit(matrix);
  const Matrix<double> probes = random.normal_matrix(32, unit.rows());
  const double scale = std::sqrt(sum_of_squares(unit.values()) / static_cast<double>(unit.rows()));

  Equilibrated best = without_gains(unit, {.outputs = std::vector(unit.rows(), scale)}, probes);
  if (std::abs(scale * divisor - 1) <= std::min(best.defect / 2, 0.01) + kRounding) {
    best =
        without_gains(Matrix<double>(matrix), {.outputs = std::vector(unit.rows(), 1.0)}, probes);
    best.gains = {};
  }
  // More gains always fit a little of the noise, so they must do clearly better.
  const auto consider = [&, &source = unit](std::vector<double> columns) {
    std::vector<double> rows = row_norms(source, columns);
    Equilibrated next = without_gains(source, {std::move(columns), std::move(rows)}, probes);
    if (next.defect < 0.8 * best.defect) best = std::move(next);
  };
  if (best.defect > kRounding) consider({});
  if (best.defect > kRounding && unit.rows() == unit.cols()) consider(column_gains(unit));
  for (double& gain : best.gains.outputs) gain *= divisor;
  return best;
}

}  // namespace orthonet::search
