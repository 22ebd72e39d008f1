#include "orthonet/model.hpp"

#include "bindings.hpp"
#include "core/text.hpp"
#include "io/cells.hpp"
#include "orthonet/model_files.hpp"
#include "orthonet/train.hpp"

namespace orthonet::python {
namespace {

struct Frame {
  Table columns;
};

void add_values(Frame& frame, std::string name, const Flat<const double>& values, bool are_dates,
                std::vector<std::string> levels) {
  using Type = Column::Type;
  frame.columns.push_back({std::move(name),
                           are_dates        ? Type::dates
                           : levels.empty() ? Type::numbers
                                            : Type::text,
                           {values.data(), values.data() + values.size()},
                           std::move(levels)});
}

// Cells are understood as those of a file are, so that a model takes either; but `literals` are
// kept as they are. Returns notes on what was assumed.
std::vector<std::string> add_cells(Frame& frame, std::string name, const nb::list& objects,
                                   bool may_be_numbers, const nb::set& literals) {
  std::vector<std::string> cells;
  cells.reserve(objects.size());
  for (const nb::handle object : objects) {
    const nb::str text = object.is_none() ? nb::str("") : nb::str(object);
    const auto cell = nb::cast<std::string_view>(text);
    cells.emplace_back(literals.contains(text) ? cell : is_missing(trim(cell)) ? "" : trim(cell));
  }
  const nb::gil_scoped_release released;
  std::vector<std::string> notes;
  frame.columns.push_back(may_be_numbers ? parse_column(std::move(name), cells, &notes)
                                         : Column::text(std::move(name), cells));
  return notes;
}

// A view of a frame, or of a float32 or float64 matrix.
Inputs inputs_of(nb::handle rows) {
  if (nb::isinstance<Frame>(rows)) return {nb::cast<const Frame&>(rows).columns};
  Rows<const double> doubles;
  if (nb::try_cast(rows, doubles, false)) return {view_of(doubles)};
  return {view_of(nb::cast<Rows<const float>>(rows, false))};
}

// The keywords have the estimators' names, so that an error speaks of what the user wrote.
TrainOptions train_options(const nb::dict& arguments) {
  const Keywords keywords(arguments);
  TrainOptions options;
  if (keywords.get<bool>("incremental").value_or(false)) options = TrainOptions::incremental();
  options.on_progress = keywords.progress();
  keywords.read("task", options.task, parse_choice<Task>);
  keywords.read("ignored_features", options.columns.ignore);
  keywords.read("categorical_features", options.columns.categorical);
  keywords.read("numeric_features", options.columns.numeric);
  keywords.read("scaling", options.columns.scaling, parse_choice<Scaling>);
  keywords.read("layer", options.layer, parse_choice<LayerKind>);
  keywords.read("hidden_layer_sizes", options.hidden);
  keywords.read("activation", options.activation, parse_choice<Activation>);
  keywords.read("n_networks", options.networks);
  keywords.read("orthogonality_weight", options.orthogonality_weight);
  keywords.read("measure", options.measure, parse_choice<MeasureForm>);
  keywords.read("label_smoothing", options.label_smoothing);
  keywords.read("class_weight", options.class_weights);
  keywords.read("balance_classes", options.balance_classes);
  keywords.read("solver", options.solver, parse_choice<Solver>);
  keywords.read("learning_rate", options.schedule, parse_choice<Schedule>);
  keywords.read("learning_rate_init", options.learning_rate);
  keywords.read("momentum", options.momentum);
  keywords.read("weight_decay", options.weight_decay);
  keywords.read("dropout", options.dropout);
  keywords.read("max_iter", options.epochs);
  keywords.read("batch_size", options.batch_size);
  keywords.read("validation_fraction", options.validation_fraction);
  keywords.read("n_iter_no_change", options.patience);
  keywords.read("seed", options.seed);
  keywords.read("head", options.head, parse_choice<HeadKind>);
  keywords.read("ridge", options.ridge);
  keywords.read("keep_rotation", options.keep_rotation);
  if (const auto weights = keywords.get<Flat<const double>>("sample_weight")) {
    options.sample_weights.assign(weights->data(), weights->data() + weights->size());
  }
  return options;
}

Model train_from(const Model* start, nb::handle rows, const Frame& targets,
                 const nb::dict& arguments) {
  const Inputs inputs = inputs_of(rows);
  const TrainOptions options = train_options(arguments);
  const nb::gil_scoped_release released;
  return start != nullptr ? train(*start, inputs, targets.columns, options)
                          : train(inputs, targets.columns, options);
}

Prediction predict(const Model& model, nb::handle rows, PredictOptions options) {
  const Inputs inputs = inputs_of(rows);
  return without_gil([&] { return model.predict(inputs, options); });
}

nb::dict history_of(const Model& model) {
  nb::dict curves;
  const auto add = [&](const char* name, double (*pick)(const Epoch&)) {
    std::vector<double> curve;
    for (const Epoch& epoch : model.history()) curve.push_back(pick(epoch));
    curves[name] = to_numpy(std::move(curve));
  };
  add("loss", [](const Epoch& epoch) { return epoch.loss; });
  add("validation_loss", [](const Epoch& epoch) { return epoch.validation_loss; });
  add("validation_error", [](const Epoch& epoch) { return epoch.validation_error; });
  add("measure", [](const Epoch& epoch) { return epoch.measure.covariance; });
  add("correlation_measure", [](const Epoch& epoch) { return epoch.measure.correlation; });
  add("effective_rank", [](const Epoch& epoch) { return epoch.measure.effective_rank; });
  return curves;
}

nb::list columns_of(const Model& model) {
  nb::list columns;
  for (const auto& [name, role, description] : model.columns()) {
    columns.append(nb::make_tuple(name, choice_name(role), description));
  }
  return columns;
}

nb::dict importances_of(const Model& model, nb::handle rows, const Frame& targets,
                        std::uint64_t seed) {
  const Inputs inputs = inputs_of(rows);
  nb::dict increases;
  for (const Importance& importance :
       without_gil([&] { return column_importances(model, inputs, targets.columns, seed); })) {
    increases[nb::cast(importance.column)] = importance.error_increase;
  }
  return increases;
}

}  // namespace

void bind_model(nb::module_& module) {
  nb::class_<Frame>(module, "Frame")
      .def(nb::init<>())
      .def("add_values", add_values)
      .def("add_cells", add_cells);
  module.def("train", train_from, "start"_a.none(), "rows"_a, "targets"_a, "options"_a);
  nb::class_<Model>(module, "Model")
      .def_prop_ro("task", [](const Model& model) { return choice_name(model.task()); })
      .def_prop_ro("target_names", &Model::target_names)
      .def_prop_ro("classes", &Model::classes)
      .def_prop_ro("num_weights", &Model::num_weights)
      .def("columns", columns_of)
      .def("history", history_of)
      .def("report", [](const Model& model) { return to_dict(model.report()); })
      .def("feature_variances",
           [](const Model& model) { return to_numpy(model.feature_variances()); })
      .def("labels", [](const Model& model,
                        nb::handle rows) { return to_numpy(predict(model, rows, {}).labels); })
      .def("values",
           [](const Model& model, nb::handle rows, bool probabilities) {
             return to_numpy(predict(model, rows, {.probabilities = probabilities}).values);
           })
      .def("features",
           [](const Model& model, nb::handle rows) {
             return to_numpy(predict(model, rows, {.features = true}).features);
           })
      .def("unknown_cells",
           [](const Model& model, nb::handle rows) {
             const Prediction result = predict(model, rows, {});
             return to_dict(
                 Report().set("missing", result.missing_cells).set("unseen", result.unseen_cells));
           })
      .def("raw_features",
           [](const Model& model, nb::handle rows) {
             const Inputs inputs = inputs_of(rows);
             return to_numpy(without_gil([&] { return model.raw_features(inputs); }));
           })
      .def("evaluate",
           [](const Model& model, nb::handle rows, const Frame& targets) {
             const Inputs inputs = inputs_of(rows);
             return to_dict(without_gil([&] { return evaluate(model, inputs, targets.columns); }));
           })
      .def("importances", importances_of)
      .def(
          "solve_head",
          [](const Model& model, nb::handle rows, const Frame& targets, const nb::dict& arguments) {
            const Inputs inputs = inputs_of(rows);
            const TrainOptions options = train_options(arguments);
            return without_gil([&] { return solve_head(model, inputs, targets.columns, options); });
          })
      .def("save", [](const Model& model,
                      const std::string& path) { without_gil([&] { save(model, path); }); })
      .def("serialize", [](const Model& model) { return to_bytes(serialize(model)); });
}

}  // namespace orthonet::python
