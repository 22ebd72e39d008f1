#include "learn/descent.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "orthonet/training_plan.hpp"

namespace orthonet {
namespace {

// An output with less of the largest one's energy is rounding noise, and must not be amplified.
constexpr double kWeakestOutput = 1e-24;

// On white inputs a descent ends within its first round, and needs no curvature. On others the
// curvature follows the spectrum over many orders of magnitude, and is estimated before each round.
constexpr std::size_t kFirstRound = 50;
constexpr std::size_t kLaterRounds = 150;
// Each estimate is then within about a third, and costs as much as a dozen iterations.
constexpr int kProbes = 20;

// The weighted squared error, as a share of the targets' weighted energy. A point holds the weights
// and then, if they are free, the logarithms of factors on the start's input gains.
class SquaredError {
 public:
  SquaredError(const Transform& start, const RowPairs& examples, const DescentOptions& options)
      : start_(start),
        examples_(examples),
        free_(options.gains),
        plan_(start.wiring(), start.neuron()),
        gains_(start.gains()),
        outputs_(examples.size(), start.num_outputs()),
        importance_(start.num_outputs(), 1.0) {
    const std::vector<double> energy = column_squares(examples.targets);
    if (!options.output_sizes.empty()) {
      const double floor = kWeakestOutput * sum_of_squares(options.output_sizes);
      std::ranges::transform(options.output_sizes, importance_.begin(),
                             [&](double size) { return 1 / (size * size + floor); });
    }
    const double total = std::inner_product(energy.begin(), energy.end(), importance_.begin(), 0.0);
    for (double& importance : importance_) importance /= total;
    if (free_ == FreeGains::both) {
      gains_.inputs.resize(start.num_inputs(), 1.0);
      input_errors_ = examples.inputs;
    }
    first_input_gains_ = gains_.inputs;
    if (!gains_.inputs.empty()) scaled_inputs_ = examples.inputs;
  }

  std::vector<double> first_point() const {
    std::vector<double> point(start_.weights().begin(), start_.weights().end());
    if (free_ == FreeGains::both) point.resize(point.size() + start_.num_inputs());
    return point;
  }

  Transform transform_at(std::span<const double> point) {
    run_forward(point);
    const std::span<const double> weights = point.first(plan_.num_weights());
    return {start_.wiring(), start_.neuron(), {weights.begin(), weights.end()}, gains_};
  }

  // The solved gains minimise the error, so its gradient need not follow how they change.
  double operator()(std::span<const double> point, std::span<double> gradient) {
    run_forward(point);
    const double value = replace_outputs_by_errors();
    run_backward(gradient);
    return value;
  }

  // The diagonal of the Gauss-Newton Hessian, up to a factor: the mean square of the gradient when
  // the errors are random signs.
  std::vector<double> curvature_at(std::span<const double> point) {
    run_forward(point);
    std::vector<double> sizes = output_gains();
    for (std::size_t c = 0; c < sizes.size(); ++c) sizes[c] *= std::sqrt(importance_[c]);
    std::vector<double> curvature(point.size());
    std::vector<double> gradient(point.size());
    Random random(0);
    for (int probe = 0; probe < kProbes; ++probe) {
      for (std::size_t r = 0; r < outputs_.rows(); ++r) {
        std::uint64_t signs = 0;
        for (std::size_t c = 0; c < sizes.size(); ++c, signs >>= 1) {
          if (c % 64 == 0) signs = random.bits();
          outputs_(r, c) = sizes[c] * (static_cast<double>(signs & 1) - 0.5);
        }
      }
      run_backward(gradient);
      for (std::size_t i = 0; i < point.size(); ++i) curvature[i] += gradient[i] * gradient[i];
    }
    // A weight that changes nothing now must not be sent far away.
    const double largest = std::ranges::max(curvature);
    for (double& value : curvature) value = largest > 0 ? value / largest + 1e-12 : 1;
    return curvature;
  }

 private:
  std::vector<double> output_gains() const {
    return gains_.outputs.empty() ? std::vector(outputs_.cols(), 1.0) : gains_.outputs;
  }

  // From the errors that `outputs_` holds.
  void run_backward(std::span<double> gradient) {
    plan_.backward(inputs(), outputs_, input_errors_, gradient.first(plan_.num_weights()));
    const std::span<double> by_gains = gradient.subspan(plan_.num_weights());
    std::ranges::fill(by_gains, 0.0);
    for (std::size_t r = 0; r < input_errors_.rows(); ++r) {
      for (std::size_t c = 0; c < by_gains.size(); ++c) {
        by_gains[c] += input_errors_(r, c) * scaled_inputs_(r, c);
      }
    }
  }

  const Matrix<double>& inputs() const {
    return gains_.inputs.empty() ? examples_.inputs : scaled_inputs_;
  }

  void run_forward(std::span<const double> point) {
    plan_.set_weights(point.first(plan_.num_weights()));
    const std::span<const double> logarithms = point.subspan(plan_.num_weights());
    for (std::size_t c = 0; c < logarithms.size(); ++c) {
      gains_.inputs[c] = first_input_gains_[c] * std::exp(logarithms[c]);
    }
    for (std::size_t r = 0; r < scaled_inputs_.rows(); ++r) {
      for (std::size_t c = 0; c < scaled_inputs_.cols(); ++c) {
        scaled_inputs_(r, c) = gains_.inputs[c] * examples_.inputs(r, c);
      }
    }
    plan_.forward(inputs(), outputs_);
    if (free_ != FreeGains::none) solve_output_gains();
  }

  void solve_output_gains() {
    std::vector<double>& gains = gains_.outputs;
    gains.assign(outputs_.cols(), 0.0);
    std::vector<double> energy(outputs_.cols());
    for (std::size_t r = 0; r < outputs_.rows(); ++r) {
      const double* outputs = outputs_.row(r).data();
      const double* targets = examples_.targets.row(r).data();
      for (std::size_t c = 0; c < gains.size(); ++c) {
        gains[c] += outputs[c] * targets[c];
        energy[c] += outputs[c] * outputs[c];
      }
    }
    for (std::size_t c = 0; c < gains.size(); ++c)
      gains[c] = energy[c] > 0 ? gains[c] / energy[c] : 1;
  }

  double replace_outputs_by_errors() {
    const std::vector<double> gains = output_gains();
    std::vector<double> losses(outputs_.cols());
    for (std::size_t r = 0; r < outputs_.rows(); ++r) {
      double* outputs = outputs_.row(r).data();
      const double* targets = examples_.targets.row(r).data();
      for (std::size_t c = 0; c < gains.size(); ++c) {
        const double error = gains[c] * outputs[c] - targets[c];
        losses[c] += error * error;
        outputs[c] = 2 * importance_[c] * gains[c] * error;
      }
    }
    return std::inner_product(losses.begin(), losses.end(), importance_.begin(), 0.0);
  }

  const Transform& start_;
  const RowPairs& examples_;
  FreeGains free_;
  TrainingPlan<double> plan_;
  Gains gains_;
  std::vector<double> first_input_gains_;
  Matrix<double> scaled_inputs_;
  Matrix<double> outputs_;
  Matrix<double> input_errors_;
  std::vector<double> importance_;
};

}  // namespace

Descended descend(const Transform& start, const RowPairs& examples, const DescentOptions& options) {
  SquaredError error(start, examples, options);
  std::vector<double> point = error.first_point();
  const MinimizeOptions& overall = options.minimize;
  MinimizeSummary total;
  MinimizeOptions round = overall;
  if (overall.on_progress) {
    round.on_progress = [&](const Progress& now) {
      return overall.on_progress(
          {now.phase, total.iterations + now.done, overall.max_iterations, now.value});
    };
  }
  for (bool first = true;; first = false) {
    round.max_iterations =
        std::min(first ? kFirstRound : kLaterRounds, overall.max_iterations - total.iterations);
    if (!first) round.curvature = error.curvature_at(point);
    const MinimizeSummary summary = minimize(std::ref(error), point, round);
    total = {summary.reason, total.iterations + summary.iterations,
             total.evaluations + summary.evaluations,
             first ? summary.initial_value : total.initial_value, summary.value};
    if (summary.reason != StopReason::iteration_limit || total.iterations == overall.max_iterations)
      break;
  }
  return {error.transform_at(point), total};
}

}  // namespace orthonet
