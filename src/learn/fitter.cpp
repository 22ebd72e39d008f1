#include "learn/fitter.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "learn/search/common.hpp"
#include "transform/neuron_math.hpp"

namespace orthonet {
namespace {

// A network has about log2(N) / 2 weights for each wire, so this many rows determine it several
// times over at any size.
constexpr std::size_t kSketchRows = 96;
// Where descent stops: a little above the rounding of double precision.
constexpr double kTargetError = 1e-13;
// A freer model costs more to run and to invert, so it must at least halve the error.
constexpr double kWorthwhileGain = 0.5;

// Each kind of start is tried with each of these in turn.
enum class GainGuess { equal, by_targets, free, by_spectrum };
constexpr std::size_t kGuesses = 4;

// Small networks are quick to descend on and have relatively more false minima.
std::size_t max_attempts(const Wiring& wiring) {
  return std::clamp<std::size_t>(20'000 / (wiring.num_butterflies() + 1), 2 * kGuesses,
                                 16 * kGuesses);
}

// The catalogue's angles lie between 0 and 90 degrees, which is where the paper's random start puts
// its weights. Later attempts go all round the circle.
Transform start_of(std::size_t attempt, const Wiring& wiring, Neuron neuron, Random& random) {
  const std::size_t round = attempt / kGuesses;
  if (round == 0) return Transform::untrained(wiring, neuron);
  const bool wide = round % 2 == 0;
  const double reach = neuron == Neuron::tangent ? 1.2 : std::numbers::pi;
  std::vector<Block> blocks =
      blocks_of(Neuron::rotation,
                random.uniform_vector(wiring.num_trainable(), wide ? -reach : 0, wide ? reach : 1));
  if (neuron == Neuron::tangent) {
    for (Block& block : blocks) block.b /= block.a;
  }
  return {wiring, neuron, weights_of(neuron, blocks)};
}

Transform with_gains(const Transform& transform, Gains gains) {
  return search::rewired(transform, transform.wiring(), std::move(gains));
}

std::vector<double> column_lengths(const Matrix<double>& rows) {
  std::vector<double> lengths = column_squares(rows);
  for (double& length : lengths) length = std::sqrt(length);
  return lengths;
}

}  // namespace

Fitter::Fitter(const RowPairs& training, const FitOptions& options, Random& random)
    : training_(training),
      options_(options),
      random_(random),
      sketch_(whitened_sketch(training, kSketchRows, random)),
      target_sizes_(column_lengths(sketch_.targets)) {}

Candidate Fitter::run(Stage stage, const Transform& start, const RowPairs& examples,
                      FreeGains gains, std::vector<double> output_sizes) {
  DescentOptions descent{gains, std::move(output_sizes)};
  MinimizeOptions& minimize = descent.minimize;
  minimize.optimizer = options_.optimizer;
  minimize.max_iterations = cancelled() || stage == Stage::score ? 0 : options_.max_iterations;
  minimize.target_value = kTargetError * kTargetError;
  minimize.relative_tolerance = stage == Stage::warm_up  ? 0.05
                                : stage == Stage::search ? 3e-3
                                                         : 1e-3;
  if (options_.on_progress && !cancelled()) {
    minimize.on_progress = [&](const Progress& progress) {
      return options_.on_progress({stage == Stage::refine ? "refining" : "searching", progress.done,
                                   progress.total, std::sqrt(progress.value)});
    };
  }
  Descended result = descend(start, examples, descent);
  iterations_ += result.summary.iterations;
  if (!cancelled()) stopped_ = result.summary.reason;
  return {std::move(result.transform), std::sqrt(result.summary.value), gains};
}

Candidate Fitter::score(const Transform& transform) {
  return run(Stage::score, transform, sketch_, FreeGains::outputs, target_sizes_);
}

Candidate Fitter::improve(const Transform& start, FreeGains gains) {
  return run(Stage::search, start, sketch_, gains, target_sizes_);
}

// Free gains take their signs from a start that hardly resembles the answer, and a wrong sign can
// be a false minimum. So they are first held positive: equal; in proportion to their targets, which
// is right for white inputs; or to the targets over the start's outputs, which may share their
// spectrum.
Candidate Fitter::descend_from(const Transform& start, std::size_t attempt) {
  const auto guess = static_cast<GainGuess>(attempt % kGuesses);
  if (guess == GainGuess::free) return improve(start);
  std::vector<double> gains = target_sizes_;
  if (guess == GainGuess::equal) std::ranges::fill(gains, 1.0);
  const std::vector<double> outputs = column_lengths(start(sketch_.inputs));
  double energy = 0;
  for (std::size_t c = 0; c < gains.size(); ++c) {
    if (guess == GainGuess::by_spectrum && outputs[c] > 0) gains[c] /= outputs[c];
    energy += gains[c] * gains[c] * outputs[c] * outputs[c];
  }
  const double factor = energy > 0 ? std::sqrt(sum_of_squares(target_sizes_) / energy) : 1;
  for (double& gain : gains) gain *= factor;

  const Candidate warm =
      run(Stage::warm_up, with_gains(start, {.outputs = gains}), sketch_, FreeGains::none, gains);
  const Candidate found = run(Stage::search, warm.transform, sketch_, FreeGains::outputs, gains);
  // Attempts are compared with every output counting alike.
  return score(found.transform);
}

Candidate Fitter::search(const Wiring& wiring, Neuron neuron) {
  Candidate best = descend_from(start_of(0, wiring, neuron, random_), 0);
  for (std::size_t attempt = 1; attempt < max_attempts(wiring); ++attempt) {
    if (best.is_exact() || cancelled()) break;
    Candidate next = descend_from(start_of(attempt, wiring, neuron, random_), attempt);
    // With noisy targets nothing is exact. Two starts that agree on a good fit have found the
    // floor.
    const bool agrees = attempt >= kGuesses && best.error < options_.poor_error &&
                        std::abs(next.error - best.error) < 0.01 * best.error;
    if (next.error < best.error) best = std::move(next);
    if (agrees) break;
  }
  return best;
}

// Generalised cross-validation: a model is charged for the share of the data that its parameters
// could explain by chance. It leaves the held-out rows untouched by any choice.
double Fitter::expected_error(const Candidate& candidate) const {
  const Transform& transform = candidate.transform;
  std::size_t parameters = transform.weights().size();
  if (candidate.gains != FreeGains::none) parameters += transform.num_outputs();
  if (candidate.gains == FreeGains::both) parameters += transform.num_inputs();
  const double spare =
      1 - static_cast<double>(parameters) / static_cast<double>(training_.targets.values().size());
  return std::max(candidate.error, 100 * kTargetError) / std::max(spare, 1e-6);
}

// Tries gains of one, and then of one common size, keeping their signs. A fit of an orthogonal map
// is then orthogonal itself.
Candidate Fitter::with_fewest_gains(const Candidate& candidate) {
  const std::vector<double>& gains = candidate.transform.gains().outputs;
  const double common = std::sqrt(sum_of_squares(gains) / static_cast<double>(gains.size()));
  for (const double size : {1.0, common}) {
    std::vector<double> equal = gains;
    for (double& gain : equal) gain = std::copysign(size, gain);
    if (std::ranges::all_of(equal, [](double gain) { return gain == 1; })) equal.clear();
    const Transform start = with_gains(candidate.transform, {.outputs = std::move(equal)});
    if (relative_error(start, training_) > 2 * expected_error(candidate)) continue;
    Candidate simpler = run(Stage::refine, start, training_, FreeGains::none);
    if (expected_error(simpler) <= 1.01 * expected_error(candidate)) return simpler;
  }
  return candidate;
}

Candidate Fitter::finish(const Candidate& found) {
  Candidate best = run(Stage::refine, found.transform, training_, found.gains);
  StopReason stopped = stopped_;
  const auto try_freer = [&](const Transform& start, FreeGains gains) {
    if (best.is_exact() || cancelled()) return;
    const Candidate searched = improve(start, gains);
    if (searched.error > kWorthwhileGain * found.error) return;
    Candidate refined = run(Stage::refine, searched.transform, training_, gains);
    if (expected_error(refined) > kWorthwhileGain * expected_error(best)) return;
    best = std::move(refined);
    stopped = stopped_;
  };
  const Transform& start = found.transform;
  try_freer(start, FreeGains::both);
  if (!options_.neuron && start.neuron() != Neuron::general) {
    const std::vector<Block> blocks = blocks_of(start.neuron(), start.weights());
    try_freer({start.wiring(), Neuron::general, weights_of(Neuron::general, blocks), start.gains()},
              FreeGains::outputs);
  }
  if (best.gains == FreeGains::outputs && best.transform.gains().inputs.empty())
    best = with_fewest_gains(best);
  if (!cancelled()) stopped_ = stopped;
  return best;
}

Candidate Fitter::finish_inverse(const Transform& forward, const RowPairs& reversed) {
  return run(Stage::refine, forward.inverse(), reversed, FreeGains::none);
}

}  // namespace orthonet
