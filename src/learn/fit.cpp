#include "orthonet/fit.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "core/checks.hpp"
#include "learn/fitter.hpp"
#include "learn/wiring_choice.hpp"

namespace orthonet {
namespace {

void check(MatrixView<const double> inputs, MatrixView<const double> targets,
           const FitOptions& options) {
  if (inputs.rows() != targets.rows()) {
    fail("fit: there are {} rows of inputs but {} rows of targets", inputs.rows(), targets.rows());
  }
  if (inputs.empty() || targets.empty()) fail("fit: there are no examples");
  if (!(options.held_out >= 0 && options.held_out < 1)) {
    fail("fit: the held-out share must be at least 0 and below 1, not {}", options.held_out);
  }
  require_finite(inputs, "fit: the inputs");
  require_finite(targets, "fit: the targets");
  if (!options.wiring) return;
  const Wiring& wiring = *options.wiring;
  if (inputs.cols() != wiring.inputs.size() || targets.cols() > wiring.outputs.size()) {
    fail(
        "fit: the examples have {} inputs and {} targets, but the wiring has {} inputs and {} "
        "outputs",
        inputs.cols(), targets.cols(), wiring.inputs.size(), wiring.outputs.size());
  }
}

void require_usable_energy(const Matrix<double>& rows, std::string_view what) {
  const double energy = sum_of_squares(rows.values());
  if (std::ranges::all_of(rows.values(), [](double value) { return value == 0; })) {
    fail("fit: the {} of the training rows are all zero", what);
  }
  if (energy < 1e-120 || energy > 1e120) {
    fail("fit: the {} are too {} to square; rescale them", what, energy < 1 ? "small" : "large");
  }
}

// The training rows, then the held-out ones: at least one of each where there are two.
std::pair<RowPairs, RowPairs> split(MatrixView<const double> inputs,
                                    MatrixView<const double> targets, double held_out,
                                    Random& random) {
  const std::vector<std::size_t> order = random.permutation(inputs.rows());
  const auto wanted =
      static_cast<std::size_t>(std::lround(held_out * static_cast<double>(order.size())));
  const std::size_t count =
      std::min(held_out > 0 ? std::max<std::size_t>(wanted, 1) : 0, order.size() - 1);
  return {select_rows(inputs, targets, std::span(order).subspan(count)),
          select_rows(inputs, targets, std::span(order).first(count))};
}

Candidate search(Fitter& fitter, const RowPairs& training, const FitOptions& options) {
  if (!options.wiring) return choose_wiring(fitter, training, options);
  const Neuron neuron = options.neuron.value_or(Neuron::rotation);
  const std::size_t outputs = training.targets.cols();
  if (outputs == options.wiring->outputs.size()) return fitter.search(*options.wiring, neuron);
  return fitter.search(Transform::untrained(*options.wiring).truncated(outputs).wiring(), neuron);
}

std::string verdict(double training_error, std::optional<double> held_out_error,
                    double poor_error) {
  const double error = held_out_error.value_or(training_error);
  const std::string measured = fmt::format("the relative error is {:.2g} on {}", error,
                                           held_out_error ? "held-out rows" : "the training rows");
  if (error <= poor_error) {
    return held_out_error ? "Good fit: " + measured + "."
                          : "Unchecked fit: " + measured + ", and none were held out.";
  }
  const std::string_view cause =
      training_error < error / 2
          ? "The training rows fit much better, so more rows are needed."
          : "The map may have no fast form on this wiring, or the targets may be noisy.";
  return fmt::format("Poor fit: {}. {}", measured, cause);
}

Report report_on(const Candidate& result, const Fitter& fitter, const RowPairs& training,
                 const RowPairs& held_out, const FitOptions& options) {
  Report report;
  report.set("wiring", result.transform.wiring().name)
      .set("neuron", std::string(to_string(result.transform.neuron())))
      .set("training_rows", training.size())
      .set("held_out_rows", held_out.size())
      .set("training_error", result.error);
  std::optional<double> held_out_error;
  if (held_out.size() > 0) {
    held_out_error = relative_error(result.transform, held_out);
    report.set("held_out_error", *held_out_error);
  }
  return report.set("iterations", fitter.iterations())
      .set("stopped", std::string(to_string(fitter.stopped())))
      .set("poor_fit", !(held_out_error.value_or(result.error) <= options.poor_error))
      .set("verdict", verdict(result.error, held_out_error, options.poor_error));
}

}  // namespace

Transform fit(MatrixView<const double> inputs, MatrixView<const double> targets,
              const FitOptions& options) {
  check(inputs, targets, options);
  Random random(options.seed);
  auto [training, held_out] = split(inputs, targets, options.held_out, random);
  require_usable_energy(training.inputs, "inputs");
  require_usable_energy(training.targets, "targets");

  Fitter fitter(training, options, random);
  Candidate result = fitter.finish(search(fitter, training, options));
  if (options.inverse) {
    for (RowPairs* examples : {&training, &held_out})
      std::swap(examples->inputs, examples->targets);
    result = fitter.finish_inverse(result.transform, training);
  }
  return result.transform.with_report(report_on(result, fitter, training, held_out, options));
}

}  // namespace orthonet
