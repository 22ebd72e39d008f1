#include <chrono>
#include <cmath>
#include <string>

#include "commands.hpp"
#include "core/checks.hpp"
#include "core/text.hpp"
#include "io/csv_writer.hpp"
#include "models.hpp"
#include "orthonet/model_files.hpp"

namespace orthonet::cli {
namespace {

struct TrainArguments {
  DataOptions data;
  TrainOptions training;
  std::string output;
  std::string from;
  std::string weight_column;
  std::string curves;
  bool head_only = false;
};

void refuse_reshaping(const TrainOptions& options) {
  const ColumnOptions& columns = options.columns;
  if (options.task || !options.hidden.empty() || options.layer != LayerKind::dense ||
      options.activation || options.networks || columns.scaling || !columns.ignore.empty() ||
      !columns.categorical.empty() || !columns.numeric.empty()) {
    fail("--from keeps the model's task, columns and layers, so they cannot be given again");
  }
}

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

Model learn(TrainArguments options, const std::optional<Model>& earlier,
            const ProgressCallback& on_progress, Context& context) {
  TrainOptions& training = options.training;
  training.seed = context.seed;
  training.on_progress = on_progress;
  const bool is_weighted = !options.weight_column.empty();
  if (!earlier) {
    if (options.head_only) fail("--head-only needs a model, given with --from");
    if (is_weighted) training.columns.ignore.push_back(options.weight_column);
    LabelledRows rows(options.data, training, context);
    if (is_weighted) training.sample_weights = rows.numbers(options.weight_column);
    return train(rows.inputs(), rows.targets(), training);
  }
  refuse_reshaping(training);
  const Model& model = *earlier;
  LabelledRows rows(options.data, model, context);
  if (is_weighted) training.sample_weights = rows.numbers(options.weight_column);
  return options.head_only ? solve_head(model, rows.inputs(), rows.targets(), training)
                           : train(model, rows.inputs(), rows.targets(), training);
}

// `ends` holds the time at the end of each epoch from the number `first` on.
void write_curves(const Model& model, std::size_t first, const std::vector<double>& ends,
                  const std::string& path) {
  CsvWriter csv(path);
  for (const char* name : {"epoch", "loss", "validation_loss", "validation_error", "measure",
                           "correlation_measure", "effective_rank", "seconds"}) {
    csv.text(name);
  }
  csv.end_row();
  std::size_t number = 0;
  for (const auto& [loss, validation_loss, validation_error, measure] : model.history()) {
    csv.text(std::to_string(++number))
        .number(loss)
        .number(validation_loss)
        .number(validation_error);
    csv.number(measure.covariance).number(measure.correlation).number(measure.effective_rank);
    const bool is_timed = number > first && number - first <= ends.size();
    csv.text(is_timed ? fmt::format("{:.4f}", ends[number - first - 1]) : "");
    csv.end_row();
  }
  csv.commit();
}

void run(const TrainArguments& options, Context& context) {
  context.will_read(options.data.path);
  context.will_read(options.data.targets_path);
  // --target may name a file too.
  if (options.data.targets.size() == 1) context.will_read(options.data.targets[0]);
  context.will_write(options.output);
  context.will_read(options.from);  // Only the model that continues it may replace it.
  if (!options.curves.empty()) context.will_write(options.curves);
  const auto start = Clock::now();
  std::vector<double> ends;
  const auto on_progress = [&, show = context.progress()](const Progress& progress) {
    if (progress.phase == "training" && progress.done > ends.size())
      ends.push_back(seconds_since(start));
    return show(progress);
  };
  std::optional<Model> earlier;
  if (!options.from.empty()) earlier = load_model(options.from);
  const Model model = learn(options, earlier, on_progress, context);
  const double seconds = seconds_since(start);
  save(model, options.output);
  if (!options.curves.empty())
    write_curves(model, earlier ? earlier->history().size() : 0, ends, options.curves);
  context.print(describe(model).set("seconds", std::round(seconds * 1000) / 1000));
}

template <class Choice, class Value>
void add_choice(Command& command, const std::string& name, Value& value, const std::string& help) {
  command
      .parsed_option(name, help,
                     [&value](const std::string& text) { value = parse_choice<Choice>(text); })
      .value_name("NAME");
}

void add_column_options(Command& command, TrainOptions& options) {
  add_choice<Task>(command, "--task", options.task,
                   "classification or regression (default: inferred)");
  ColumnOptions& columns = options.columns;
  command.option("--ignore", columns.ignore, "Columns to leave out").value_name("COLUMNS");
  command.option("--categorical", columns.categorical, "Columns to take as categories")
      .value_name("COLUMNS");
  command
      .option("--numeric", columns.numeric, "Numbers to keep although they look like identifiers")
      .value_name("COLUMNS");
  add_choice<Scaling>(command, "--scaling", columns.scaling,
                      "per_column, or shared as for pixels (default: inferred)");
  const auto add_class_weight = [&options](const std::string& text) {
    const std::size_t mark = text.rfind('=');
    if (text == "balanced") {
      options.balance_classes = true;
    } else if (mark != text.npos) {
      options.class_weights.emplace_back(text.substr(0, mark), parse_real(text.substr(mark + 1)));
    } else {
      fail("{} is neither 'balanced' nor like spam=2", excerpt(text));
    }
  };
  command.parsed_option("--class-weight", "'balanced', or factors such as spam=2", add_class_weight)
      .list()
      .value_name("WEIGHTS");
}

void add_model_options(Command& command, TrainOptions& options) {
  add_choice<LayerKind>(command, "--layer", options.layer, "dense (default) or butterfly");
  command.option("--hidden", options.hidden, "The hidden layers' widths, such as 256,64")
      .value_name("WIDTHS");
  add_choice<Activation>(command, "--activation", options.activation,
                         "relu, elu, tanh, logistic or identity");
  command.option("--networks", options.networks, "How many networks stand side by side")
      .value_name("N");
  command
      .option("-w,--orthogonality-weight", options.orthogonality_weight,
              "w in the loss (1 - w) L - w measure")
      .value_name("W");
  add_choice<MeasureForm>(command, "--measure", options.measure,
                          "correlation (default), or covariance as in the paper");
  add_choice<HeadKind>(
      command, "--head", options.head,
      "projection (default, unless trained is clearly better), trained or featurewise");
  command.option("--ridge", options.ridge, "The head's ridge, over the features' mean variance")
      .value_name("X");
  command.flag("--keep-rotation",
               "Store the rotation even of over 512 features, for predict --features",
               [&options] { options.keep_rotation = true; });
}

void add_descent_options(Command& command, TrainOptions& options) {
  add_choice<Solver>(command, "--solver", options.solver, "adam (default) or sgd");
  add_choice<Schedule>(command, "--schedule", options.schedule,
                       "linear (default), cosine or constant");
  command.option("--epochs", options.epochs, "Passes over the rows").value_name("N");
  command.option("--batch-size", options.batch_size, "Rows in a step").value_name("N");
  command.option("--learning-rate", options.learning_rate, "At the schedule's peak")
      .value_name("X");
  command.option("--momentum", options.momentum, "For sgd").value_name("X");
  command.option("--weight-decay", options.weight_decay, "Decoupled, as in AdamW").value_name("X");
  command.option("--dropout", options.dropout, "Between hidden layers").value_name("SHARE");
  command.option("--label-smoothing", options.label_smoothing, "Spread over all classes")
      .value_name("SHARE");
  command
      .option("--validation-fraction", options.validation_fraction,
              "The rows that each network holds out; with 0 the last epoch is kept")
      .value_name("SHARE");
  command.option("--patience", options.patience, "Stop after this many epochs without progress");
}

}  // namespace

void add_train(Command& program) {
  Command command = program.subcommand(
      "train", "Train a classifier or a regression; what is not given is chosen from the data",
      "orthonet train table.csv --target species -o m.safetensors\n"
      "orthonet train images.idx.gz labels.idx.gz --layer butterfly -o digits.safetensors\n"
      "orthonet train new.csv --from m.safetensors --head-only -o m2.safetensors");
  auto& options = command.make_options<TrainArguments>();
  command.option("-o,--output", options.output, "The model to write").value_name("FILE").required();
  add_data_options(command, options.data);
  command.option("--weights", options.weight_column, "The column that holds each row's weight")
      .value_name("COLUMN");
  add_column_options(command, options.training);
  add_model_options(command, options.training);
  add_descent_options(command, options.training);
  command.option("--from", options.from, "A model to train further").value_name("FILE");
  command.flag("--head-only", options.head_only, "With --from: only solve the head, in one pass");
  command.option("--curves", options.curves, "Write each epoch's losses, measures and time as CSV")
      .value_name("FILE");
  command.on_run([&options](Context& context) { run(options, context); });
}

}  // namespace orthonet::cli
