#include "model/run.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/arithmetic.hpp"
#include "core/checks.hpp"
#include "kernels/thread_pool.hpp"
#include "kernels/thread_tuner.hpp"

namespace orthonet {
namespace {

constexpr double kNotMeasured = std::numeric_limits<double>::quiet_NaN();
// Inputs and targets are of size 1, so no network that is learning has a weight near this.
constexpr float kDivergedWeight = 1e4F;
// Weights times rows between two calls of the progress callback: a tenth of a second or so.
constexpr std::size_t kWorkPerCall = 500'000'000;

// One network, and its part in a run.
struct Member {
  Trainer trainer;
  Rows held_out;
  std::vector<RowIndex> rows;
  AlignedVector<float> best;
  Totals training;
  Totals validation;
  ThreadTuner tuner;
};

class EpochRunner {
 public:
  EpochRunner(ModelState& model, const TrainingSet& examples, const Recipe& recipe,
              const Folds& folds, const TrainOptions& options)
      : model_(model), targets_(examples.targets), recipe_(recipe), options_(options) {
    const std::size_t size = model.architecture.num_weights();
    Random random(options.seed + 0x9e3779b97f4a7c15 * (model.history.size() + 1));
    model.descents.resize(folds.size());
    members_.reserve(folds.size());
    for (std::size_t n = 0; n < folds.size(); ++n) {
      StochasticDescent& descent = model.descents[n];
      if (!descent.fits(recipe.solver, size)) descent = StochasticDescent(recipe.solver, size);
      const AlignedVector<float>& weights = model.networks[n].weights();
      members_.push_back({Trainer(model.architecture, recipe, examples, weights, std::move(descent),
                                  random.bits()),
                          folds[n], rows_outside(folds[n])});
      steps_ = std::max(steps_, divide_up(members_[n].rows.size(), recipe.batch_size));
    }
    // The measure of wide features costs their number squared for each row.
    const std::size_t most = model.architecture.num_features() > kManyFeatures ? 128 : 2000;
    sample_ = targets_.rows;
    random.shuffle(std::span(sample_));
    sample_.resize(
        std::min({sample_.size(), most, std::max<std::size_t>(256, sample_.size() / 8)}));
  }

  bool run() {
    const std::size_t before = model_.history.size();
    std::size_t best_epoch = 0;
    double lowest = std::numeric_limits<double>::infinity();
    bool is_cancelled = false, is_stuck = false;
    for (std::size_t epoch = 1; epoch <= recipe_.epochs && !is_cancelled && !is_stuck; ++epoch) {
      const bool is_whole = take_steps(epoch - 1);
      const Epoch& record = model_.history.emplace_back(assess());
      // Without validation the loss is NaN, and this holds for every epoch.
      if (!(record.validation_loss >= lowest)) {
        lowest = record.validation_loss;
        best_epoch = epoch;
        for (Member& member : members_) member.best = member.trainer.weights();
      }
      is_cancelled = !is_whole || !report_progress(epoch, record.loss);
      is_stuck = options_.patience > 0 && epoch - best_epoch >= options_.patience;
    }
    for (std::size_t n = 0; n < members_.size(); ++n) {
      model_.networks[n] = Network(model_.architecture, std::move(members_[n].best));
      model_.descents[n] = members_[n].trainer.descent();
    }
    const char* stop = is_stuck ? "no progress" : "all epochs done";
    model_.report.set("epochs", model_.history.size())
        .set("best_epoch", before + best_epoch)
        .set("stop", std::string(is_cancelled ? "cancelled" : stop));
    return !is_cancelled;
  }

 private:
  std::vector<RowIndex> rows_outside(Rows fold) const {
    std::vector<bool> is_held_out(targets_.weights.size());
    for (const RowIndex row : fold) is_held_out[row] = true;
    std::vector<RowIndex> rows = targets_.rows;
    std::erase_if(rows, [&](RowIndex row) { return is_held_out[row]; });
    return rows;
  }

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
    const std::size_t stretch = std::clamp<std::size_t>(kWorkPerCall / work, 1, 100);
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
      member.trainer.random().shuffle(rows);
      member.training = {};
    }
    for (std::size_t step = first; step < end && step * recipe_.batch_size < rows.size(); ++step) {
      const Rows batch = batch_at(rows, step * recipe_.batch_size, recipe_.batch_size);
      const double share =
          scheduled_share(recipe_.schedule, epoch * steps_ + step, recipe_.epochs * steps_);
      member.tuner.run(
          [&] { member.training += member.trainer.step(batch, share * recipe_.learning_rate); });
      if (!std::isfinite(member.training.loss)) diverged();
    }
  }

  Epoch assess() {
    Epoch epoch{.validation_loss = kNotMeasured, .validation_error = kNotMeasured};
    parallel_for(members_.size(), [&](std::size_t n) {
      Member& member = members_[n];
      const auto is_sane = [](float weight) { return std::abs(weight) < kDivergedWeight; };
      if (!std::ranges::all_of(member.trainer.weights(), is_sane)) diverged();
      member.validation = member.trainer.assess(member.held_out);
      if (!std::isfinite(member.validation.loss)) diverged();
      if (n == 0) epoch.measure = orthogonality(member.trainer.features(sample_));
    });
    Totals training, validation;
    for (const Member& member : members_) {
      training += member.training;
      validation += member.validation;
    }
    epoch.loss = training.loss / training.weight;
    if (validation.weight > 0) {
      epoch.validation_loss = validation.loss / validation.weight;
      epoch.validation_error = targets_.summarise(validation.error / validation.weight);
    }
    return epoch;
  }

  ModelState& model_;
  const Targets& targets_;
  const Recipe& recipe_;
  const TrainOptions& options_;
  std::vector<Member> members_;
  std::vector<RowIndex> sample_;
  std::size_t steps_ = 0;  // In an epoch.
};

}  // namespace

// The rows are dealt out in order of their targets.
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
  std::vector<double> credits = random.uniform_vector(count, 0, 1);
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
  // A sample of a fold must not follow the order of the classes.
  for (auto& fold : folds) random.shuffle(std::span(fold));
  return folds;
}

bool run_epochs(ModelState& model, const TrainingSet& examples, const Recipe& recipe,
                const Folds& folds, const TrainOptions& options) {
  return EpochRunner(model, examples, recipe, folds, options).run();
}

}  // namespace orthonet
