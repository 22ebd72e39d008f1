#include "orthonet/factorize.hpp"

#include "commands.hpp"
#include "input_options.hpp"
#include "transforms.hpp"

namespace orthonet::cli {
namespace {

struct FactorizeArguments {
  std::string matrix;
  std::string output;
  ArrayOptions array;
  FactorizeOptions search;
};

void run(FactorizeArguments& arguments, Context& context) {
  context.will_read(arguments.matrix);
  context.will_write(arguments.output);
  const Matrix<double> matrix = load_examples(arguments.matrix, arguments.array, context);
  arguments.search.seed = context.seed;
  arguments.search.on_progress = context.progress();
  const Transform transform = factorize(matrix, arguments.search);
  save(transform, arguments.output);
  context.print(describe(transform));
}

}  // namespace

void add_factorize(Command& program) {
  Command command = program.subcommand(
      "factorize", "Find a fast algorithm for a matrix",
      "orthonet factorize matrix.npy -o t.safetensors\n"
      "orthonet factorize measured.csv --tolerance 0.1 --stages 12 -o t.safetensors");
  auto& arguments = command.make_options<FactorizeArguments>();
  FactorizeOptions& search = arguments.search;
  command.option("matrix", arguments.matrix, "The matrix, with a row for each output: .npy or text")
      .required()
      .value_name("FILE");
  add_model_output(command, arguments.output);
  command.option("--butterflies", search.butterflies, "The most butterflies (default: 2 N log2 N)")
      .value_name("N");
  command.option("--stages", search.stages, "The most stages (default: any number)")
      .value_name("N");
  command
      .option("--tolerance", search.tolerance,
              "The largest relative error of a fast form (default: 0.05)")
      .value_name("SHARE");
  command.option("--max-iterations", search.max_iterations, "Of each descent (default: by size)")
      .value_name("N");
  add_table_options(command, arguments.array.format);
  command.on_run([&arguments](Context& context) { run(arguments, context); });
}

}  // namespace orthonet::cli
