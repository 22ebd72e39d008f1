#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "commands.hpp"
#include "core/checks.hpp"
#include "core/text.hpp"
#include "input_options.hpp"
#include "io/output_file.hpp"
#include "io/row_reader.hpp"
#include "io/row_writer.hpp"
#include "io/window_joiner.hpp"
#include "orthonet/files.hpp"

namespace orthonet::cli {
namespace {

struct ApplyOptions {
  std::string transform;
  std::string input;
  std::string output = "-";
  bool inverse = false;
  bool join = false;
  std::optional<std::size_t> length;
  std::optional<bool> float32;
  ArrayOptions reading;
};

[[noreturn]] void fail_width(const ArrayInfo& info, std::size_t wanted) {
  fail("{}: has {}, but the transform takes {}{}", info.name, count_of(info.cols, "column"), wanted,
       info.cols == 1 ? fmt::format("; --window {} cuts a signal into rows", wanted)
       : info.cols > wanted && !info.rows ? "; --columns chooses some"
                                          : "");
}

/// Takes a file of another width as one row, if it holds just enough numbers: a vector or an image.
template <Real T>
Matrix<T> read_single_row(RowReader& reader, std::size_t width) {
  const std::size_t cols = reader.info().cols;
  if (width % cols != 0) fail_width(reader.info(), width);
  Matrix<T> rows(width / cols + 1, cols);
  if (reader.read(rows.view()) != width / cols) fail_width(reader.info(), width);
  return Matrix<T>(MatrixView(rows.data(), 1, width));
}

/// Returns the number of rows.
template <Real T>
std::size_t stream(const Transform& transform, RowReader& reader, RowWriter<T>& writer,
                   Context& context) {
  const std::size_t batch = batch_rows(transform.wiring().num_wires);
  Matrix<T> x(batch, transform.num_inputs());
  Matrix<T> y(batch, transform.num_outputs());
  std::size_t total = 0;
  while (const std::size_t count = reader.read(x.view())) {
    transform.apply(x.view().slice(0, count), y.view().slice(0, count));
    writer.write(y.view().slice(0, count));
    total += count;
    context.show_progress("applying", reader.fraction_read(), count_of(total, "row"));
  }
  return total;
}

template <Real T>
std::size_t apply_as(const Transform& transform, RowReader& reader, const ApplyOptions& options,
                     Context& context) {
  const std::size_t width = transform.num_outputs();
  const bool single = reader.info().cols != transform.num_inputs();
  const bool flat = options.join || (single && reader.info().row_shape.empty());
  auto writer = create_rows<T>(options.output, options.join ? 1 : width, flat);
  if (options.join) {
    const std::size_t hop = options.reading.hop == 0 ? width : options.reading.hop;
    writer = join_windows(std::move(writer), width, hop, options.length);
  }
  std::size_t rows = 1;
  if (single) {
    writer->write(transform(read_single_row<T>(reader, transform.num_inputs())));
    if (!flat) context.note(reader.info().name + ": took the whole file as one row");
  } else {
    rows = stream(transform, reader, *writer, context);
  }
  writer->commit();
  return rows;
}

/// Opens the input, and settles whether the windows are to be cut from it or joined from it.
std::unique_ptr<RowReader> open_input(const Transform& transform, ApplyOptions& options) {
  ArrayOptions& reading = options.reading;
  auto reader =
      open_rows(InputFile(options.input), {.format = reading.format, .columns = reading.columns});
  const bool is_signal = reader->info().cols == 1 || reader->info().cols != transform.num_inputs();
  if (reading.window != 0 && !is_signal && options.inverse) options.join = true;
  if (reading.window != 0 && (is_signal || options.join)) {
    const std::size_t wanted = is_signal ? transform.num_inputs() : transform.num_outputs();
    if (reading.window != wanted) {
      fail("--window is {}, but {} works on windows of {}", reading.window, options.transform,
           wanted);
    }
  }
  if (options.length && !options.join) fail("--length needs --join, or --inverse with --window");
  if (options.join && (!is_signal || reading.window == 0)) return reader;
  reading.pad_tail = true;
  return cut_into_windows(std::move(reader), reading);
}

void run(ApplyOptions options, Context& context) {
  context.will_read(options.transform);
  // Rows may be transformed in place, unless the file has other columns too.
  if (!options.reading.columns.empty() || is_standard_output(options.output)) {
    context.will_read(options.input);
  }
  context.will_write(options.output);
  Transform transform = load_transform(options.transform);
  if (options.inverse) transform = transform.inverse();
  const auto reader = open_input(transform, options);
  const bool float32 = options.float32.value_or(reader->info().is_float32);
  const std::size_t rows = float32 ? apply_as<float>(transform, *reader, options, context)
                                   : apply_as<double>(transform, *reader, options, context);
  context.note(reader->notes());
  if (rows == 0) context.note(reader->info().name + ": holds no rows");
  if (is_standard_output(options.output) && !context.json) return;
  context.print(Report()
                    .set("rows", rows)
                    .set("columns", transform.num_outputs())
                    .set("joined", options.join)
                    .set("dtype", std::string(float32 ? "float32" : "float64"))
                    .set("output", options.output));
}

}  // namespace

void add_apply(Command& program) {
  Command command = program.subcommand(
      "apply", "Run a transform on each row of a file, of any length",
      "orthonet apply t.safetensors rows.npy -o out.npy\n"
      "orthonet apply t.safetensors signal.csv --window 256 -o spectra.npy\n"
      "orthonet apply t.safetensors spectra.npy --inverse --window 256 -o signal.csv");
  auto& options = command.make_options<ApplyOptions>();
  command.option("transform", options.transform, "A saved transform").value_name("FILE").required();
  command.option("input", options.input, "Rows: .npy, CSV or IDX; - for standard input")
      .value_name("FILE")
      .required();
  command.option("-o,--output", options.output, ".npy, .csv or .tsv (default: standard output)")
      .value_name("FILE");
  command.flag("--inverse", options.inverse,
               "Run the inverse; with --window, join its rows into a signal");
  command.flag("--join", options.join, "Join the output rows into one signal, averaging overlaps");
  command.option("--length", options.length, "End the joined signal after this many samples")
      .value_name("N");
  add_dtype_option(command, options.float32,
                   "float32 or float64 (default: float32 only for float32 files)");
  add_array_options(command, options.reading);
  command.on_run([&options](Context& context) { run(options, context); });
}

}  // namespace orthonet::cli
