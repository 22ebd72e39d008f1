#include "orthonet/decorrelate.hpp"

#include "commands.hpp"
#include "core/checks.hpp"
#include "input_options.hpp"
#include "io/row_reader.hpp"
#include "learn/search/known_shapes.hpp"
#include "transforms.hpp"

namespace orthonet::cli {
namespace {

// One covariance of this size takes 8 GiB.
constexpr std::size_t kMaxCovarianceSize = 32768;

struct DecorrelateArguments {
  std::string data;
  std::string output;
  ArrayOptions array;
  DecorrelateOptions search;
};

SplitMoments read_moments(RowReader& reader, Context& context) {
  const std::size_t cols = reader.info().cols;
  if (cols > kMaxCovarianceSize) {
    fail("{}: has {} columns, and the limit for a covariance is {}", reader.info().name, cols,
         kMaxCovarianceSize);
  }
  // Each batch also costs a pass over the covariance, which a thousand rows make negligible.
  Matrix<double> batch(std::max<std::size_t>(batch_rows(cols), 1024), cols);
  // A header that lies is found out before the covariances are allocated.
  std::size_t count = reader.read(batch.view());
  SplitMoments moments(cols, context.seed);
  for (; count > 0; count = reader.read(batch.view())) {
    moments.update(std::as_const(batch).view().slice(0, count));
    context.show_progress("reading", reader.fraction_read());
  }
  context.note(reader.notes());
  return moments;
}

void run(DecorrelateArguments& arguments, Context& context) {
  context.will_read(arguments.data);
  context.will_write(arguments.output);
  arguments.array.finite_only = true;
  const auto reader = open_rows(InputFile(arguments.data), arguments.array);
  const ArrayInfo& info = reader->info();
  if (info.cols == 1 && arguments.array.window == 0) {
    fail("{}: holds one column; for a signal, give the length of a row, as in --window 64",
         info.name);
  }
  if (arguments.search.shape.empty() && info.row_shape.size() == 2 &&
      info.row_shape[0] * info.row_shape[1] == info.cols) {
    arguments.search.shape = info.row_shape;
  }
  // A bad option should not have to wait for the end of a long file.
  search::require_keep(arguments.search.keep, info.cols);
  search::likely_heights(info.cols, arguments.search.shape);
  const SplitMoments moments = read_moments(*reader, context);
  if (moments.training().count() < 2) {
    fail("{}: a covariance takes at least 2 {}", info.name,
         arguments.array.window > 0 ? "windows" : "rows");
  }
  arguments.search.on_progress = context.progress();
  const Transform transform = decorrelate(moments, arguments.search);
  save(transform, arguments.output);
  context.print(describe(transform));
}

}  // namespace

void add_decorrelate(Command& program) {
  Command command = program.subcommand(
      "decorrelate", "Learn a fast PCA from rows of data",
      "orthonet decorrelate data.csv -o t.safetensors\n"
      "orthonet decorrelate signal.csv --window 64 -o t.safetensors\n"
      "orthonet decorrelate images.idx.gz --stages 30 --keep 50 -o t.safetensors");
  auto& arguments = command.make_options<DecorrelateArguments>();
  DecorrelateOptions& search = arguments.search;
  command.option("data", arguments.data, "The rows: .npy, IDX or text")
      .required()
      .value_name("FILE");
  add_model_output(command, arguments.output);
  command.option("--stages", search.stages, "The most stages (default: 2 ceil(log2 N))")
      .value_name("N");
  command.option("--keep", search.keep, "Keep only this many outputs, the strongest")
      .value_name("N");
  add_shape_option(command, search.shape, "Each row is a picture of this height and width");
  command
      .option("--noise-floor", search.noise_floor,
              "The share of the mean variance that is added to each (default: 0.001)")
      .value_name("SHARE");
  command
      .option("--dct-margin", search.dct_margin,
              "The lead over the DCT that a learned network needs (default: up to 0.5)")
      .value_name("DB");
  command.option("--max-iterations", search.max_iterations, "Of each descent (default: by size)")
      .value_name("N");
  add_array_options(command, arguments.array);
  command.on_run([&arguments](Context& context) { run(arguments, context); });
}

}  // namespace orthonet::cli
