#include "model/head_fit.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/arithmetic.hpp"
#include "kernels/product.hpp"
#include "kernels/thread_pool.hpp"

namespace orthonet {
namespace {

constexpr std::size_t kPassRows = 16 * kInferenceRows;
constexpr std::size_t kCalibrationRows = 2000;

// Writes the features of `networks` for some rows, and then those rows' targets.
void write_joint_rows(const ModelState& model, std::span<const Network> networks,
                      const TrainingSet& examples, Rows rows, MatrixView<double> joint) {
  const std::size_t width = model.architecture.num_features();
  parallel_for(divide_up(rows.size(), kInferenceRows), [&](std::size_t block) {
    const std::size_t first = block * kInferenceRows;
    const std::size_t count = std::min(kInferenceRows, rows.size() - first);
    Matrix<float> encoded(count, examples.encoded.cols());
    for (std::size_t r = 0; r < count; ++r) {
      std::ranges::copy(examples.encoded.row(rows[first + r]), encoded.row(r).begin());
      examples.targets.write(rows[first + r],
                             joint.row(first + r).subspan(networks.size() * width));
    }
    Matrix<float> features(count, width);
    for (std::size_t n = 0; n < networks.size(); ++n) {
      networks[n].features(model.architecture, encoded, features);
      for (std::size_t r = 0; r < count; ++r) {
        std::ranges::copy(features.row(r), &joint(first + r, n * width));
      }
    }
  });
}

std::vector<double> weights_of(const Targets& targets, Rows rows) {
  std::vector<double> weights(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) weights[i] = targets.weights[rows[i]];
  return weights;
}

// Of every network's features and the targets. Each pass takes rows from all over the table, so
// that a cancelled job is left with a fair sample.
Moments joint_moments(ModelState& model, const TrainingSet& examples, const TrainOptions& options) {
  const Rows all = examples.targets.rows;
  Moments moments(model.num_features() + model.target.num_outputs());
  const std::size_t passes = divide_up(all.size(), kPassRows);
  Matrix<double> storage(divide_up(all.size(), passes), moments.size());
  for (std::size_t pass = 0; pass < passes; ++pass) {
    if (pass > 0 && options.on_progress &&
        !options.on_progress({"solving the head", pass, passes, 0})) {
      model.report.set("stop", std::string("cancelled"));
      break;
    }
    std::vector<RowIndex> rows;
    for (std::size_t i = pass; i < all.size(); i += passes) rows.push_back(all[i]);
    const MatrixView<double> joint = storage.view().slice(0, rows.size());
    write_joint_rows(model, model.networks, examples, rows, joint);
    moments.update(joint, weights_of(examples.targets, rows));
  }
  return moments;
}

// Of one network's features and the targets.
Moments own_moments(const ModelState& model, const Moments& joint, std::size_t network) {
  const std::size_t width = model.architecture.num_features();
  const std::size_t size = width + model.target.num_outputs();
  const auto place = [&](std::size_t i) {
    return i < width ? network * width + i : model.num_features() + i - width;
  };
  std::vector<double> mean(size);
  Matrix<double> scatter(size, size);
  for (std::size_t r = 0; r < size; ++r) {
    mean[r] = joint.mean()[place(r)];
    for (std::size_t c = 0; c < size; ++c) scatter(r, c) = joint.scatter()(place(r), place(c));
  }
  return {joint.count(), std::move(mean), std::move(scatter)};
}

LinearHead trained_head(const Architecture& architecture, const Network& network) {
  const Layer& layer = architecture.head();
  const std::span bias = std::span(network.weights()).subspan(layer.first_bias, layer.outputs);
  return {Matrix<double>(layer.matrix(network.weights())), {bias.begin(), bias.end()}};
}

// The head that `kind` gives one network, unless that is the projection.
LinearHead own_head(const ModelState& model, const Moments& joint, std::size_t network,
                    HeadKind kind) {
  if (kind == HeadKind::trained) return trained_head(model.architecture, model.networks[network]);
  return featurewise_head(own_moments(model, joint, network), model.architecture.num_features());
}

LinearHead mean_of_own_heads(const ModelState& model, const Moments& joint, HeadKind kind) {
  const std::size_t outputs = model.target.num_outputs();
  const auto count = static_cast<double>(model.networks.size());
  LinearHead mean{{model.num_features(), outputs}, std::vector<double>(outputs)};
  double* next = mean.weights.data();
  for (std::size_t n = 0; n < model.networks.size(); ++n) {
    const LinearHead own = own_head(model, joint, n, kind);
    for (const double weight : own.weights.values()) *next++ = weight / count;
    for (std::size_t t = 0; t < outputs; ++t) mean.intercept[t] += own.intercept[t] / count;
  }
  return mean;
}

// Scores for rows, each by one network under a head of its own that leaves the row out.
struct Trial {
  std::vector<RowIndex> rows;
  std::vector<Matrix<double>> scores;  // For each ridge.
};

Trial try_heads(const ModelState& model, const TrainingSet& examples, const Moments& joint,
                const Projection& projection, const Folds& folds, HeadKind kind,
                std::span<const double> ridges) {
  const std::size_t width = model.architecture.num_features();
  const std::size_t outputs = model.target.num_outputs();
  Trial trial;
  for (const auto& fold : folds) trial.rows.insert(trial.rows.end(), fold.begin(), fold.end());
  trial.scores.assign(ridges.size(), {trial.rows.size(), outputs});
  for (std::size_t n = 0, first = 0; n < folds.size(); first += folds[n++].size()) {
    Matrix<double> rows(folds[n].size(), width + outputs);
    write_joint_rows(model, std::span(model.networks).subspan(n, 1), examples, folds[n], rows);
    if (kind != HeadKind::projection) {
      const LinearHead head = own_head(model, joint, n, kind);
      multiply(rows.view().columns(0, width), head.weights,
               trial.scores[0].view().slice(first, rows.rows()), {.bias = head.intercept.data()});
      continue;
    }
    const Projection own =
        model.networks.size() == 1 ? projection : Projection(own_moments(model, joint, n), width);
    const auto scores = own.leave_one_out(rows, weights_of(examples.targets, folds[n]), ridges);
    for (std::size_t i = 0; i < ridges.size(); ++i) {
      std::ranges::copy(scores[i].values(), trial.scores[i].data() + first * outputs);
    }
  }
  return trial;
}

double squared_error(const Targets& targets, Rows rows, const Matrix<double>& scores) {
  std::vector<double> aims(scores.cols());
  double sum = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    targets.write(rows[i], aims);
    for (std::size_t t = 0; t < aims.size(); ++t) {
      sum += targets.weights[rows[i]] * std::pow(scores(i, t) - aims[t], 2);
    }
  }
  return sum;
}

// McNemar's test: whether `rival` gets more labels right than `scores`, by three standard errors.
bool is_clearly_better(const Targets& targets, Rows rows, const Matrix<double>& rival,
                       const Matrix<double>& scores) {
  double lead = 0, variance = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const double gain = targets.weights[rows[i]] * (targets.error(rows[i], scores.row(i)) -
                                                    targets.error(rows[i], rival.row(i)));
    lead += gain;
    variance += gain * gain;
  }
  return lead > 3 * std::sqrt(variance);
}

Calibration calibrate_on(const Targets& targets, Rows rows, const Matrix<double>& scores) {
  if (targets.labels.empty()) return {};
  std::vector<std::uint32_t> labels(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) labels[i] = targets.labels[rows[i]];
  return calibrate(scores, labels, weights_of(targets, rows));
}

// The baseline gives every row the targets' mean, which for labels picks the commonest.
void report_validation(const Targets& targets, Rows rows, const Matrix<double>& scores,
                       std::span<const double> target_mean, ModelState& model) {
  double error = 0, baseline = 0, weight = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const double share = targets.weights[rows[i]];
    error += share * targets.error(rows[i], scores.row(i));
    baseline += share * targets.error(rows[i], target_mean);
    weight += share;
  }
  model.report.set("validation_rows", rows.size());
  if (model.target.task == Task::classification) {
    model.report.set("validation_accuracy", 1 - error / weight);
    model.report.set("baseline_accuracy", 1 - baseline / weight);
    return;
  }
  const double unit = model.target.deviations.size() == 1 ? model.target.deviations[0] : 1;
  model.report.set("validation_rmse", unit * std::sqrt(error / weight));
  model.report.set("baseline_rmse", unit * std::sqrt(baseline / weight));
  if (baseline > 0) model.report.set("validation_r2", 1 - error / baseline);
}

// The measures before the rotation are each network's own, averaged, as that is what is rewarded.
void report_features(const Moments& joint, const FeatureBasis& basis, ModelState& model) {
  const std::size_t width = model.architecture.num_features();
  const auto count = static_cast<double>(model.networks.size());
  Orthogonality mean;
  for (std::size_t n = 0; n < model.networks.size(); ++n) {
    const Orthogonality own = orthogonality_of_covariance(
        joint.scatter().view().slice(n * width, width).columns(n * width, width));
    mean.covariance += own.covariance / count;
    mean.correlation += own.correlation / count;
    mean.effective_rank += own.effective_rank / count;
    mean.dead += own.dead;
  }
  model.report.set("raw_measure", mean.covariance)
      .set("raw_correlation_measure", mean.correlation)
      .set("raw_effective_rank", mean.effective_rank)
      .set("dead_features", mean.dead)
      .set("orthogonal_features", basis.variances.size());
  if (model.basis.mean.empty()) return;
  const std::size_t all = model.num_features();
  const Orthogonality rotated = orthogonality_of_covariance(
      product(product(basis.directions, joint.scatter().view().slice(0, all).columns(0, all)),
              transposed(basis.directions)));
  model.report.set("measure", rotated.covariance).set("correlation_measure", rotated.correlation);
}

void install(const LinearHead& head, HeadKind kind, double ridge, const Moments& joint,
             const FeatureBasis& basis, bool keeps_rotation, ModelState& model) {
  model.head = Matrix<float>(head.weights.view());
  model.intercept.assign(head.intercept.begin(), head.intercept.end());
  model.basis = keeps_rotation ? basis : FeatureBasis{.variances = basis.variances};
  model.report.set("head", std::string(choice_name(kind)));
  if (kind == HeadKind::projection) model.report.set("ridge", ridge);
  model.report.set("weights", model.num_weights());
  report_features(joint, basis, model);
}

std::vector<RowIndex> spread_sample(Rows rows, std::size_t most) {
  std::vector<RowIndex> sample(std::min(most, rows.size()));
  for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = rows[i * rows.size() / sample.size()];
  return sample;
}

}  // namespace

void fit_head(const TrainingSet& examples, const Folds& held_out, const TrainOptions& options,
              ModelState& model) {
  const Targets& targets = examples.targets;
  const Moments joint = joint_moments(model, examples, options);
  const Projection projection(joint, model.num_features());
  const bool validates = std::ranges::any_of(held_out, [](const auto& f) { return !f.empty(); });
  const Folds folds = validates ? held_out : Folds{spread_sample(targets.rows, kCalibrationRows)};

  HeadKind kind = options.head.value_or(HeadKind::projection);
  const std::vector<double> ridges = kind == HeadKind::projection && !options.ridge
                                         ? ridge_candidates()
                                         : std::vector{options.ridge.value_or(0)};
  Trial trial = try_heads(model, examples, joint, projection, folds, kind, ridges);
  std::vector<double> merits;
  merits.reserve(ridges.size());
  for (const auto& scores : trial.scores) {
    merits.push_back(-squared_error(targets, trial.rows, scores));
  }
  const std::size_t best = index_of_largest(merits);
  // Networks that agree multiply the variance along a direction by their number.
  const double ridge =
      options.ridge.value_or(ridges[best] * static_cast<double>(model.networks.size()));
  Matrix<double>& scores = trial.scores[best];

  if (!options.head && !options.ridge && !targets.labels.empty()) {
    Trial trained = try_heads(model, examples, joint, projection, folds, HeadKind::trained,
                              std::span(ridges).first(1));
    if (is_clearly_better(targets, trial.rows, trained.scores[0], scores)) {
      kind = HeadKind::trained;
      scores = std::move(trained.scores[0]);
    }
  }
  if (validates) {
    report_validation(targets, trial.rows, scores,
                      std::span(joint.mean()).subspan(model.num_features()), model);
  }
  model.calibration = validates || kind != HeadKind::trained
                          ? calibrate_on(targets, trial.rows, scores)
                          : Calibration{};
  install(
      kind == HeadKind::projection ? projection.head(ridge) : mean_of_own_heads(model, joint, kind),
      kind, ridge, joint, projection.basis(),
      options.keep_rotation.value_or(model.num_features() <= kManyFeatures), model);
}

void refit_head(const TrainingSet& examples, const TrainOptions& options, ModelState& model) {
  const Moments joint = joint_moments(model, examples, options);
  const Projection projection(joint, model.num_features());
  const double ridge = options.ridge ? *options.ridge : projection.best_ridge();
  if (model.target.task == Task::classification) {
    const auto sample = spread_sample(examples.targets.rows, kCalibrationRows);
    Matrix<double> rows(sample.size(), joint.size());
    write_joint_rows(model, model.networks, examples, sample, rows);
    const auto scores =
        projection.leave_one_out(rows, weights_of(examples.targets, sample), std::span(&ridge, 1));
    model.calibration = calibrate_on(examples.targets, sample, scores[0]);
  }
  install(projection.head(ridge), HeadKind::projection, ridge, joint, projection.basis(),
          options.keep_rotation.value_or(!model.basis.mean.empty()), model);
}

}  // namespace orthonet
