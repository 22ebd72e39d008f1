#include "orthonet/diagonalize.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "core/checks.hpp"
#include "learn/search/common.hpp"
#include "learn/search/jacobi.hpp"
#include "learn/search/known_shapes.hpp"

namespace orthonet {
namespace {

using namespace search;

constexpr double kExactlyDiagonal = 1e-12;

// A scaled copy, made exactly symmetric. Float32 rounding passes for symmetry.
Matrix<double> checked_copy(MatrixView<const double> matrix) {
  if (matrix.empty() || matrix.rows() != matrix.cols()) {
    fail("diagonalize: the matrix is {}x{}, but must be square; for rows of data, use decorrelate",
         matrix.rows(), matrix.cols());
  }
  require_finite(matrix, "the matrix");
  Matrix<double> copy = scaled_to_unit(matrix).first;
  for_pairs(copy.rows(), [&](std::size_t i, std::size_t j) {
    if (std::abs(copy(i, j) - copy(j, i)) > 1e-6) {
      fail(
          "diagonalize: the matrix is not symmetric: row {0}, column {1} holds {2}, but row {1}, "
          "column {0} holds {3} (counting from 0)",
          i, j, matrix(i, j), matrix(j, i));
    }
    copy(i, j) = copy(j, i) = (copy(i, j) + copy(j, i)) / 2;
  });
  return copy;
}

double off_diagonal_energy(const Matrix<double>& matrix) {
  double energy = 0;
  for (std::size_t r = 0; r < matrix.rows(); ++r) {
    energy += sum_of_squares(matrix.row(r).first(r)) + sum_of_squares(matrix.row(r).subspan(r + 1));
  }
  return energy;
}

struct Eigenbasis {
  std::string name;
  Transform transform;
  std::vector<double> diagonal;
  double error;
};

class Diagonalizer {
 public:
  Diagonalizer(MatrixView<const double> symmetric, const DiagonalizeOptions& options)
      : options_(options),
        matrix_(checked_copy(symmetric)),
        energy_(std::max(sum_of_squares(matrix_.values()), 1.0)),
        budget_(Budget::of(matrix_.rows(), options.stages, options.butterflies)),
        monitor_(options.on_progress) {
    require_keep(options.keep, matrix_.rows());
  }

  Transform run() {
    std::optional<Eigenbasis> known = best_known();
    if (known && known->error < kExactlyDiagonal && initial_error() >= kExactlyDiagonal)
      return finish(*known);
    Eigenbasis best = improve("greedy", RotationNetwork(matrix_.rows()));
    if (known && best.error >= kExactlyDiagonal && known->error < initial_error()) {
      Eigenbasis grown = improve(known->name + ", tuned", RotationNetwork(known->transform));
      if (grown.error < best.error) best = std::move(grown);
    }
    return finish(best);
  }

 private:
  double initial_error() const { return std::sqrt(off_diagonal_energy(matrix_) / energy_); }

  Eigenbasis judge(std::string name, const Transform& transform) const {
    return judge(std::move(name), transform, transformed_diagonal(transform, matrix_));
  }

  Eigenbasis judge(std::string name, const Transform& transform,
                   std::vector<double> diagonal) const {
    double left = energy_ - sum_of_squares(diagonal);
    // The difference loses half the digits, so a small error is measured directly.
    if (left < 1e-8 * energy_ || sum_of_squares(diagonal) == 0) {
      left = off_diagonal_energy(turned(transform, matrix_));
    }
    return {std::move(name), transform, std::move(diagonal), std::sqrt(left / energy_)};
  }

  std::optional<Eigenbasis> best_known() {
    std::optional<Eigenbasis> best;
    const std::size_t size = matrix_.rows();
    for (const std::size_t height : likely_heights(size, options_.shape)) {
      for (const KnownShape& entry : known_of_shape(height, size / height, budget_)) {
        if (!monitor_.proceed({"trying the catalogue"})) return best;
        const Transform transform = entry.make();
        if (!budget_.allows(transform.wiring())) continue;
        Eigenbasis candidate = judge(entry.label(), transform);
        if (!best || candidate.error < best->error - kExactlyDiagonal) best = std::move(candidate);
      }
    }
    return best;
  }

  bool is_thrift_cheap(const RotationNetwork& start, JacobiTask task) const {
    const auto energy_left = [&](bool is_thrifty) {
      task.is_thrifty = is_thrifty;
      RotationNetwork network = start;
      return energy_ - sum_of_squares(grow(network, task, budget_));
    };
    return energy_left(true) <= 1.04 * energy_left(false);
  }

  Eigenbasis improve(std::string name, RotationNetwork network) {
    JacobiTask task{matrix_, Criterion::off_diagonal, false, monitor_};
    if (budget_.stages != Budget::kUnlimited) task.is_thrifty = is_thrift_cheap(network, task);
    const std::size_t size = network.size();
    const std::size_t most =
        std::min(budget_.butterflies, std::min(budget_.stages, size) * size / 2);
    const std::size_t iterations = affordable_iterations(options_.max_iterations, size, most);
    std::vector<double> diagonal = develop(network, task, budget_, iterations);
    Eigenbasis grown = judge(name, network.transform(), std::move(diagonal));
    // The objective is a difference of squares, which cannot see a smaller error.
    if (iterations == 0 || grown.error < 1e-6) return grown;
    tune(network, task, iterations);
    return judge(std::move(name), network.transform());
  }

  Transform finish(const Eigenbasis& best) const {
    std::vector<std::size_t> order = ascending_order(best.diagonal);
    order.resize(options_.keep.value_or(order.size()));
    const Transform result = with_outputs(best.transform, order, best.name);
    Report report;
    report.set("wiring", best.name)
        .set("stages", result.wiring().stages.size())
        .set("butterflies", result.wiring().num_butterflies())
        .set("error", best.error)
        .set("initial_error", initial_error())
        .set("operations", count_operations(result))
        .set("dense_operations", matrix_.rows() * order.size())
        .set("cancelled", monitor_.cancelled())
        .set("verdict", best.error < kExactlyDiagonal
                            ? "The transform diagonalises the matrix, to rounding."
                            : fmt::format("The transform is approximate: {:.3g}% of the matrix's "
                                          "norm is left off the diagonal, down from {:.3g}%.",
                                          100 * best.error, 100 * initial_error()));
    return result.with_report(std::move(report));
  }

  const DiagonalizeOptions& options_;
  Matrix<double> matrix_;
  double energy_;  // The largest entry is 1, so this is the squared norm unless all are 0.
  Budget budget_;
  Monitor monitor_;
};

}  // namespace

Transform diagonalize(MatrixView<const double> symmetric, const DiagonalizeOptions& options) {
  return Diagonalizer(symmetric, options).run();
}

}  // namespace orthonet
