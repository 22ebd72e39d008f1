#include "orthonet/train.hpp"

#include <fmt/ranges.h>

#include <memory>
#include <utility>

#include "core/checks.hpp"
#include "core/text.hpp"
#include "model/head_fit.hpp"
#include "model/run.hpp"

namespace orthonet {
namespace {

// Such as "784 inputs, butterfly 1024, dense 16; relu".
std::string describe_layers(const Architecture& architecture) {
  std::string text = fmt::format("{} inputs", architecture.embedding.num_outputs());
  for (const Layer& layer : architecture.hidden()) {
    text += fmt::format(", {} {}", layer.wiring ? "butterfly" : "dense", layer.outputs);
  }
  return fmt::format("{}; {}", text, choice_name(architecture.layers[0].activation));
}

// A label that occurs once is often a slip of the pen, or a row of totals.
std::vector<std::string> lone_labels(const TargetCode& code, const Targets& targets) {
  std::vector<std::size_t> counts(code.classes.size());
  for (const RowIndex row : targets.rows) ++counts[targets.labels[row]];
  std::vector<std::string> labels;
  for (std::size_t c = 0; c < counts.size(); ++c) {
    if (counts[c] == 1) labels.push_back(code.classes.names()[c]);
  }
  return labels;
}

Report describe_job(const ModelState& model, const Targets& targets) {
  Report report;
  report.set("task", std::string(choice_name(model.target.task)))
      .set("target", fmt::to_string(fmt::join(model.target.names, ", ")));
  if (model.target.task == Task::classification) {
    report.set("classes", model.target.classes.size());
    const std::vector<std::string> lone = lone_labels(model.target, targets);
    if (!lone.empty()) report.set("labels_seen_once", list_briefly(lone));
  }
  const std::size_t rows = targets.rows.size() + targets.merged;
  report.set("rows", rows);
  if (rows < targets.weights.size()) report.set("rows_left_out", targets.weights.size() - rows);
  return report.set("networks", model.networks.size())
      .set("layers", describe_layers(model.architecture));
}

Selection training_rows(const Inputs& inputs, const Table& targets, const TrainOptions& options) {
  validate(options);
  if (inputs.cols() == 0) fail("there is no input column to learn from");
  if (inputs.rows() == 0) fail("there are no rows to learn from");
  Selection selection = Selection::usable(inputs, targets, options.sample_weights);
  selection.merge_copies(inputs, targets);
  return selection;
}

TrainingSet examples_for(const ModelState& model, const Inputs& inputs, const Table& targets,
                         const TrainOptions& options) {
  Targets encoded = model.target.encode(targets, training_rows(inputs, targets, options), options);
  model.target.require_known(encoded);
  return {BoundEncoder(model.encoder, inputs).encode_all(), std::move(encoded)};
}

Model run_training(std::shared_ptr<ModelState> model, TrainingSet examples,
                   const TrainOptions& options) {
  if (model->encoder.scaling == Scaling::shared && !model->architecture.layers[0].wiring) {
    examples.sparse = SparseInputs::of(examples.encoded);
  }
  const Recipe recipe = choose_recipe(*model, examples.targets.rows.size(), options);
  const Folds folds = deal_folds(examples.targets, model->networks.size(),
                                 recipe.validation_fraction, model->validation_seed);
  model->report = describe_job(*model, examples.targets);
  model->report.set("orthogonality_weight", recipe.orthogonality_weight);
  if (run_epochs(*model, examples, recipe, folds, options)) {
    fit_head(examples, folds, options, *model);
  } else {
    TrainOptions cancelled = options;
    cancelled.on_progress = [](const Progress&) { return false; };
    fit_head(examples, folds, cancelled, *model);
  }
  return Model(std::move(model));
}

}  // namespace

Model train(const Inputs& inputs, const Table& targets, const TrainOptions& options) {
  Selection selection = training_rows(inputs, targets, options);
  auto model = std::make_shared<ModelState>();
  model->target = TargetCode::fit(targets, selection.rows, options.task);
  TrainingSet examples{.targets = model->target.encode(targets, std::move(selection), options)};
  const std::size_t rows = examples.targets.rows.size();
  model->encoder = Encoder::fit(inputs, examples.targets.rows, options);
  examples.encoded = BoundEncoder(model->encoder, inputs).encode_all();
  model->architecture = choose_architecture(model->encoder, model->target, rows, options);
  model->validation_seed = options.seed;
  Random random(~options.seed);
  for (std::size_t n = choose_networks(model->encoder, rows, options); n > 0; --n) {
    model->networks.emplace_back(model->architecture, model->architecture.initial_weights(random));
  }
  return run_training(std::move(model), std::move(examples), options);
}

Model train(const Model& model, const Inputs& inputs, const Table& targets,
            const TrainOptions& options) {
  return run_training(std::make_shared<ModelState>(model.state()),
                      examples_for(model.state(), inputs, targets, options), options);
}

Model solve_head(const Model& model, const Inputs& inputs, const Table& targets,
                 const TrainOptions& options) {
  const TrainingSet examples = examples_for(model.state(), inputs, targets, options);
  auto solved = std::make_shared<ModelState>(model.state());
  solved->report = describe_job(*solved, examples.targets);
  refit_head(examples, options, *solved);
  return Model(std::move(solved));
}

}  // namespace orthonet
