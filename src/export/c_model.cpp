#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/checks.hpp"
#include "export/c_model_parts.hpp"
#include "export/c_routine.hpp"
#include "model/state.hpp"

namespace orthonet::device {
namespace {

template <class Range>
std::vector<double> widened(const Range& values) {
  return {values.begin(), values.end()};
}

std::string_view activation_statements(Activation activation) {
  switch (activation) {
    case Activation::relu:
      return "y[i] = x < 0.0f ? 0.0f : x;";
    case Activation::elu:
      return "y[i] = x < 0.0f ? $_exp(x) - 1.0f : x;";
    case Activation::tanh:
      return "const float tail = $_exp(x < 0.0f ? 2.0f * x : -2.0f * x);\n"
             "    y[i] = (x < 0.0f ? tail - 1.0f : 1.0f - tail) / (1.0f + tail);";
    case Activation::logistic:
      return "const float tail = $_exp(x < 0.0f ? x : -x);\n"
             "    y[i] = (x < 0.0f ? tail : 1.0f) / (1.0f + tail);";
    case Activation::identity:
      break;
  }
  return "y[i] = x;";
}

// The fields that are numbers, or those that are categories: each kind has its own argument.
struct FieldGroup {
  std::vector<std::size_t> fields;
  std::vector<double> shapes;  // For each field: its places, its channels and its first channel.
};

class ModelWriter {
 public:
  ModelWriter(const ModelState& model, const ExportOptions& options, CFile& file)
      : model_(model), encoder_(model.encoder), options_(options), file_(file) {
    std::size_t channel = 0;
    for (std::size_t f = 0; f < encoder_.fields.size(); ++f) {
      const Field& field = encoder_.fields[f];
      FieldGroup& group = column_of(field).role == Role::category ? categories_ : numbers_;
      group.fields.push_back(f);
      for (const std::size_t size : {encoder_.num_places(field), field.channels, channel}) {
        group.shapes.push_back(static_cast<double>(size));
      }
      channel += field.channels;
      first_rows_.push_back(first_rows_.back() + num_rows(field));
    }
  }

  Cost write() && {
    declare_inputs();
    const std::size_t outputs = model_.head.cols();
    const std::string intercept = table("$_intercept", "Of the head.", widened(model_.intercept));
    line("for (size_t i = 0; i < {}; ++i) scores[i] = {}[i];", outputs, intercept);
    if (numbers_.fields.empty()) line("(void)numbers;");
    if (categories_.fields.empty()) line("(void)categories;");
    for (std::size_t n = 0; n < model_.networks.size(); ++n) write_network(n);
    const std::string prototype =
        model_.target.task == Task::classification ? finish_classifier() : finish_regression();
    file_.declare(file_.expand(prototype) + ";\n");
    file_.define(fmt::format("{} {{\n  float a[{}] = {{0}}, b[{}], scores[{}];\n{}}}\n", prototype,
                             widths_[0], widths_[1], outputs, body_));
    cost_.stack_bytes += sizeof(float) * (widths_[0] + widths_[1] + outputs);
    return cost_;
  }

 private:
  const ColumnCode& column_of(const Field& field) const { return encoder_.columns[field.column]; }

  std::size_t num_rows(const Field& field) const {
    return encoder_.num_places(field) + (column_of(field).role == Role::category ? 2 : 1);
  }

  template <class... Args>
  void line(fmt::format_string<Args...> text, Args&&... args) {
    body_ += fmt::format("  {}\n", fmt::format(text, std::forward<Args>(args)...));
  }

  std::string table(std::string name, std::string comment, std::vector<double> values,
                    std::size_t columns = 1) {
    return file_.add_table(
        {std::move(name), std::move(comment), NumberKind::real, std::move(values), columns});
  }

  // The name of the buffer that the next result goes to: a and b in turn.
  const char* next_buffer(std::size_t width) {
    turn_ = 1 - turn_;
    widths_[turn_] = std::max(widths_[turn_], width);
    return buffer();
  }
  const char* buffer() const { return turn_ == 0 ? "a" : "b"; }

  // What the caller takes from a number first. A float holds today's date only to two minutes.
  double origin_of(const Field& field) const {
    const bool is_instant = column_of(field).role == Role::date && field.part == Part::whole;
    return is_instant ? std::round(field.centre) : 0;
  }

  std::string meaning_of(const Field& field) const {
    if (column_of(field).role != Role::date) return "";
    switch (field.part) {
      case Part::day_of_year:
        return ", as whole days since 1970 modulo 365.2425";
      case Part::day_of_week:
        return ", as the day of the week, from 0 for Monday";
      case Part::time_of_day:
        return ", as seconds since midnight";
      case Part::whole:
        break;
    }
    return fmt::format(", as seconds since 1970 less {:.0f}", origin_of(field));
  }

  void declare_inputs() {
    std::string text = "/* The numbers, as they stand in the table. A NaN is a missing one.\n";
    for (std::size_t i = 0; i < numbers_.fields.size(); ++i) {
      const Field& field = encoder_.fields[numbers_.fields[i]];
      text += fmt::format(" *   numbers[{}]: {}{}\n", i, string_literal(column_of(field).name),
                          meaning_of(field));
    }
    text += file_.expand(fmt::format(
        " */\n#define @_NUMBERS {}\n\n"
        "/* The categories, each as the index of its level, or as @_MISSING or @_UNSEEN.\n",
        numbers_.fields.size()));
    for (std::size_t i = 0; i < categories_.fields.size(); ++i) {
      const ColumnCode& column = column_of(encoder_.fields[categories_.fields[i]]);
      text += fmt::format(" *   categories[{}]: {}\n", i, string_literal(column.name));
      for (std::size_t level = 0; level < column.levels.size(); ++level) {
        text += fmt::format(" *     {}: {}\n", level, string_literal(column.levels.names()[level]));
      }
    }
    file_.declare(text +
                  file_.expand(fmt::format(" */\n#define @_CATEGORIES {}\n#define @_MISSING (-1)\n"
                                           "#define @_UNSEEN (-2)\n\n",
                                           categories_.fields.size())));
  }

  // The centre is rounded to a float, so that taking it from a number near it is exact.
  double rounded_centre(const Field& field) const {
    return static_cast<float>(field.centre - origin_of(field));
  }

  std::string define_scalings() {
    std::vector<double> values;
    for (const std::size_t f : numbers_.fields) {
      const Field& field = encoder_.fields[f];
      const double lost = rounded_centre(field) + origin_of(field) - field.centre;
      values.insert(values.end(), {rounded_centre(field), field.scale, lost * field.scale});
    }
    file_.define(parts::kScaled);
    cost_.multiplications += numbers_.fields.size();
    cost_.additions += 2 * numbers_.fields.size();
    return table("$_scalings", "Each number's centre, scale and offset.", std::move(values), 3);
  }

  std::string shapes_table(std::string name, const FieldGroup& group) {
    return file_.add_table({std::move(name), "Each field's places, channels and first channel.",
                            NumberKind::index, group.shapes, 3});
  }

  // The rows of the fields' tables, one field after another.
  std::vector<double> embedding_rows(const Network& network, const FieldGroup& group) const {
    const Embedding& embedding = model_.architecture.embedding;
    Embedding::Lookup lookup = embedding.new_lookup();
    embedding.fill_lookup(network.weights(), lookup);
    std::vector<double> rows;
    for (const std::size_t f : group.fields) {
      const Field& field = encoder_.fields[f];
      for (std::size_t r = 0; r < num_rows(field); ++r) {
        const Embedding::Channels& row = lookup[first_rows_[f] + r];
        for (std::size_t c = 0; c < field.channels; ++c) rows.push_back(row[c]);
      }
    }
    return rows;
  }

  void embed_numbers(const Network& network, const std::string& name) {
    std::vector<double> knots;
    std::vector<double> gains;
    for (const std::size_t f : numbers_.fields) {
      const Field& field = encoder_.fields[f];
      const double centre = rounded_centre(field) + origin_of(field);
      for (const double knot : field.knots) knots.push_back(knot - centre);
      gains.push_back(network.weights()[f]);
      cost_.multiplications += field.channels + 2;
      cost_.additions += 2 * field.channels + 2;
    }
    const std::string scalings = define_scalings();
    const std::string shapes = shapes_table("$_number_shapes", numbers_);
    const std::string knot_table = table("$_knots", "Each number's knots, less its centre.", knots);
    file_.define(parts::kSqrt);
    file_.define(fmt::format(parts::kEmbedNumbers, fmt::arg("scalings", scalings),
                             fmt::arg("shapes", shapes), fmt::arg("knots", knot_table)));
    const std::string rows = table(name + "_numbers", "The numbers' channels at each knot.",
                                   embedding_rows(network, numbers_));
    line("$_embed_numbers(numbers, {}, {}, a);", rows,
         table(name + "_gains", "The gain on each number.", std::move(gains)));
  }

  void embed_categories(const Network& network, const std::string& name) {
    const std::string shapes = shapes_table("$_category_shapes", categories_);
    file_.define(fmt::format(parts::kEmbedCategories, fmt::arg("shapes", shapes)));
    line("$_embed_categories(categories, {}, a);",
         table(name + "_categories", "The channels of each level.",
               embedding_rows(network, categories_)));
  }

  // `weights` has a row for each input.
  void multiply(const std::string& name, MatrixView<const float> weights) {
    file_.define(parts::kProduct);
    const Matrix<double> by_output = Matrix<double>(weights).transposed();
    const std::string rows =
        table(name + "_weights", "A row for each output.", widened(by_output.values()));
    const char* from = buffer();
    line("$_multiply({}, {}, {}, {}, {});", from, weights.rows(), rows, weights.cols(),
         next_buffer(weights.cols()));
    cost_.multiplications += by_output.values().size();
    cost_.additions += by_output.values().size();
  }

  void rotate(const std::string& name, const Wiring& wiring, const Layer& layer,
              std::span<const float> weights) {
    const Routine routine = float_routine(
        {wiring, Neuron::rotation, widened(weights.subspan(layer.first, layer.num_angles())),
         Gains{.outputs = widened(weights.subspan(layer.first_gain, layer.outputs))}});
    const Cost cost = write_routine(file_, routine, {.name = name, .is_static = true},
                                    should_unroll(routine, options_.unroll));
    const char* from = buffer();
    line("{}({}, {});", name, from, next_buffer(layer.outputs));
    cost_.multiplications += cost.multiplications;
    cost_.additions += cost.additions;
    cost_.stack_bytes = std::max(cost_.stack_bytes, cost.stack_bytes);
  }

  void activate(Activation activation, const std::string& values, const std::string& bias,
                std::size_t count) {
    const std::string_view statements = activation_statements(activation);
    if (statements.find("$_exp") != std::string_view::npos) file_.define(parts::kExp);
    const std::string_view name =
        activation == Activation::identity ? "add" : choice_name(activation);
    file_.define(
        fmt::format(parts::kActivate, fmt::arg("name", name), fmt::arg("statements", statements)));
    line("$_{}({}, {}, {});", name, values, bias, count);
    cost_.additions += count;
  }

  void write_network(std::size_t index) {
    const Network& network = model_.networks[index];
    const std::span<const float> weights = network.weights();
    const std::string name = fmt::format("$_net{}", index + 1);
    body_ += '\n';
    turn_ = 1;
    next_buffer(model_.architecture.embedding.num_outputs());
    if (!categories_.fields.empty()) embed_categories(network, name);
    if (!numbers_.fields.empty() && encoder_.scaling == Scaling::shared) {
      line("for (size_t i = 0; i < @_NUMBERS; ++i) a[i] = $_scaled(numbers[i], {}[i]);",
           define_scalings());
    } else if (!numbers_.fields.empty()) {
      embed_numbers(network, name);
    }

    std::size_t depth = 0;
    for (const Layer& layer : model_.architecture.hidden()) {
      const std::string part = fmt::format("{}_layer{}", name, ++depth);
      layer.wiring ? rotate(part, *layer.wiring, layer, weights)
                   : multiply(part, layer.matrix(weights));
      const std::span bias = weights.subspan(layer.first_bias, layer.outputs);
      activate(layer.activation, buffer(), table(part + "_bias", "For each output.", widened(bias)),
               layer.outputs);
    }
    const std::size_t features = model_.architecture.num_features();
    multiply(name + "_head", model_.head.view().slice(index * features, features));
    activate(Activation::identity, "scores", buffer(), model_.head.cols());
  }

  std::string finish_classifier() {
    const std::vector<std::string>& classes = model_.target.classes.names();
    file_.declare(file_.expand(fmt::format("#define @_CLASSES {}\n", classes.size())));
    file_.add_strings("$_classes", classes);
    file_.declare(file_.expand(
        "\n/* Returns an index into $_classes. `probabilities` gets one for each class, unless it\n"
        " * is null. An array of no inputs may be null too. */\n"));
    for (const auto part : {parts::kSqrt, parts::kExp, parts::kAsinh, parts::kProbabilities}) {
      file_.define(part);
    }
    body_ += '\n';
    line("int best = 0;");
    line("for (int i = 1; i < @_CLASSES; ++i) best = scores[i] > scores[best] ? i : best;");
    line("if (probabilities != NULL) $_softmax(scores, best, {}, {}, probabilities);",
         file_.literal(model_.calibration.sharpness, NumberKind::real),
         file_.literal(model_.calibration.knee, NumberKind::real));
    line("return best;");
    return "int $_predict(const float *numbers, const int *categories, float *probabilities)";
  }

  std::string finish_regression() {
    const TargetCode& target = model_.target;
    std::string text = "/* The targets, in their own units.\n";
    body_ += '\n';
    for (std::size_t t = 0; t < target.names.size(); ++t) {
      text += fmt::format(" *   targets[{}]: {}\n", t, string_literal(target.names[t]));
      line("targets[{0}] = {1} + {2} * scores[{0}];", t,
           file_.literal(target.means[t], NumberKind::real),
           file_.literal(target.deviations[t], NumberKind::real));
    }
    cost_.multiplications += target.names.size();
    cost_.additions += target.names.size();
    file_.declare(text +
                  file_.expand(fmt::format(
                      " */\n#define @_TARGETS {}\n\n/* An array of no inputs may be null. */\n",
                      target.names.size())));
    return "void $_predict(const float *numbers, const int *categories, float *targets)";
  }

  const ModelState& model_;
  const Encoder& encoder_;
  const ExportOptions& options_;
  CFile& file_;
  FieldGroup numbers_;
  FieldGroup categories_;
  std::vector<std::size_t> first_rows_{0};  // Of each field, in the embedding's lookup.

  std::string body_;  // Of predict.
  std::array<std::size_t, 2> widths_{1, 1};
  std::size_t turn_ = 0;
  Cost cost_;
};

}  // namespace

Draft draft(const Model& model, const ExportOptions& options) {
  if (options.arithmetic != Arithmetic::float32) {
    fail("a model is exported in float; {} is for transforms", to_string(options.arithmetic));
  }
  Draft result{CFile(options.name)};
  result.summary =
      model.task() == Task::classification
          ? fmt::format("A classifier of {}.", string_literal(model.target_names().at(0)))
          : "A regression model.";
  result.cost = ModelWriter(model.state(), options, result.file).write();
  return result;
}

}  // namespace orthonet::device
