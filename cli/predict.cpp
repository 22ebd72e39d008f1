#include <algorithm>
#include <memory>
#include <optional>
#include <string>

#include "commands.hpp"
#include "core/checks.hpp"
#include "core/text.hpp"
#include "input_options.hpp"
#include "io/csv_writer.hpp"
#include "io/output_file.hpp"
#include "io/row_writer.hpp"
#include "model/levels.hpp"
#include "models.hpp"
#include "orthonet/model_files.hpp"

namespace orthonet::cli {
namespace {

struct PredictArguments {
  std::string model;
  std::string path;
  std::string output = "-";
  std::vector<std::string> keep;
  PredictOptions wanted;
  TableFormat format;
};

// A row holds the kept cells, the prediction, and then what else was asked for.
class TableOutput {
 public:
  TableOutput(const PredictArguments& options, const Model& model, ColumnReader& reader)
      : csv_(options.output), model_(model), reader_(reader) {
    const ColumnNames known = reader.column_names();
    for (const std::string& name : options.keep) kept_.push_back(known.locate(name));
    std::vector<std::string> names;
    for (const std::size_t index : kept_) csv_.text(names.emplace_back(reader.names()[index]));
    for (const std::string& name : model.target_names()) {
      csv_.text(std::ranges::count(names, name) > 0 ? "predicted " + name : name);
    }
    if (options.wanted.probabilities) {
      for (const std::string& label : model.classes()) csv_.text("p(" + label + ")");
    }
    for (std::size_t f = 0; options.wanted.features && f < model.feature_variances().size(); ++f) {
      csv_.text(fmt::format("feature {}", f + 1));
    }
    csv_.end_row();
  }

  void write(const Prediction& prediction, std::size_t rows) {
    std::vector<std::vector<std::string_view>> kept;
    kept.reserve(kept_.size());
    for (const std::size_t index : kept_) kept.push_back(reader_.cells(index));
    for (std::size_t r = 0; r < rows; ++r) {
      for (const auto& cells : kept) csv_.text(cells[r]);
      if (!prediction.labels.empty()) csv_.text(model_.classes()[prediction.labels[r]]);
      for (const double value : prediction.values.row(r)) csv_.number(value);
      for (const float value : prediction.features.row(r)) csv_.number(value);
      csv_.end_row();
    }
  }

  void commit() { csv_.commit(); }

 private:
  CsvWriter csv_;
  const Model& model_;
  ColumnReader& reader_;
  std::vector<std::size_t> kept_;
};

// An array holds one thing: the features, the probabilities, or else the predictions.
class ArrayOutput {
 public:
  ArrayOutput(const PredictArguments& options, const Model& model, ColumnReader& /*reader*/)
      : wanted_(options.wanted) {
    if (!options.keep.empty() || (wanted_.features && wanted_.probabilities)) {
      fail("a .npy file holds one array; write CSV to combine --keep, --proba and --features");
    }
    std::size_t cols = model.target_names().size();
    if (wanted_.features) cols = model.feature_variances().size();
    if (wanted_.probabilities) cols = model.classes().size();
    const bool is_plain = !wanted_.features && !wanted_.probabilities;
    for (std::size_t c = 0; is_plain && c < model.classes().size(); ++c) {
      const auto number = plain_number(model.classes()[c]);
      if (!number)
        fail("the label {} is no number; write CSV, not .npy", excerpt(model.classes()[c]));
      labels_.push_back(*number);
    }
    writer_ = create_rows<double>(options.output, cols, is_plain && cols == 1);
  }

  void write(const Prediction& prediction, std::size_t rows) {
    if (wanted_.features) return writer_->write(Matrix<double>(prediction.features.view()));
    if (labels_.empty()) return writer_->write(prediction.values);
    Matrix<double> labels(rows, 1);
    for (std::size_t r = 0; r < rows; ++r) labels(r, 0) = labels_[prediction.labels[r]];
    writer_->write(labels);
  }

  void commit() { writer_->commit(); }

 private:
  PredictOptions wanted_;
  std::vector<double> labels_;
  std::unique_ptr<RowWriter<double>> writer_;
};

template <class Output>
void stream(const PredictArguments& options, Context& context) {
  const Model model = load_model(options.model);
  if (options.wanted.probabilities && model.task() == Task::regression) {
    fail("{}: is a regression, which has no probabilities", options.model);
  }
  if (options.wanted.features && !model.has_rotation()) {
    fail("{}: has too many features to store their rotation unasked; train with --keep-rotation",
         options.model);
  }
  ColumnReader reader(options.path, options.format);
  InputBlock block(reader, model, {});
  Output output(options, model, reader);
  const std::size_t width = reader.names().size() + model.feature_variances().size();
  std::size_t total = 0, missing = 0, unseen = 0;
  while (const std::size_t rows =
             reader.read(std::clamp<std::size_t>((1 << 21) / width, 1, 8192))) {
    const Prediction prediction = model.predict(block.inputs(), options.wanted);
    output.write(prediction, rows);
    total += rows;
    missing += prediction.missing_cells;
    unseen += prediction.unseen_cells;
    context.show_progress("predicting", reader.fraction_read(), count_of(total, "row"));
  }
  output.commit();
  context.note(reader.notes());
  if (missing > 0) context.note(reader.file_name() + ": " + count_of(missing, "missing cell"));
  if (unseen > 0) {
    context.note(fmt::format("{}: {} with a category that training did not learn",
                             reader.file_name(), count_of(unseen, "cell")));
  }
  context.clear_progress();
  if (context.json || !is_standard_output(options.output)) {
    context.print(
        Report().set("rows", total).set("missing_cells", missing).set("unseen_cells", unseen));
  }
}

}  // namespace

void add_predict(Command& program) {
  Command command = program.subcommand("predict", "Apply a model to new rows, as a stream",
                                       "orthonet predict m.safetensors new.csv --proba --keep id\n"
                                       "orthonet predict m.safetensors x.npy --features -o z.npy");
  auto& options = command.make_options<PredictArguments>();
  command.option("model", options.model, "What train wrote").value_name("FILE").required();
  command.option("data", options.path, "The rows").value_name("FILE").required();
  command
      .option("-o,--output", options.output, "CSV, TSV or .npy (default: CSV on standard output)")
      .value_name("FILE");
  command.flag("--proba", options.wanted.probabilities, "Add each class's probability");
  command.flag("--features", options.wanted.features, "Add the orthogonal features");
  command.option("--keep", options.keep, "Columns to copy from the input").value_name("COLUMNS");
  add_format_options(command, options.format);
  command.on_run([&options](Context& context) {
    context.will_read(options.model);
    context.will_read(options.path);
    context.will_write(options.output);
    if (ends_with_ignoring_case(options.output, ".npy"))
      return stream<ArrayOutput>(options, context);
    stream<TableOutput>(options, context);
  });
}

}  // namespace orthonet::cli
