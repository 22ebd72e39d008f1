#include "model/study.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>
#include <numeric>
#include <utility>

#include "core/linear_algebra.hpp"
#include "kernels/product.hpp"

namespace orthonet::study {
namespace {

// Counts this thread's processor time, so that runs side by side do not disturb each other.
class Stopwatch {
 public:
  double lap() {
    const double start = std::exchange(start_, now());
    return start_ - start;
  }

 private:
  static double now() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
  }

  double start_ = now();
};

Moments moments_with_targets(const Matrix<float>& features, const Targets& targets, Rows rows,
                             std::size_t classes) {
  Matrix<float> joint(rows.size(), features.cols() + classes);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    std::ranges::copy(features.row(i), joint.row(i).begin());
    joint(i, features.cols() + targets.labels[rows[i]]) = 1;
  }
  Moments moments(joint.cols());
  moments.update(joint);
  return moments;
}

double accuracy_of(const LinearHead& head, const Matrix<double>& features, const Targets& targets,
                   Rows rows) {
  Matrix<double> scores(rows.size(), head.intercept.size());
  multiply(features, head.weights, scores, {.bias = head.intercept.data()});
  double wrong = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) wrong += targets.error(rows[i], scores.row(i));
  return 1 - wrong / static_cast<double>(rows.size());
}

// The 97.5% point of Student's t. Beyond the table, Fisher's expansion is within 0.2%.
double student_quantile(std::size_t freedom) {
  constexpr std::array kFew{12.7062, 4.3027, 3.1824, 2.7764, 2.5706};
  if (freedom <= kFew.size()) return kFew[freedom - 1];
  const double x = 1 / static_cast<double>(freedom);
  return 1.95996 + x * (2.37227 + x * (2.82250 + x * 2.55585));
}

}  // namespace

TrainOptions paper_options(std::vector<std::size_t> hidden, double learning_rate, double weight) {
  return {.task = Task::classification,
          .columns = {.scaling = Scaling::shared},
          .hidden = std::move(hidden),
          .activation = Activation::relu,
          .networks = 1,
          .orthogonality_weight = weight,
          .measure = MeasureForm::covariance,
          .solver = Solver::sgd,
          .schedule = Schedule::constant,
          .learning_rate = learning_rate,
          .validation_fraction = 0,
          .head = HeadKind::trained};
}

Problem::Problem(const Inputs& inputs, const Table& labels, std::size_t training_rows) {
  const TrainOptions options = paper_options({}, 0, 0);
  const Selection all = Selection::usable(inputs, labels, {});
  for (const RowIndex row : all.rows) (row < training_rows ? training_ : test_).push_back(row);
  model_.target = TargetCode::fit(labels, training_, options.task);
  model_.encoder = Encoder::fit(inputs, training_, options);
  examples_ = {BoundEncoder(model_.encoder, inputs).encode_all(),
               model_.target.encode(labels, all, options)};
  examples_.sparse = SparseInputs::of(examples_.encoded);
}

std::vector<Observation> Problem::follow(const TrainOptions& options,
                                         std::span<const std::size_t> epochs) const {
  ModelState model = model_;
  model.architecture = choose_architecture(model.encoder, model.target, training_.size(), options);
  Random random(~options.seed);
  model.networks.emplace_back(model.architecture, model.architecture.initial_weights(random));
  const Recipe recipe = choose_recipe(model, training_.size(), options);
  Trainer trainer(model.architecture, recipe, examples_, model.networks[0].weights(),
                  StochasticDescent(recipe.solver, model.architecture.num_weights()),
                  random.bits());

  std::vector<Observation> observations;
  std::vector<RowIndex> order = training_;
  std::size_t done = 0;
  double seconds = 0;
  for (const std::size_t epoch : epochs) {
    Stopwatch stopwatch;
    for (; done < epoch; ++done) {
      random.shuffle(std::span(order));
      for (std::size_t first = 0; first < order.size(); first += recipe.batch_size) {
        trainer.step(batch_at(order, first, recipe.batch_size), recipe.learning_rate);
      }
    }
    seconds += stopwatch.lap();
    observations.push_back(observe(trainer));
    observations.back().figures.set("training_seconds", seconds);
  }
  return observations;
}

Observation Problem::observe(Trainer& trainer) const {
  const Targets& targets = examples_.targets;
  const Matrix<double> features(trainer.features(test_).view());
  const Totals trained = trainer.assess(test_);
  Moments moments(features.cols());
  moments.update(features);
  const Orthogonality measure = orthogonality_of_covariance(moments.scatter());

  Stopwatch stopwatch;
  const Moments joint = moments_with_targets(trainer.features(training_), targets, training_,
                                             model_.target.num_outputs());
  const double pass_seconds = stopwatch.lap();
  const LinearHead featurewise = featurewise_head(joint, features.cols());
  const double featurewise_seconds = stopwatch.lap();
  const LinearHead projected = Projection(joint, features.cols()).head(0);
  const double projection_seconds = stopwatch.lap();

  Observation observation{.spectrum = symmetric_eigenvalues(moments.covariance())};
  observation.figures.set("accuracy", 1 - trained.error / trained.weight)
      .set("featurewise_accuracy", accuracy_of(featurewise, features, targets, test_))
      .set("projection_accuracy", accuracy_of(projected, features, targets, test_))
      .set("measure", measure.covariance)
      .set("correlation_measure", measure.correlation)
      .set("effective_rank", measure.effective_rank)
      .set("dead_features", measure.dead)
      .set("pass_seconds", pass_seconds)
      .set("featurewise_seconds", featurewise_seconds)
      .set("projection_seconds", projection_seconds);
  return observation;
}

Interval confidence_interval(std::span<const double> values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  const double half =
      student_quantile(values.size() - 1) * std::sqrt(squares / (count - 1) / count);
  return {mean, mean - half, mean + half};
}

}  // namespace orthonet::study
