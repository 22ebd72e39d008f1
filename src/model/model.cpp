#include "orthonet/model.hpp"

#include <algorithm>
#include <atomic>

#include "core/arithmetic.hpp"
#include "core/checks.hpp"
#include "core/text.hpp"
#include "kernels/product.hpp"
#include "kernels/thread_pool.hpp"
#include "model/state.hpp"

namespace orthonet {
namespace {

// Calls use(first row, features) for each block of rows, on the library's threads.
template <class Use>
CellCounts for_each_block(const ModelState& model, const Inputs& inputs, const Use& use) {
  const BoundEncoder encoder(model.encoder, inputs);
  std::atomic<std::size_t> missing = 0, unseen = 0;
  parallel_for(divide_up(inputs.rows(), kInferenceRows), [&](std::size_t block) {
    const std::size_t first = block * kInferenceRows;
    const std::size_t rows = std::min(kInferenceRows, inputs.rows() - first);
    Matrix<float> encoded(rows, model.encoder.width());
    Matrix<float> features(rows, model.num_features());
    const CellCounts counts = encoder.encode(first, encoded);
    missing += counts.missing;
    unseen += counts.unseen;
    model.features(encoded, features);
    use(first, features);
  });
  return {missing, unseen};
}

// In double precision, since the last directions may hold 1e-11 of the first one's variance.
void rotate(const FeatureBasis& basis, const Matrix<float>& raw, MatrixView<float> result) {
  Matrix<double> centred(raw.view());
  for (std::size_t r = 0; r < raw.rows(); ++r) {
    for (std::size_t c = 0; c < raw.cols(); ++c) centred(r, c) -= basis.mean[c];
  }
  const Matrix<double> rotated = product(centred, transposed(basis.directions));
  std::ranges::transform(rotated.values(), result.data(),
                         [](double x) { return static_cast<float>(x); });
}

template <class Choice>
std::string in_words(Choice choice) {
  std::string text(choice_name(choice));
  std::ranges::replace(text, '_', ' ');
  return text;
}

std::string describe(const ColumnCode& code, Scaling scaling) {
  std::string text = in_words(code.role);
  if (!code.is_read()) return code.role == Role::ignored ? text : text + ", left out";
  if (scaling == Scaling::shared) text += ", on the shared scale";
  if (code.role == Role::category) text += ", " + count_of(code.levels.size(), "level");
  if (code.date_order != DateOrder::unknown) text += ", " + in_words(code.date_order);
  return code.missing == 0 ? text : fmt::format("{}, {} missing", text, code.missing);
}

}  // namespace

std::size_t ModelState::num_weights() const {
  std::size_t each = architecture.embedding.num_weights();
  for (const Layer& layer : architecture.hidden()) each += layer.end() - layer.first;
  return networks.size() * each + head.values().size() + intercept.size();
}

void ModelState::features(MatrixView<const float> encoded, MatrixView<float> result) const {
  const std::size_t width = architecture.num_features();
  for (std::size_t n = 0; n < networks.size(); ++n) {
    networks[n].features(architecture, encoded, result.columns(n * width, width));
  }
}

void ModelState::scores(MatrixView<const float> features, MatrixView<double> result) const {
  Matrix<float> narrow(features.rows(), head.cols());
  multiply(features, head, narrow, {.bias = intercept.data()});
  for (std::size_t r = 0; r < narrow.rows(); ++r) {
    std::ranges::copy(narrow.row(r), result.row(r).begin());
  }
}

Task Model::task() const {
  return state_->target.task;
}

const std::vector<std::string>& Model::target_names() const {
  return state_->target.names;
}

const std::vector<std::string>& Model::classes() const {
  return state_->target.classes.names();
}

std::vector<ColumnSummary> Model::columns() const {
  std::vector<ColumnSummary> summaries;
  summaries.reserve(state_->encoder.columns.size());
  for (const ColumnCode& code : state_->encoder.columns) {
    summaries.push_back({code.name, code.role, describe(code, state_->encoder.scaling)});
  }
  return summaries;
}

const Report& Model::report() const {
  return state_->report;
}

const std::vector<Epoch>& Model::history() const {
  return state_->history;
}

std::size_t Model::num_weights() const {
  return state_->num_weights();
}

const std::vector<double>& Model::feature_variances() const {
  return state_->basis.variances;
}

bool Model::has_rotation() const {
  return !state_->basis.mean.empty();
}

Prediction Model::predict(const Inputs& inputs, PredictOptions options) const {
  const ModelState& model = *state_;
  const bool classifies = task() == Task::classification;
  if (options.probabilities && !classifies) fail("a regression has no probabilities");
  if (options.features && !has_rotation()) {
    fail("this model did not keep the rotation of its {} features; ask for it when training",
         model.num_features());
  }
  Prediction result;
  if (classifies) result.labels.resize(inputs.rows());
  if (!classifies || options.probabilities) result.values = {inputs.rows(), model.head.cols()};
  if (options.features) result.features = {inputs.rows(), model.basis.variances.size()};

  const auto predict_block = [&](std::size_t first, const Matrix<float>& features) {
    const std::size_t rows = features.rows();
    if (options.features) rotate(model.basis, features, result.features.view().slice(first, rows));
    Matrix<double> scores(rows, model.head.cols());
    model.scores(features, scores);
    for (std::size_t r = 0; r < rows; ++r) {
      const std::span row = scores.row(r);
      if (classifies) result.labels[first + r] = index_of_largest(row);
      if (options.probabilities) model.calibration.apply(row);
      for (std::size_t t = 0; t < model.target.means.size(); ++t) {
        row[t] = model.target.means[t] + model.target.deviations[t] * row[t];
      }
    }
    if (!result.values.empty()) std::ranges::copy(scores.values(), &result.values(first, 0));
  };
  const CellCounts counts = for_each_block(model, inputs, predict_block);
  result.missing_cells = counts.missing;
  result.unseen_cells = counts.unseen;
  return result;
}

Matrix<float> Model::raw_features(const Inputs& inputs) const {
  Matrix<float> result(inputs.rows(), state_->num_features());
  for_each_block(*state_, inputs, [&](std::size_t first, const Matrix<float>& features) {
    std::ranges::copy(features.values(), &result(first, 0));
  });
  return result;
}

}  // namespace orthonet
