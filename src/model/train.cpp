#include "orthonet/train.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <utility>

#include "core/arithmetic.hpp"
#include "core/checks.hpp"
#include "kernels/thread_pool.hpp"
#include "model/head_fit.hpp"
#include "model/learner.hpp"
#include "model/recipe.hpp"
#include "model/state.hpp"

namespace orthonet {
namespace {

constexpr double kNotMeasured = std::numeric_limits<double>::quiet_NaN();
// Inputs and targets are of size 1, so no network that is learning has a weight near this.
constexpr float kDivergedWeight = 1e4F;
// The multiplications between two calls of the progress callback: a fifth of a second or so.
constexpr std::size_t kWorkPerCall = 3'000'000'000;

// Deals the rows out in order of their targets, so that each fold has its share of every class.
Folds deal_folds(const Targets& targets, std::size_t count, double fraction, std::uint64_t seed) {
  Folds folds(count);
  if (fraction == 0) return folds;
  Random random(seed);
  std::vector<RowIndex> rows = targets.rows;
  random.shuffle(std::span(rows));
  const auto key = [&](RowIndex row) {
    return targets.labels.empty() ? targets.values(row, 0) : targets.labels[row];
  };
  std::ranges::stable_sort(rows, {}, key);
  std::vector<double> credits(count);
  for (double& credit : credits) credit = random.uniform();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (double& credit : credits) credit += fraction;
    // No network could learn a class whose only row it held out.
    const bool is_alone = (i == 0 || key(rows[i - 1]) != key(rows[i])) &&
                          (i + 1 == rows.size() || key(rows[i + 1]) != key(rows[i]));
    const std::size_t next = index_of_largest(credits);
    if (credits[next] < 1 || (is_alone && !targets.labels.empty())) continue;
    if (folds[next].size() + 1 == rows.size()) continue;
    credits[next] -= 1;
    folds[next].push_back(rows[i]);
  }
  for (auto& fold : folds) std::ranges::sort(fold);
  return folds;
}

// Takes the networks through their epochs in step, and keeps the epoch that is best for all
// together: their pooled validation loss is far steadier than each one's own.
class Run {
 public:
  Run(ModelState& model, const Examples& examples, const Recipe& recipe, const Folds& folds,
      const TrainOptions& options)
      : model_(model), recipe_(recipe), options_(options) {
    const std::size_t size = model.architecture.num_weights();
    Random random(options.seed + 0x9e3779b97f4a7c15 * (model.history.size() + 1));
    model.descents.resize(folds.size());
    members_.reserve(folds.size());
    for (std::size_t n = 0; n < folds.size(); ++n) {
      Descent& descent = model.descents[n];
      if (!descent.fits(recipe.solver, size)) descent = Descent(recipe.solver, size);
      Member& member = members_.emplace_back(
          Learner(model.architecture, recipe, examples, model.networks[n].weights(),
                  std::move(descent), random.bits()),
          folds[n]);
      std::ranges::set_difference(examples.targets.rows, folds[n], std::back_inserter(member.rows));
      steps_ = std::max(steps_, divide_up(member.rows.size(), recipe.batch_size));
    }
    // The measure of wide features costs their number squared for each row.
    const std::size_t most = model.architecture.num_features() > kManyFeatures ? 128 : 2000;
    sample_ = examples.targets.rows;
    random.shuffle(std::span(sample_));
    sample_.resize(
        std::min({sample_.size(), most, std::max<std::size_t>(256, sample_.size() / 8)}));
    is_regression_ = examples.targets.labels.empty();
  }

  void train() {
    const std::size_t before = model_.history.size();
    std::size_t best_epoch = before;
    double lowest = std::numeric_limits<double>::infinity();
    std::string stop = "all epochs done";
    for (std::size_t epoch = 0; epoch < recipe_.epochs; ++epoch) {
      const bool is_whole = take_steps(epoch);
      const Epoch& record = model_.history.emplace_back(assess());
      if (!(record.validation_loss >= lowest)) {  // True of every epoch without validation.
        lowest = record.validation_loss;
        best_epoch = model_.history.size();
        for (Member& member : members_) member.best = member.learner.weights();
      }
      if (!is_whole || !report_progress(epoch + 1, record.loss)) {
        stop = "cancelled";
        break;
      }
      if (options_.patience > 0 && model_.history.size() - best_epoch >= options_.patience) {
        stop = "no progress";
        break;
      }
    }
    for (std::size_t n = 0; n < members_.size(); ++n) {
      model_.networks[n] = Network(model_.architecture, std::move(members_[n].best));
      model_.descents[n] = members_[n].learner.descent();
    }
    model_.report.set("epochs", model_.history.size())
        .set("best_epoch", best_epoch)
        .set("stop", stop);
  }

 private:
  struct Member {
    Member(Learner own, std::span<const RowIndex> fold) : learner(std::move(own)), held_out(fold) {}

    Learner learner;
    std::span<const RowIndex> held_out;
    std::vector<RowIndex> rows;
    AlignedVector<float> best;
    Totals training;
    Totals validation;
  };

  bool report_progress(std::size_t done, double loss) const {
    return !options_.on_progress || options_.on_progress({"training", done, recipe_.epochs, loss});
  }

  [[noreturn]] void diverged() const {
    fail<std::runtime_error>("training diverged in epoch {}; lower the learning rate, which is {}",
                             model_.history.size() + 1, recipe_.learning_rate);
  }

  // False if it was cancelled before the end of the epoch.
  bool take_steps(std::size_t epoch) {
    const std::size_t work =
        members_.size() * recipe_.batch_size * model_.architecture.num_weights();
    const std::size_t stretch = std::clamp<std::size_t>(kWorkPerCall / work, 1, 500);
    for (std::size_t first = 0; first < steps_; first += stretch) {
      const Totals& so_far = members_[0].training;
      if (first > 0 && !report_progress(epoch, so_far.loss / so_far.weight)) return false;
      parallel_for(members_.size(), [&](std::size_t n) {
        advance(members_[n], epoch, first, std::min(steps_, first + stretch));
      });
    }
    return true;
  }

  void advance(Member& member, std::size_t epoch, std::size_t first, std::size_t end) const {
    const std::span rows(member.rows);
    if (first == 0) {
      member.learner.random().shuffle(rows);
      member.training = {};
    }
    for (std::size_t step = first; step < end && step * recipe_.batch_size < rows.size(); ++step) {
      const std::span rest = rows.subspan(step * recipe_.batch_size);
      const double share =
          scheduled_share(recipe_.schedule, epoch * steps_ + step, recipe_.epochs * steps_);
      member.training += member.learner.step(rest.first(std::min(recipe_.batch_size, rest.size())),
                                             share * recipe_.learning_rate);
      if (!std::isfinite(member.training.loss)) diverged();
    }
  }

  Epoch assess() {
    Epoch epoch{.validation_loss = kNotMeasured, .validation_error = kNotMeasured};
    parallel_for(members_.size(), [&](std::size_t n) {
      Member& member = members_[n];
      const auto is_sane = [](float weight) { return std::abs(weight) < kDivergedWeight; };
      if (!std::ranges::all_of(member.learner.weights(), is_sane)) diverged();
      member.validation = member.learner.assess(member.held_out);
      if (!std::isfinite(member.validation.loss)) diverged();
      if (n == 0) epoch.measure = orthogonality(member.learner.features(sample_));
    });
    Totals training, validation;
    for (const Member& member : members_) {
      training += member.training;
      validation += member.validation;
    }
    epoch.loss = training.loss / training.weight;
    if (validation.weight > 0) {
      const double error = validation.error / validation.weight;
      epoch.validation_loss = validation.loss / validation.weight;
      epoch.validation_error = is_regression_ ? std::sqrt(error) : error;
    }
    return epoch;
  }

  ModelState& model_;
  const Recipe& recipe_;
  const TrainOptions& options_;
  std::vector<Member> members_;
  std::vector<RowIndex> sample_;
  std::size_t steps_ = 0;  // In an epoch.
  bool is_regression_ = false;
};

Report describe(const ModelState& model, const Examples& examples) {
  const Architecture& architecture = model.architecture;
  std::string shape = std::to_string(architecture.embedding.num_outputs());
  for (const Layer& layer : architecture.hidden()) shape += fmt::format("-{}", layer.outputs);
  std::string targets;
  for (const std::string& name : model.target.names)
    targets += (targets.empty() ? "" : ", ") + name;

  Report report;
  report.set("task", std::string(choice_name(model.target.task))).set("target", targets);
  if (model.target.task == Task::classification) report.set("classes", model.target.classes.size());
  const std::size_t rows = examples.targets.rows.size();
  report.set("rows", rows);
  if (rows < examples.encoded.rows()) report.set("rows_left_out", examples.encoded.rows() - rows);
  const Layer& first = architecture.layers[0];
  return report.set("networks", model.networks.size())
      .set("layers", fmt::format("{} {}, {}", first.wiring ? "butterfly" : "dense", shape,
                                 choice_name(first.activation)));
}

Examples encode(const ModelState& model, const Inputs& inputs, Targets targets) {
  model.target.require_known(targets);
  return {BoundEncoder(model.encoder, inputs).encode_all(), std::move(targets)};
}

Model run_training(std::shared_ptr<ModelState> model, const Examples& examples,
                   const TrainOptions& options) {
  const std::size_t networks = model->networks.size();
  const Recipe recipe = choose_recipe(model->encoder, model->target, model->architecture, networks,
                                      examples.targets.rows.size(), options);
  const Folds folds =
      deal_folds(examples.targets, networks, recipe.validation_fraction, options.seed);
  model->report = describe(*model, examples);
  model->report.set("orthogonality_weight", recipe.orthogonality_weight);
  Run(*model, examples, recipe, folds, options).train();
  fit_head(examples, folds, options, *model);
  return Model(std::move(model));
}

}  // namespace

Model train(const Inputs& inputs, const Table& targets, const TrainOptions& options) {
  validate(options);
  if (inputs.cols() == 0) fail("there is no input column to learn from");
  if (inputs.rows() == 0) fail("there are no rows to learn from");
  auto model = std::make_shared<ModelState>();
  model->target = TargetCode::fit(targets, options);
  Targets encoded_targets = model->target.encode(targets, inputs.rows(), options);
  const std::size_t rows = encoded_targets.rows.size();
  model->encoder = Encoder::fit(inputs, encoded_targets.rows, options.columns);
  model->architecture = choose_architecture(model->encoder, model->target, rows, options);
  Random random(~options.seed);
  for (std::size_t n = choose_networks(model->encoder, rows, options); n > 0; --n) {
    model->networks.emplace_back(model->architecture, model->architecture.initial_weights(random));
  }
  const Examples examples = encode(*model, inputs, std::move(encoded_targets));
  return run_training(std::move(model), examples, options);
}

Model train(const Model& model, const Inputs& inputs, const Table& targets,
            const TrainOptions& options) {
  validate(options);
  const ModelState& old = model.state();
  const Examples examples = encode(old, inputs, old.target.encode(targets, inputs.rows(), options));
  return run_training(std::make_shared<ModelState>(old), examples, options);
}

Model solve_head(const Model& model, const Inputs& inputs, const Table& targets,
                 const TrainOptions& options) {
  validate(options);
  const ModelState& old = model.state();
  const Examples examples = encode(old, inputs, old.target.encode(targets, inputs.rows(), options));
  auto solved = std::make_shared<ModelState>(old);
  solved->report = describe(old, examples);
  refit_head(examples, options, *solved);
  return Model(std::move(solved));
}

}  // namespace orthonet
