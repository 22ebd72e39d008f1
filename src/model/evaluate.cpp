#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/arithmetic.hpp"
#include "core/text.hpp"
#include "kernels/thread_pool.hpp"
#include "model/state.hpp"
#include "orthonet/model.hpp"
#include "orthonet/moments.hpp"

namespace orthonet {
namespace {

// Some labels may be new, and count as wrong. If all are, a score of 0% would only mislead.
Targets read_targets(const ModelState& model, const Inputs& inputs, const Table& table) {
  Targets targets = model.target.encode(table, Selection::usable(inputs, table, {}), {});
  const auto is_unseen = [&](RowIndex row) { return targets.labels[row] == Targets::kUnseen; };
  if (!targets.unseen.empty() && std::ranges::all_of(targets.rows, is_unseen)) {
    model.target.require_known(targets);
  }
  return targets;
}

void score_labels(const Targets& targets, const Prediction& prediction, Report& report) {
  const std::size_t classes = prediction.values.cols();
  std::vector<double> rows_of(classes), right_of(classes);
  double loss = 0;
  for (const RowIndex row : targets.rows) {
    const std::uint32_t label = targets.labels[row];
    if (label == Targets::kUnseen) continue;
    rows_of[label] += 1;
    right_of[label] += prediction.labels[row] == label;
    loss -= std::log(std::max(prediction.values(row, label), 1e-15));
  }
  double known = 0, right = 0, recalls = 0, present = 0;
  for (std::size_t c = 0; c < classes; ++c) {
    if (rows_of[c] == 0) continue;
    known += rows_of[c];
    right += right_of[c];
    recalls += right_of[c] / rows_of[c];
    present += 1;
  }
  const auto rows = static_cast<double>(targets.rows.size());
  report.set("accuracy", right / rows)
      .set("baseline_accuracy", std::ranges::max(rows_of) / rows)
      .set("balanced_accuracy", recalls / present)
      .set("log_loss", loss / known);
  if (targets.unseen.empty()) return;
  report.set("labels_never_seen", list_briefly(targets.unseen))
      .set("rows_with_such_labels", static_cast<std::size_t>(rows - known));
}

void score_values(const TargetCode& code, const Targets& targets, const Prediction& prediction,
                  Report& report) {
  const auto rows = static_cast<double>(targets.rows.size());
  for (std::size_t t = 0; t < code.names.size(); ++t) {
    double mean = 0, variance = 0, squares = 0, sizes = 0;
    for (const RowIndex row : targets.rows) mean += targets.values(row, t) / rows;
    for (const RowIndex row : targets.rows) {
      const double truth = targets.values(row, t);
      const double miss = (prediction.values(row, t) - code.means[t]) / code.deviations[t] - truth;
      variance += std::pow(truth - mean, 2) / rows;
      squares += miss * miss / rows;
      sizes += std::abs(miss) / rows;
    }
    const std::string suffix = code.names.size() == 1 ? "" : " of " + code.names[t];
    report.set("rmse" + suffix, code.deviations[t] * std::sqrt(squares))
        .set("baseline_rmse" + suffix, code.deviations[t] * std::sqrt(variance))
        .set("mae" + suffix, code.deviations[t] * sizes);
    if (variance > 1e-24) report.set("r2" + suffix, 1 - squares / variance);
  }
}

double error_on(const ModelState& model, const Matrix<float>& encoded, const Targets& targets,
                Rows rows) {
  std::vector<double> sums(divide_up(rows.size(), kInferenceRows));
  parallel_for(sums.size(), [&](std::size_t block) {
    const std::size_t first = block * kInferenceRows;
    const std::size_t count = std::min(kInferenceRows, rows.size() - first);
    Matrix<float> features(count, model.num_features());
    Matrix<double> scores(count, model.head.cols());
    model.features(encoded.view().slice(first, count), features);
    model.scores(features, scores);
    for (std::size_t r = 0; r < count; ++r)
      sums[block] += targets.error(rows[first + r], scores.row(r));
  });
  return targets.summarise(std::accumulate(sums.begin(), sums.end(), 0.0) /
                           static_cast<double>(rows.size()));
}

}  // namespace

Report evaluate(const Model& model, const Inputs& inputs, const Table& targets) {
  const Targets truth = read_targets(model.state(), inputs, targets);
  const bool classifies = model.task() == Task::classification;
  const Prediction prediction = model.predict(inputs, {.probabilities = classifies});
  Report report;
  report.set("rows", truth.rows.size());
  if (truth.rows.size() < inputs.rows())
    report.set("rows_left_out", inputs.rows() - truth.rows.size());
  if (classifies) {
    score_labels(truth, prediction, report);
  } else {
    score_values(model.state().target, truth, prediction, report);
  }
  return report.set("missing_cells", prediction.missing_cells)
      .set("unseen_cells", prediction.unseen_cells);
}

std::vector<Importance> column_importances(const Model& model, const Inputs& inputs,
                                           const Table& targets, std::uint64_t seed) {
  // Each column is shuffled among this many rows, which repeat if there are fewer.
  constexpr std::size_t kRows = 5000;
  const ModelState& state = model.state();
  const Targets truth = read_targets(state, inputs, targets);
  const BoundEncoder encoder(state.encoder, inputs);
  Random random(seed);
  const std::vector<std::size_t> order = random.permutation(truth.rows.size());
  std::vector<RowIndex> rows(order.size() < kRows ? kRows / order.size() * order.size() : kRows);
  Matrix<float> original(rows.size(), state.encoder.width());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows[i] = truth.rows[order[i % order.size()]];
    encoder.encode(rows[i], original.view().slice(i, 1));
  }
  const double error = error_on(state, original, truth, rows);

  Matrix<float> shuffled = original;
  const std::vector<std::size_t> donors = random.permutation(rows.size());
  const std::vector<Field>& fields = state.encoder.fields;
  const std::size_t floats = state.encoder.floats_per_field();
  std::vector<Importance> importances;
  for (std::size_t first = 0, end = 0; first < fields.size(); first = end) {
    while (end < fields.size() && fields[end].column == fields[first].column) ++end;
    const auto take_from = [&](std::size_t source, std::size_t row) {
      std::copy_n(&original(source, first * floats), (end - first) * floats,
                  &shuffled(row, first * floats));
    };
    for (std::size_t r = 0; r < rows.size(); ++r) take_from(donors[r], r);
    importances.push_back({state.encoder.columns[fields[first].column].name,
                           error_on(state, shuffled, truth, rows) - error});
    for (std::size_t r = 0; r < rows.size(); ++r) take_from(r, r);
  }
  std::ranges::stable_sort(importances, std::greater(), &Importance::error_increase);
  return importances;
}

}  // namespace orthonet
