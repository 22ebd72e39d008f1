#include <fmt/ranges.h>

#include <string>
#include <utility>
#include <vector>

#include "commands.hpp"
#include "core/checks.hpp"
#include "core/text.hpp"
#include "learn/paper_tables.hpp"

namespace orthonet::cli {
namespace {

using paper::Experiment;
using paper::Outcome;

std::string heading(const Experiment& experiment) {
  return fmt::format(
      "{}Table {}: {} with {} neurons, whose backward pass takes {} multiplications and {} "
      "additions\n"
      "{:>4} {:>4} | {:^29} | {:^35} | {:^12} | failed\n"
      "{:>9} | {:>14} {:>14} | {:>17} {:>17} | {:>5} {:>6} | starts\n",
      experiment.table == 1 ? "" : "\n", experiment.table, experiment.wiring,
      to_string(experiment.neuron), experiment.multiplications, experiment.additions, "N", "P",
      "epochs: mean (deviation)", "milliseconds: mean (deviation)", "weights", "", "ours", "paper",
      "ours", "paper", "ours", "paper");
}

std::string text_line(const Experiment& experiment, const Outcome& outcome) {
  const auto epochs = [](const paper::Line& line) {
    return fmt::format("{:.0f} ({:.1f})", line.mean_epochs, line.epochs_deviation);
  };
  const auto time = [](const paper::Line& line, int digits) {
    return fmt::format("{0:.{2}f} ({1:.{2}f})", 1e3 * line.mean_seconds,
                       1e3 * line.seconds_deviation, digits);
  };
  const paper::Line& ours = outcome.measured;
  const paper::Line& theirs = experiment.published;
  return fmt::format("{:>4} {:>4} | {:>14} {:>14} | {:>17} {:>17} | {:>5} {:>6} | {:>6}\n",
                     experiment.size, experiment.size / 2, epochs(ours), epochs(theirs),
                     time(ours, 2), time(theirs, 0), ours.weights, theirs.weights,
                     outcome.failed_starts);
}

void add_line(Report& report, const std::string& prefix, const paper::Line& line) {
  report.set(prefix + "mean_epochs", line.mean_epochs)
      .set(prefix + "epochs_deviation", line.epochs_deviation)
      .set(prefix + "mean_seconds", line.mean_seconds)
      .set(prefix + "seconds_deviation", line.seconds_deviation)
      .set(prefix + "weights", line.weights);
}

std::string json_line(const Experiment& experiment, const Outcome& outcome) {
  Report report;
  report.set("table", std::int64_t{experiment.table})
      .set("wiring", std::string(experiment.wiring))
      .set("neuron", std::string(to_string(experiment.neuron)))
      .set("size", experiment.size)
      .set("vectors", experiment.size / 2)
      .set("multiplications", std::int64_t{experiment.multiplications})
      .set("additions", std::int64_t{experiment.additions})
      .set("failed_starts", outcome.failed_starts);
  add_line(report, "", outcome.measured);
  add_line(report, "paper_", experiment.published);
  return json_object(report);
}

void reproduce(std::size_t starts, Context& context) {
  if (starts == 0) fail("--starts must be at least 1");
  const std::vector<Experiment> experiments = paper::experiments();
  std::vector<std::string> lines;
  int table = 0;
  for (const Experiment& experiment : experiments) {
    context.show_progress(
        "training", static_cast<double>(lines.size()) / static_cast<double>(experiments.size()));
    const Outcome outcome = paper::run(experiment, starts, context.seed);
    const bool opens_table = std::exchange(table, experiment.table) != experiment.table;
    lines.push_back(context.json ? json_line(experiment, outcome)
                                 : (opens_table ? heading(experiment) : "") +
                                       text_line(experiment, outcome));
  }
  context.clear_progress();
  if (context.json)
    return context.print_text(fmt::format("{{\"lines\": [{}]}}\n", fmt::join(lines, ", ")));
  context.print_text(
      fmt::format("{}\nConjugate gradient until E < 1e-9, from {} sets of weights uniform in [0, "
                  "1]. Means leave\n"
                  "out failed starts. The paper's times are from a 1.4 GHz Celeron M.\n",
                  fmt::join(lines, ""), starts));
}

}  // namespace

void add_reproduce_transforms(Command& reproduce_command) {
  Command command = reproduce_command.subcommand(
      "transforms", "Train Tables 1 to 3 of Stasiak and Yatsymirskyy's paper",
      "orthonet reproduce transforms --seed 1");
  auto& starts = command.make_options<std::size_t>();
  starts = 10;
  command.option("--starts", starts, "Random starts for each line (default: 10)");
  command.on_run([&starts](Context& context) { reproduce(starts, context); });
}

}  // namespace orthonet::cli
