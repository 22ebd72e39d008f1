#include "learn/wiring_choice.hpp"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "core/linear_algebra.hpp"
#include "kernels/product.hpp"
#include "learn/search/known_shapes.hpp"
#include "orthonet/factorize.hpp"
#include "transform/neuron_math.hpp"

namespace orthonet {
namespace {

// The entry of the catalogue, of any shape, that is nearest as it stands.
std::optional<Candidate> nearest_known(Fitter& fitter, std::size_t inputs, std::size_t outputs) {
  std::optional<Candidate> best;
  if (outputs > inputs) return best;
  const auto budget = search::Budget::of(inputs, {}, {});
  for (const search::KnownShape& entry : search::known_of_size(inputs, budget)) {
    Candidate candidate = fitter.score(entry.make().truncated(outputs));
    if (!best || candidate.error < (1 - 1e-6) * best->error) best = std::move(candidate);
    if (best->is_exact()) break;
  }
  return best;
}

// The network that `factorize` finds for the least-squares matrix, if the rows determine that.
std::optional<Transform> factorize_estimate(const RowPairs& training, const FitOptions& options) {
  const Matrix<double>& inputs = training.inputs;
  if (inputs.rows() < inputs.cols()) return std::nullopt;
  Matrix<double> gram(inputs.cols(), inputs.cols());
  multiply(transposed(inputs), inputs, gram, {.upper_only = true});
  Matrix<double> matrix = product(transposed(training.targets), inputs);
  if (!solve_positive_definite(gram, matrix) || sum_of_squares(matrix.values()) == 0) {
    return std::nullopt;
  }
  // The largest entry of the catalogue has this many butterflies.
  const std::size_t size = std::max(matrix.rows(), matrix.cols());
  return factorize(matrix, {.butterflies = size * std::bit_width(size - 1),
                            .tolerance = options.poor_error,
                            .seed = options.seed,
                            .on_progress = options.on_progress});
}

// A network of tangents holds no rotation exactly, so it has to start afresh.
Candidate with_neuron(Fitter& fitter, const Transform& rotations, Neuron neuron) {
  if (neuron == Neuron::tangent) return fitter.search(rotations.wiring(), neuron);
  const std::vector<Block> blocks = blocks_of(Neuron::rotation, rotations.weights());
  return fitter.improve(
      {rotations.wiring(), neuron, weights_of(neuron, blocks), rotations.gains()});
}

}  // namespace

Candidate choose_wiring(Fitter& fitter, const RowPairs& training, const FitOptions& options) {
  const Neuron neuron = options.neuron.value_or(Neuron::rotation);
  const std::size_t inputs = training.inputs.cols();
  const std::size_t outputs = training.targets.cols();
  std::optional<Candidate> best = nearest_known(fitter, inputs, outputs);

  if (best) {
    best = with_neuron(fitter, best->transform, neuron);
    if (best->is_exact() || fitter.cancelled()) return *best;
  }
  if (const std::optional<Transform> found = factorize_estimate(training, options)) {
    const Report& report = found->report();
    if (report.flag("cancelled")) fitter.cancel();
    // A network that is further off is no better a start than any other, and is a larger one.
    if (report.number("error") < 0.5) {
      Candidate candidate = with_neuron(fitter, *found, neuron);
      // Each search is more general than the last, and must do more than fit the noise.
      if (best && candidate.error >= 0.9 * best->error) candidate = std::move(*best);
      if (report.flag("fast_form") && candidate.error < options.poor_error) return candidate;
      best = std::move(candidate);
    }
  }
  Wiring generic = Wiring::butterfly(std::max(inputs, outputs));
  generic.inputs.resize(inputs);
  Candidate found =
      fitter.search(Transform::untrained(generic).truncated(outputs).wiring(), neuron);
  return best && best->error <= found.error ? *best : found;
}

}  // namespace orthonet
