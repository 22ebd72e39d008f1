#include "orthonet/export.hpp"

#include "commands.hpp"
#include "core/checks.hpp"
#include "core/text.hpp"
#include "input_options.hpp"
#include "io/model_file.hpp"
#include "io/tensor_file.hpp"
#include "orthonet/files.hpp"

namespace orthonet::cli {
namespace {

struct ExportArguments {
  std::string path;
  std::string output;
  ExportOptions code;
  std::optional<bool> float32;
};

Report export_matrix(const Transform& transform, const ExportArguments& arguments) {
  const ExportOptions& code = arguments.code;
  if (!code.name.empty() || code.arithmetic != Arithmetic::float32 || code.unroll) {
    fail("{}: --name, --arithmetic, --unroll and --tables are for C", arguments.output);
  }
  const Matrix<double> matrix = transform.to_dense();
  const bool float32 = arguments.float32.value_or(false);
  float32 ? save_array(Matrix<float>(matrix.view()), arguments.output)
          : save_array(matrix, arguments.output);
  return Report()
      .set("rows", matrix.rows())
      .set("columns", matrix.cols())
      .set("dtype", std::string(float32 ? "float32" : "float64"))
      .set("output", arguments.output);
}

Report export_file(const ExportArguments& arguments) {
  const bool wants_matrix = ends_with_ignoring_case(arguments.output, ".npy");
  if (!wants_matrix && !arguments.output.ends_with(".c")) {
    fail("{}: the output ends in .c for C, or in .npy for the matrix", arguments.output);
  }
  if (!wants_matrix && arguments.float32) fail("--dtype is for .npy; C takes --arithmetic");
  const auto saved = get_saved(TensorFile::load(arguments.path));
  if (const auto* model = std::get_if<Model>(&saved)) {
    if (wants_matrix) fail("{}: is a model, which has no matrix; export it to .c", arguments.path);
    return export_c(*model, arguments.output, arguments.code);
  }
  const auto& transform = std::get<Transform>(saved);
  return wants_matrix ? export_matrix(transform, arguments)
                      : export_c(transform, arguments.output, arguments.code);
}

}  // namespace

void add_export(Command& program) {
  Command command =
      program.subcommand("export", "Write a transform or a model as C, or a transform's matrix",
                         "orthonet export t.safetensors -o t.c\n"
                         "orthonet export t.safetensors -o t.c --arithmetic q15 --name ecg\n"
                         "orthonet export t.safetensors -o matrix.npy --dtype float32");
  auto& arguments = command.make_options<ExportArguments>();
  ExportOptions& code = arguments.code;
  command.option("file", arguments.path, "A .safetensors file that orthonet wrote")
      .required()
      .value_name("FILE");
  command.option("-o,--output", arguments.output, "A .c file, whose .h goes beside it, or a .npy")
      .required()
      .value_name("FILE");
  command.option("--name", code.name, "What the C names start with (default: the output's name)");
  command
      .parsed_option("--arithmetic", "float (the default), q15, q31 or lossless",
                     [&code](const std::string& name) { code.arithmetic = parse_arithmetic(name); })
      .value_name("KIND");
  command.flag("--unroll", "Write every butterfly out (default: in small networks)",
               [&code] { code.unroll = true; });
  command.flag("--tables", "Loop over tables instead", [&code] { code.unroll = false; });
  add_dtype_option(command, arguments.float32, "Of the matrix: float32 or float64 (the default)");
  command.on_run([&arguments](Context& context) {
    context.will_read(arguments.path);
    context.will_write(arguments.output);
    context.print(export_file(arguments));
  });
}

}  // namespace orthonet::cli
