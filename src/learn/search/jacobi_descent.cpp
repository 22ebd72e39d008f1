#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <vector>

#include "core/checks.hpp"
#include "learn/search/jacobi.hpp"
#include "orthonet/diagonalize.hpp"
#include "orthonet/optimize.hpp"
#include "orthonet/training_plan.hpp"

namespace orthonet::search {
namespace {

// Rows are taken this many at a time, so that what is made of them stays in the cache.
constexpr std::size_t kBlockRows = 128;

// Calls `body(first, rows)` with each block of the rows of the identity.
template <Real T, class Body>
void for_identity_blocks(std::size_t size, const Body& body) {
  Matrix<T> block(kBlockRows, size);
  for (std::size_t first = 0; first < size; first += kBlockRows) {
    const std::size_t count = std::min(kBlockRows, size - first);
    for (std::size_t r = 0; r < count; ++r) block(r, first + r) = 1;
    body(first, MatrixView<const T>(block.view().slice(0, count)));
    for (std::size_t r = 0; r < count; ++r) block(r, first + r) = 0;
  }
}

// The diagonal of Q A Q' is the column sums of Q' times A Q', element by element. This leaves
// A Q' in `product`, if that has all the rows, and otherwise uses it as scratch for one block.
template <Real T, class Forward>
std::vector<double> diagonal_under(const Forward& forward, MatrixView<const T> symmetric,
                                   MatrixView<T> product) {
  std::vector<double> diagonal(product.cols());
  Matrix<T> basis(kBlockRows, product.cols());
  for_identity_blocks<T>(symmetric.rows(), [&](std::size_t first, MatrixView<const T> units) {
    const auto rows = product.slice(product.rows() == symmetric.rows() ? first : 0, units.rows());
    forward(units, basis.view().slice(0, units.rows()));
    forward(symmetric.slice(first, units.rows()), rows);
    for (std::size_t r = 0; r < units.rows(); ++r) {
      for (std::size_t c = 0; c < diagonal.size(); ++c) diagonal[c] += basis(r, c) * rows(r, c);
    }
  });
  return diagonal;
}

// The criterion as a sum over the diagonal, to be lowered.
template <Real T>
class DiagonalObjective {
 public:
  DiagonalObjective(const Wiring& wiring, MatrixView<const double> symmetric, Criterion criterion)
      : plan_(wiring, Neuron::rotation),
        symmetric_(symmetric),
        criterion_(criterion),
        product_(symmetric.rows(), symmetric.rows()) {
    for (std::size_t r = 0; r < symmetric.rows(); ++r) energy_ += sum_of_squares(symmetric.row(r));
  }

  std::vector<double> diagonal(std::span<const double> angles) {
    plan_.set_weights(angles);
    const auto forward = [&](MatrixView<const T> x, MatrixView<T> y) { plan_.forward(x, y); };
    return diagonal_under<T>(forward, symmetric_, product_);
  }

  double slope(double d) const { return criterion_ == Criterion::coding_gain ? 1 / d : -2 * d; }

  double operator()(std::span<const double> angles, std::span<double> gradient) {
    std::vector<T> factors;
    double value = criterion_ == Criterion::coding_gain ? 0 : energy_;
    for (const double d : diagonal(angles)) {
      value += criterion_ == Criterion::coding_gain ? std::log(d) : -d * d;
      factors.push_back(static_cast<T>(2 * slope(d)));
    }
    std::ranges::fill(gradient, 0);
    std::vector<double> part(gradient.size());
    for_identity_blocks<T>(factors.size(), [&](std::size_t first, MatrixView<const T> units) {
      const auto rows = product_.view().slice(first, units.rows());
      for (std::size_t r = 0; r < rows.rows(); ++r) {
        std::ranges::transform(rows.row(r), factors, rows.row(r).begin(), std::multiplies{});
      }
      plan_.backward(units, rows, {}, part);
      std::ranges::transform(gradient, part, gradient.begin(), std::plus{});
    });
    return value;
  }

 private:
  TrainingPlan<T> plan_;
  Matrix<T> symmetric_;
  Criterion criterion_;
  Matrix<T> product_;
  double energy_ = 0;
};

// Once Q A Q' is diagonal, mixing outputs k and l has the curvature -2 (d_k - d_l)(g_k - g_l),
// where g is the slope of the criterion. An inner rotation mixes all the outputs that its two wires
// reach, so the means of d, g and d g are carried back through the squares of the blocks.
template <Real T>
std::vector<double> estimate_curvature(const RotationNetwork& network,
                                       DiagonalObjective<T>& objective) {
  struct Means {
    double d;
    double g;
    double dg;
  };
  const auto mix = [](const Means& a, const Means& b, double share) {
    return Means{std::lerp(a.d, b.d, share), std::lerp(a.g, b.g, share),
                 std::lerp(a.dg, b.dg, share)};
  };
  std::vector<Means> wires;
  for (const double d : objective.diagonal(network.angles())) {
    wires.push_back({d, objective.slope(d), d * objective.slope(d)});
  }
  std::vector<double> curvature(network.num_rotations());
  auto next = curvature.rbegin();
  for (const auto& stage : network.stages() | std::views::reverse) {
    for (const Rotation& rotation : stage | std::views::reverse) {
      const Means a = wires[rotation.first];
      const Means b = wires[rotation.second];
      *next++ = std::abs(2 * (a.d * b.g + a.g * b.d - a.dg - b.dg));
      const double share = std::pow(std::sin(rotation.angle), 2);
      wires[rotation.first] = mix(a, b, share);
      wires[rotation.second] = mix(b, a, share);
    }
  }
  // Between equal outputs the estimate is 0, which would invite a wild step.
  std::vector<double> sorted = curvature;
  std::ranges::sort(sorted);
  const double least = 0.1 * sorted[sorted.size() / 2] + 1e-12;
  for (double& value : curvature) value += least;
  return curvature;
}

template <Real T>
void tune_in(RotationNetwork& network, const JacobiTask& task, std::size_t iterations) {
  DiagonalObjective<T> objective(network.wiring(), task.symmetric, task.criterion);
  std::vector<double> angles = network.angles();
  minimize(std::ref(objective), angles,
           {.max_iterations = iterations,
            .curvature = estimate_curvature(network, objective),
            .on_progress = task.monitor.callback("tuning")});
  network.set_angles(angles);
}

}  // namespace

void tune(RotationNetwork& network, const JacobiTask& task, std::size_t iterations) {
  if (iterations == 0 || network.num_rotations() == 0 || task.monitor.cancelled()) return;
  (task.float_suffices ? tune_in<float> : tune_in<double>)(network, task, iterations);
}

}  // namespace orthonet::search

namespace orthonet {

std::vector<double> transformed_diagonal(const Transform& transform,
                                         MatrixView<const double> symmetric) {
  if (symmetric.rows() != transform.num_inputs() || symmetric.cols() != transform.num_inputs()) {
    fail("transformed_diagonal: the transform has {} inputs, but the matrix is {}x{}",
         transform.num_inputs(), symmetric.rows(), symmetric.cols());
  }
  Matrix<double> scratch(search::kBlockRows, transform.num_outputs());
  const auto forward = [&](MatrixView<const double> x, MatrixView<double> y) {
    transform.apply(x, y);
  };
  return search::diagonal_under<double>(forward, symmetric, scratch);
}

}  // namespace orthonet
