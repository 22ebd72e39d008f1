#include "io/model_file.hpp"

#include <algorithm>
#include <cmath>

#include "core/checks.hpp"
#include "io/json.hpp"
#include "io/transform_file.hpp"
#include "model/state.hpp"
#include "orthonet/model_files.hpp"

namespace orthonet {
namespace {

constexpr std::size_t kHistoryColumns = 7;
constexpr std::size_t kMaxStoredWidth = std::size_t{1} << 24;
// A place in a field's table is kept in a float, which must hold it exactly.
constexpr std::size_t kMaxPlaces = std::size_t{1} << 23;

std::string layer_prefix(std::size_t index) {
  return fmt::format("layers.{}.", index);
}

// A run of a network's flat weights, which is stored as one tensor.
struct WeightRun {
  std::string name;
  std::size_t first;
  TensorFile::Shape shape;

  std::size_t size() const { return shape.size() == 1 ? shape[0] : shape[0] * shape[1]; }
};

std::vector<WeightRun> weight_runs(const Architecture& architecture, std::size_t network) {
  const std::string owner = fmt::format("networks.{}.", network);
  std::vector<WeightRun> runs{{owner + "embedding", 0, {architecture.embedding.num_weights()}}};
  for (std::size_t i = 0; i < architecture.layers.size(); ++i) {
    const Layer& layer = architecture.layers[i];
    const std::string prefix = owner + layer_prefix(i);
    if (layer.wiring) {
      runs.push_back({prefix + "angles", layer.first, {layer.num_angles()}});
      runs.push_back({prefix + "gains", layer.first_gain, {layer.outputs}});
    } else {
      runs.push_back({prefix + "weights", layer.first, {layer.inputs, layer.outputs}});
    }
    runs.push_back({prefix + "bias", layer.first_bias, {layer.outputs}});
  }
  return runs;
}

Json structure_of(const ModelState& model) {
  Json columns = Json::array(), fields = Json::array(), layers = Json::array();
  for (const ColumnCode& code : model.encoder.columns) {
    Json& column =
        columns.emplace_back(Json{{"name", code.name}, {"role", choice_name(code.role)}});
    if (code.role == Role::category) column["levels"] = code.levels.names();
    if (code.role == Role::date) column["date_order"] = choice_name(code.date_order);
    if (code.missing > 0) column["missing"] = code.missing;
  }
  for (const Field& field : model.encoder.fields) {
    fields.push_back({{"column", field.column},
                      {"part", choice_name(field.part)},
                      {"centre", field.centre},
                      {"scale", field.scale},
                      {"knots", field.knots},
                      {"channels", field.channels}});
  }
  for (const Layer& layer : model.architecture.hidden()) {
    layers.push_back({{"kind", choice_name(layer.wiring ? LayerKind::butterfly : LayerKind::dense)},
                      {"width", layer.outputs},
                      {"activation", choice_name(layer.activation)}});
  }
  const TargetCode& target = model.target;
  return {{"task", choice_name(target.task)},
          {"targets", target.names},
          {"target_positions", target.positions},
          {"target_means", target.means},
          {"target_deviations", target.deviations},
          {"classes", target.classes.names()},
          {"scaling", choice_name(model.encoder.scaling)},
          {"columns", std::move(columns)},
          {"fields", std::move(fields)},
          {"layers", std::move(layers)},
          {"networks", model.networks.size()},
          {"validation_seed", model.validation_seed},
          {"sharpness", model.calibration.sharpness},
          {"knee", model.calibration.knee}};
}

TensorFile file_of(const ModelState& model) {
  TensorFile file("model");
  try {
    file.put_text("model", structure_of(model).dump());
  } catch (const Json::type_error&) {
    fail("a model can be saved only if its names, categories and labels are UTF-8");
  }
  file.put_report("report", model.report);
  for (std::size_t i = 0; i < model.architecture.layers.size(); ++i) {
    const auto& wiring = model.architecture.layers[i].wiring;
    if (wiring) put_wiring(file, layer_prefix(i), *wiring);
  }
  for (std::size_t n = 0; n < model.networks.size(); ++n) {
    const std::span weights(model.networks[n].weights());
    for (const WeightRun& run : weight_runs(model.architecture, n)) {
      file.put<float>(run.name, weights.subspan(run.first, run.size()), run.shape);
    }
  }
  file.put_matrix("head.weights", model.head);
  file.put<float>("head.intercept", model.intercept);
  file.put<double>("features.variances", model.basis.variances);
  if (!model.basis.mean.empty()) {
    file.put<double>("features.mean", model.basis.mean);
    file.put_matrix("features.directions", model.basis.directions);
  }
  std::vector<double> history;
  for (const auto& [loss, validation_loss, validation_error, measure] : model.history) {
    history.insert(history.end(), {loss, validation_loss, validation_error, measure.covariance,
                                   measure.correlation, measure.effective_rank,
                                   static_cast<double>(measure.dead)});
  }
  file.put<double>("history", history, {model.history.size(), kHistoryColumns});
  return file;
}

// Reads a file's parts, and rejects the file at the first that does not fit.
class ModelReader {
 public:
  explicit ModelReader(const TensorFile& file)
      : file_(file), json_(parse_json(file.text("model"))) {}

  std::shared_ptr<ModelState> read() {
    read_target();
    read_columns();
    read_fields();
    read_networks();
    read_head();
    read_history();
    model_->report = file_.report("report");
    return model_;
  }

 private:
  void require(bool holds, std::string_view part) const {
    if (!holds) file_.reject(fmt::format("its {} do not fit the rest", part));
  }

  template <class Choice>
  Choice choice(const Json& name) const {
    try {
      return parse_choice<Choice>(name.get<std::string>());
    } catch (const std::invalid_argument& error) {
      file_.reject(error.what());
    }
  }

  template <class T>
  std::vector<T> numbers(const std::string& name, std::size_t count) const {
    std::vector<T> values = file_.get<T>(name);
    require(
        values.size() == count && std::ranges::all_of(values, [](T x) { return std::isfinite(x); }),
        "numbers in '" + name + "'");
    return values;
  }

  template <class T>
  Matrix<T> matrix(const std::string& name, std::size_t rows, std::size_t cols) const {
    return Matrix<T>(MatrixView<const T>(numbers<T>(name, rows * cols).data(), rows, cols));
  }

  void read_target() {
    TargetCode& target = model_->target;
    target.task = choice<Task>(json_.at("task"));
    json_.at("targets").get_to(target.names);
    target.positions = whole_numbers(json_.at("target_positions"));
    json_.at("target_means").get_to(target.means);
    json_.at("target_deviations").get_to(target.deviations);
    target.classes = Levels(json_.at("classes").get<std::vector<std::string>>());
    const bool classifies = target.task == Task::classification;
    const std::size_t scales = classifies ? 0 : target.names.size();
    require(target.num_outputs() > 0 && (!classifies || target.names.size() == 1) &&
                target.positions.size() == target.names.size() && target.means.size() == scales &&
                target.deviations.size() == scales,
            "targets");
  }

  void read_columns() {
    for (const Json& column : json_.at("columns")) {
      model_->encoder.columns.push_back(
          {column.at("name").get<std::string>(), choice<Role>(column.at("role")),
           Levels(column.value("levels", std::vector<std::string>())),
           choice<DateOrder>(column.value("date_order", "unknown")),
           column.contains("missing") ? whole_number(column["missing"]) : 0});
    }
  }

  void read_fields() {
    Encoder& encoder = model_->encoder;
    encoder.scaling = choice<Scaling>(json_.at("scaling"));
    for (const Json& item : json_.at("fields")) {
      Field field{.column = whole_number(item.at("column")),
                  .part = choice<Part>(item.at("part")),
                  .centre = item.at("centre").get<double>(),
                  .scale = item.at("scale").get<double>(),
                  .knots = item.at("knots").get<std::vector<double>>(),
                  .channels = whole_number(item.at("channels"))};
      require(field.column < encoder.columns.size(), "fields");
      const ColumnCode& code = encoder.columns[field.column];
      const bool is_shared = encoder.scaling == Scaling::shared;
      const bool has_knots = !is_shared && code.role != Role::category;
      require(
          (is_shared ? code.role == Role::number : code.is_read()) &&
              field.knots.empty() != has_knots && field.scale > 0 &&
              std::ranges::adjacent_find(field.knots, std::greater_equal()) == field.knots.end() &&
              field.channels >= 1 && field.channels <= kMaxChannels &&
              encoder.num_places(field) <= kMaxPlaces,
          "fields");
      encoder.fields.push_back(std::move(field));
    }
  }

  void read_networks() {
    Architecture& architecture = model_->architecture;
    architecture.embedding = Embedding(model_->encoder);
    for (const Json& layer : json_.at("layers")) {
      const std::size_t width = whole_number(layer.at("width"));
      require(width >= 1 && width <= kMaxStoredWidth, "layers");
      std::optional<Wiring> wiring;
      if (choice<LayerKind>(layer.at("kind")) == LayerKind::butterfly) {
        wiring = get_wiring(file_, layer_prefix(architecture.layers.size()));
        require(wiring->inputs.size() == architecture.width() && wiring->outputs.size() == width,
                "wirings");
      }
      architecture.add_layer(width, choice<Activation>(layer.at("activation")), std::move(wiring));
    }
    const std::size_t count = whole_number(json_.at("networks"));
    require(!architecture.layers.empty() && count > 0, "layers");
    architecture.add_layer(model_->target.num_outputs(), Activation::identity);
    for (std::size_t n = 0; n < count; ++n) {
      AlignedVector<float> weights;
      for (const WeightRun& run : weight_runs(architecture, n)) {
        const std::vector<float> values = numbers<float>(run.name, run.size());
        weights.resize(run.first);
        weights.insert(weights.end(), values.begin(), values.end());
      }
      model_->networks.emplace_back(architecture, std::move(weights));
    }
  }

  void read_head() {
    const std::size_t features = model_->num_features();
    const std::size_t outputs = model_->target.num_outputs();
    model_->head = matrix<float>("head.weights", features, outputs);
    model_->intercept = numbers<float>("head.intercept", outputs);
    model_->calibration = {json_.at("sharpness").get<double>(), json_.at("knee").get<double>()};
    require(model_->calibration.sharpness > 0 && model_->calibration.knee > 0, "probabilities");
    FeatureBasis& basis = model_->basis;
    basis.variances = file_.get<double>("features.variances");
    if (!file_.has("features.mean")) return;
    basis.mean = numbers<double>("features.mean", features);
    basis.directions = matrix<double>("features.directions", basis.variances.size(), features);
  }

  void read_history() {
    model_->validation_seed = whole_number(json_.value("validation_seed", Json(0U)));
    const Matrix<double> history = file_.get_matrix<double>("history");
    require(history.cols() == kHistoryColumns, "epochs");
    for (std::size_t r = 0; r < history.rows(); ++r) {
      const std::span row = history.row(r);
      require(row[6] >= 0 && row[6] <= kMaxStoredWidth, "epochs");
      model_->history.push_back(
          {row[0], row[1], row[2], {row[3], row[4], row[5], static_cast<std::size_t>(row[6])}});
    }
  }

  const TensorFile& file_;
  Json json_;
  std::shared_ptr<ModelState> model_ = std::make_shared<ModelState>();
};

Model get_model(const TensorFile& file) {
  file.require_kind("model");
  try {
    return Model(ModelReader(file).read());
  } catch (const Json::exception& error) {
    file.reject(cause_of(error));
  }
}

}  // namespace

std::variant<Transform, Model> get_saved(const TensorFile& file) {
  if (file.kind() == "model") return get_model(file);
  return get_transform(file);
}

void save(const Model& model, const std::string& path) {
  file_of(model.state()).save(path);
}

Model load_model(const std::string& path) {
  return get_model(TensorFile::load(path));
}

std::string serialize(const Model& model) {
  return file_of(model.state()).serialize();
}

Model parse_model(std::string_view bytes) {
  return get_model(TensorFile::parse(bytes, "the model's bytes"));
}

}  // namespace orthonet
