#include "orthonet/diagonalize.hpp"

#include "commands.hpp"
#include "input_options.hpp"
#include "transforms.hpp"

namespace orthonet::cli {
namespace {

struct DiagonalizeArguments {
  std::string matrix;
  std::string output;
  std::string eigenvalues;
  ArrayOptions array;
  DiagonalizeOptions search;
};

void run(DiagonalizeArguments& arguments, Context& context) {
  context.will_read(arguments.matrix);
  context.will_write(arguments.output);
  if (!arguments.eigenvalues.empty()) context.will_write(arguments.eigenvalues);
  const Matrix<double> matrix = load_examples(arguments.matrix, arguments.array, context);
  arguments.search.on_progress = context.progress();
  const Transform transform = diagonalize(matrix, arguments.search);
  save(transform, arguments.output);
  if (!arguments.eigenvalues.empty()) {
    const std::vector<double> values = transformed_diagonal(transform, matrix);
    save_array(MatrixView<const double>(values.data(), values.size(), 1), arguments.eigenvalues);
  }
  context.print(describe(transform));
}

}  // namespace

void add_diagonalize(Command& program) {
  Command command = program.subcommand(
      "diagonalize", "Find a fast approximate eigenbasis of a symmetric matrix",
      "orthonet diagonalize laplacian.npy -o t.safetensors --eigenvalues values.csv\n"
      "orthonet diagonalize kernel.csv --stages 20 -o t.safetensors");
  auto& arguments = command.make_options<DiagonalizeArguments>();
  DiagonalizeOptions& search = arguments.search;
  command.option("matrix", arguments.matrix, "The matrix: .npy or text")
      .required()
      .value_name("FILE");
  add_model_output(command, arguments.output);
  command
      .option("--eigenvalues", arguments.eigenvalues, "Where to save the approximate eigenvalues")
      .value_name("FILE");
  command.option("--butterflies", search.butterflies, "The most rotations (default: 2 N log2 N)")
      .value_name("N");
  command.option("--stages", search.stages, "The most stages (default: any number)")
      .value_name("N");
  command.option("--keep", search.keep, "Keep only this many outputs, the lowest").value_name("N");
  add_shape_option(command, search.shape, "The rows stand for a grid of this height and width");
  command.option("--max-iterations", search.max_iterations, "Of each descent (default: by size)")
      .value_name("N");
  add_table_options(command, arguments.array.format);
  command.on_run([&arguments](Context& context) { run(arguments, context); });
}

}  // namespace orthonet::cli
