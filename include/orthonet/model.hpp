#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "orthonet/matrix.hpp"
#include "orthonet/orthogonality.hpp"
#include "orthonet/report.hpp"
#include "orthonet/table.hpp"

namespace orthonet {

enum class Task { classification, regression };

/// How a column was taken. A model does not read those of the last four roles.
enum class Role { number, category, date, constant, identifier, free_text, ignored };

struct ColumnSummary {
  std::string name;
  Role role = Role::number;
  std::string description;  ///< Such as "category, 3 levels, 11 missing".
};

/// What was found after an epoch. The validation figures are NaN if no rows were held out.
struct Epoch {
  double loss = 0;  ///< The mean over the epoch's batches, without the reward.
  double validation_loss = 0;
  /// By the trained head: the share of wrong labels, or RMSE over the targets' deviation.
  double validation_error = 0;
  /// Of the first network's features on a sample of rows, before their rotation.
  Orthogonality measure;
};

struct PredictOptions {
  bool probabilities = false;
  bool features = false;
};

struct Prediction {
  /// Of a classifier: an index into `classes()` for each row.
  std::vector<std::uint32_t> labels;
  /// A column for each target of a regression or, on request, for each class's probability.
  Matrix<double> values;
  /// On request: the orthogonal features, by falling variance.
  Matrix<float> features;
  std::size_t missing_cells = 0;
  /// Categories that training did not see, or saw once among many.
  std::size_t unseen_cells = 0;
};

struct ModelState;

/// An encoder of columns, one or more networks side by side, and a linear head on their features.
///
/// A model never changes, is cheap to copy and may be used from many threads at once. Bad arguments
/// throw std::invalid_argument. `train` makes one, and model_files.hpp saves it.
class Model {
 public:
  explicit Model(std::shared_ptr<const ModelState> state) : state_(std::move(state)) {}

  Task task() const;
  const std::vector<std::string>& target_names() const;
  /// The labels, spelled as they were given; empty for a regression.
  const std::vector<std::string>& classes() const;
  std::vector<ColumnSummary> columns() const;
  const Report& report() const;
  /// Every epoch so far, through all warm starts.
  const std::vector<Epoch>& history() const;

  /// The number of weights that `predict` uses.
  std::size_t num_weights() const;
  /// The orthogonal features' variances on the rows that the head was solved on.
  const std::vector<double>& feature_variances() const;
  /// Whether the rotation onto the orthogonal features was kept, so that they can be asked for.
  bool has_rotation() const;

  Prediction predict(const Inputs& inputs, PredictOptions options = {}) const;
  /// The last hidden layers' outputs, before the rotation.
  Matrix<float> raw_features(const Inputs& inputs) const;

  const ModelState& state() const { return *state_; }

 private:
  std::shared_ptr<const ModelState> state_;
};

/// Scores a model on labelled rows, beside the baseline of always giving the commonest label or the
/// mean. Rows without a target are left out. Throws if none of the labels was seen in training.
Report evaluate(const Model& model, const Inputs& inputs, const Table& targets);

struct Importance {
  std::string column;
  double error_increase = 0;
};

/// How much the error grows when each column that the model reads is shuffled; largest first.
std::vector<Importance> column_importances(const Model& model, const Inputs& inputs,
                                           const Table& targets, std::uint64_t seed = 0);

}  // namespace orthonet
