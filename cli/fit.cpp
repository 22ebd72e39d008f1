#include "orthonet/fit.hpp"

#include <optional>
#include <string>
#include <vector>

#include "commands.hpp"
#include "core/checks.hpp"
#include "core/text.hpp"
#include "input_options.hpp"
#include "io/input_file.hpp"
#include "orthonet/files.hpp"
#include "transforms.hpp"

namespace orthonet::cli {
namespace {

struct FitArguments {
  std::string inputs;
  std::string targets;
  std::string output;
  std::string wiring = "auto";
  std::optional<Size> size;
  std::size_t depth = 0;
  FitOptions fit;
  ArrayOptions reading;
  std::vector<std::string> target_columns;
};

bool names_a_file(const std::string& wiring) {
  return wiring.find_first_of("./") != std::string::npos;
}

std::optional<Wiring> choose_wiring(const FitArguments& arguments, std::size_t cols) {
  const std::string& name = arguments.wiring;
  if (arguments.depth != 0) {
    if (name != "auto" && name != "butterfly") fail("--depth is for --wiring butterfly alone");
    return Wiring::butterfly(cols, arguments.depth);
  }
  const bool is_file = names_a_file(name);
  if (arguments.size && (is_file || name == "auto")) fail("--size needs a named --wiring");
  if (is_file) return load_wiring(name);
  if (name == "auto") return std::nullopt;
  const Size size = arguments.size.value_or(Size{.cols = cols / wires_per_point(name)});
  return size.rows ? Wiring::named(name, *size.rows, size.cols) : Wiring::named(name, size.cols);
}

void run(const FitArguments& arguments, Context& context) {
  context.will_read(arguments.inputs);
  context.will_read(arguments.targets);
  if (names_a_file(arguments.wiring)) context.will_read(arguments.wiring);
  context.will_write(arguments.output);
  const auto inputs = load_examples(arguments.inputs, arguments.reading, context);
  ArrayOptions target_reading = arguments.reading;
  target_reading.columns = arguments.target_columns;
  const auto targets = load_examples(arguments.targets, target_reading, context);
  if (inputs.rows() != targets.rows()) {
    fail("{} has {} but {} has {}; each input needs one target{}", input_name(arguments.inputs),
         count_of(inputs.rows(), "row"), input_name(arguments.targets), targets.rows(),
         inputs.cols() == 1 ? " (--window cuts a signal into rows)" : "");
  }
  FitOptions options = arguments.fit;
  options.wiring = choose_wiring(arguments, inputs.cols());
  options.seed = context.seed;
  options.on_progress = context.progress();

  const Transform transform = fit(inputs, targets, options);
  save(transform, arguments.output);
  context.print(describe(transform));
  if (transform.report().flag("poor_fit")) {
    context.note(fmt::format("{} was saved, but it is a poor fit", arguments.output));
  }
}

void add_learning_options(Command& command, FitOptions& options) {
  command
      .parsed_option("--neuron", "auto (default), rotation, tangent, scaled or general",
                     [&options](const std::string& name) {
                       if (name != "auto") options.neuron = parse_neuron(name);
                     })
      .value_name("NAME");
  command
      .parsed_option(
          "--optimizer", "lbfgs (default) or cg, conjugate gradient",
          [&options](const std::string& name) { options.optimizer = parse_optimizer(name); })
      .value_name("NAME");
  command.flag("--inverse", options.inverse, "Learn the map from the targets back to the inputs");
  command
      .option("--held-out", options.held_out,
              fmt::format("The share of rows kept to measure the error on (default: {})",
                          options.held_out))
      .value_name("SHARE");
  command.option(
      "--max-iterations", options.max_iterations,
      fmt::format("The most iterations of one descent (default: {})", options.max_iterations));
}

}  // namespace

void add_fit(Command& program) {
  Command command = program.subcommand(
      "fit", "Learn a fast transform from input and target rows",
      "orthonet fit inputs.npy targets.npy -o t.safetensors\n"
      "orthonet fit signal.csv spectra.npy --window 256 --wiring dct2 -o t.safetensors");
  auto& arguments = command.make_options<FitArguments>();
  command.option("inputs", arguments.inputs, "Input rows: .npy, CSV or IDX")
      .value_name("FILE")
      .required();
  command.option("targets", arguments.targets, "The row that each input should become")
      .value_name("FILE")
      .required();
  add_model_output(command, arguments.output);
  command
      .option("--wiring", arguments.wiring,
              "auto (default), a .json file, or one of " + listed(wiring_names()))
      .value_name("NAME");
  command.option("--size", arguments.size, "For images, the named wiring's shape, such as 8x8")
      .value_name("ROWSxCOLS");
  command.option("--depth", arguments.depth, "Use a butterfly wiring of this many stages");
  add_learning_options(command, arguments.fit);
  command.option("--target-columns", arguments.target_columns, "As --columns, for the targets")
      .value_name("A,B");
  add_array_options(command, arguments.reading);
  command.on_run([&arguments](Context& context) { run(arguments, context); });
}

}  // namespace orthonet::cli
