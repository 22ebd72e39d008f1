#include "orthonet/decorrelate.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>
#include <string>
#include <utility>

#include "core/arithmetic.hpp"
#include "core/checks.hpp"
#include "core/linear_algebra.hpp"
#include "learn/search/common.hpp"
#include "learn/search/cosine_basis.hpp"
#include "learn/search/jacobi.hpp"
#include "learn/search/known_shapes.hpp"
#include "orthonet/diagonalize.hpp"
#include "orthonet/orthogonality.hpp"

namespace orthonet {
namespace {

using namespace search;

// Fewer rows than this say too little to choose by.
constexpr double kLeastHeldOut = 16;
// Above this size the exact eigenvalues take far longer than the search.
constexpr std::size_t kLargestPca = 2048;

// A covariance scaled to a mean variance of 1. Constant rows give zeros.
Matrix<double> unit_covariance(const Moments& moments) {
  Matrix<double> matrix = scaled_to_unit(moments.scatter()).first;
  double mean = 0;
  for (std::size_t i = 0; i < matrix.rows(); ++i) mean += matrix(i, i);
  mean /= static_cast<double>(matrix.rows());
  if (!std::isfinite(mean)) fail("decorrelate: the variances overflow; scale the rows down");
  if (mean > 0) {
    for (double& value : matrix.values()) value /= mean;
  }
  return matrix;
}

Matrix<double> with_floor(Matrix<double> covariance, double floor) {
  for (std::size_t i = 0; i < covariance.rows(); ++i) covariance(i, i) += floor;
  return covariance;
}

struct Start {
  std::string name;
  RotationNetwork network;
  bool is_thrifty = true;
  double gain = 0;  // After growth alone.
};

struct Basis {
  std::string name;
  Transform transform;
  std::optional<RotationNetwork> learned;  // Empty for a textbook transform.
  double gain = 0;                         // In dB: on the training rows, then on unseen ones.
  bool is_favoured = false;                // The DCT, or a stand-in that is as good.
};

class Decorrelator {
 public:
  Decorrelator(const Moments& training, const Moments* held_out, const DecorrelateOptions& options)
      : options_(options),
        size_(training.size()),
        heights_(likely_heights(size_, options.shape)),
        floor_(
            std::max(options.noise_floor, 1e-12)),  // Rounding must not make a variance negative.
        budget_{.stages = options.stages.value_or(2 * std::bit_width(size_ - 1))},
        iterations_(affordable_iterations(options.max_iterations, size_,
                                          std::min(budget_.stages, size_) * size_ / 2)),
        monitor_(options.on_progress),
        training_rows_(training.count()),
        training_(unit_covariance(training)) {
    if (held_out == nullptr) {
      all_ = training_;
      return;
    }
    Moments merged = training;
    merged.merge(*held_out);
    all_ = unit_covariance(merged);
    held_out_ = unit_covariance(*held_out);
    held_out_rows_ = held_out->count();
  }

  Transform run() {
    choose_dct();
    Basis best = choose(candidates());
    if (best.learned && held_out_rows_ > 0) {
      tune(*best.learned, task_on(with_floor(all_, floor_)), iterations_ / 2);
      best.transform = best.learned->transform();
    }
    return finish(best);
  }

 private:
  double coding_gain(std::span<const double> variances) const {
    double sum = 0;
    double sum_of_logs = 0;
    for (const double variance : variances) {
      sum += std::max(variance, 0.0) + floor_;
      sum_of_logs += std::log10(std::max(variance, 0.0) + floor_);
    }
    const auto count = static_cast<double>(variances.size());
    return 10 * (std::log10(sum / count) - sum_of_logs / count);
  }

  Basis judge(std::string name, const Transform& transform) const {
    return {
        std::move(name), transform, {}, coding_gain(transformed_diagonal(transform, training_))};
  }

  // Single precision halves the time, and errs by about 1e-7 of the largest variance.
  JacobiTask task_on(const Matrix<double>& covariance) {
    return {covariance, Criterion::coding_gain, size_ > 256 && floor_ >= 1e-4, monitor_};
  }

  std::string dct_label() const {
    return KnownShape{"dct2", dct_height_, size_ / dct_height_}.label();
  }

  // The DCT to compare with is that of the signal or of the picture, whichever is better.
  void choose_dct() {
    for (const std::size_t height : heights_) {
      Matrix<double> covariance = turned_by_dct(all_, height);
      if (dct_.empty() || coding_gain(diagonal_of(covariance)) > coding_gain(diagonal_of(dct_))) {
        dct_ = std::move(covariance);
        dct_height_ = height;
      }
    }
    if (held_out_rows_ > 0) {
      held_out_dct_gain_ = coding_gain(diagonal_of(turned_by_dct(held_out_, dct_height_)));
    }
  }

  // The DCT or, if that is over the budget, its stand-in; then the best other textbook transform,
  // if that is better.
  std::vector<Basis> known_candidates() {
    std::vector<Basis> known;
    std::optional<Basis> other;
    for (const std::size_t height : heights_) {
      for (const KnownShape& entry : known_of_shape(height, size_ / height, budget_)) {
        const bool is_dct = entry.name == "dct2" && height == dct_height_;
        if (!is_dct && !monitor_.proceed({"trying the catalogue"})) continue;
        Basis candidate = judge(entry.label(), entry.make());
        if (!budget_.allows(candidate.transform.wiring())) continue;
        if (is_dct) {
          known.push_back(std::move(candidate));
        } else if (!other || candidate.gain > other->gain) {
          other = std::move(candidate);
        }
      }
    }
    if (known.empty()) {
      const Transform lapped = lapped_dct(dct_height_, size_ / dct_height_, budget_.stages);
      if (budget_.allows(lapped.wiring())) known.push_back(judge("lapped " + dct_label(), lapped));
    }
    if (!known.empty()) {
      const double dct_gain = coding_gain(diagonal_of(dct_));
      known[0].is_favoured =
          coding_gain(transformed_diagonal(known[0].transform, all_)) > dct_gain - 0.05;
    }
    if (other && (known.empty() || other->gain > known[0].gain)) known.push_back(std::move(*other));
    return known;
  }

  std::vector<Basis> candidates() {
    std::vector<Basis> all = known_candidates();
    std::vector<Start> starts{{"greedy", RotationNetwork(size_)}};
    if (!all.empty()) {
      starts.push_back({all.back().name + ", tuned", RotationNetwork(all.back().transform)});
    }
    const Matrix<double> covariance = with_floor(training_, floor_);

    // Growing alone is quick, and shows which starts are too far behind for tuning to save.
    constexpr double kHopelessDb = 1;
    for (Start& start : starts) try_growing(start, task_on(covariance));
    const double best = std::ranges::max_element(starts, {}, &Start::gain)->gain;
    for (Start& start : starts) {
      if (start.gain < best - kHopelessDb) continue;
      JacobiTask task = task_on(covariance);
      task.is_thrifty = start.is_thrifty;
      develop(start.network, task, budget_, iterations_);
      tune(start.network, task, iterations_);
      all.push_back(judge(start.name, start.network.transform()));
      all.back().learned = std::move(start.network);
    }
    return all;
  }

  // Thrift is next to free on digits and pictures, but costs up to 0.6 dB on a dense mixture.
  void try_growing(Start& start, JacobiTask task) const {
    const auto gain = [&](bool is_thrifty) {
      task.is_thrifty = is_thrifty;
      RotationNetwork network = start.network;
      std::vector<double> variances = grow(network, task, budget_);
      for (double& variance : variances) variance -= floor_;
      return coding_gain(variances);
    };
    start.gain = gain(false);
    start.is_thrifty = gain(true) >= start.gain - std::max(0.05, 0.01 * start.gain);
  }

  double unseen_gain(const Basis& candidate) const {
    if (held_out_rows_ > 0) {
      return coding_gain(transformed_diagonal(candidate.transform, held_out_));
    }
    if (!candidate.learned) return candidate.gain;
    // Akaike's estimate: an angle fitted to noise gains 1 / rows here, and loses as much elsewhere.
    // Choosing its pair from N makes that about log N times more.
    const auto size = static_cast<double>(size_);
    const auto angles = static_cast<double>(candidate.learned->num_rotations());
    const double optimism = 2 * angles * std::max(std::log(size), 1.0) / training_rows_;
    return candidate.gain - 10 / std::numbers::ln10 * optimism / size;
  }

  Basis choose(std::vector<Basis> all) {
    for (Basis& candidate : all) candidate.gain = unseen_gain(candidate);
    highest_gain_ = std::ranges::max_element(all, {}, &Basis::gain)->gain;
    return std::move(*std::ranges::max_element(all, {}, [&](const Basis& candidate) {
      return candidate.gain + (candidate.is_favoured ? margin_over(candidate.gain) : 0);
    }));
  }

  // Between the halves of one photograph, a lead of 0.46 dB in 15 has turned into a loss of 0.33.
  double margin_over(double dct_gain) const {
    return options_.dct_margin.value_or(std::clamp(0.04 * dct_gain, 0.0, 0.5));
  }

  std::size_t energy_outputs() const { return options_.keep.value_or(divide_up(size_, 8)); }

  void describe(Report& report, const std::string& prefix, std::vector<double> variances,
                double measure, std::size_t operations) const {
    std::ranges::sort(variances, std::greater{});
    const std::span kept = std::span(variances).first(energy_outputs());
    const double total = std::reduce(variances.begin(), variances.end());
    report.set(prefix + "coding_gain_db", coding_gain(variances))
        .set(prefix + "measure", measure)
        .set(prefix + "energy_kept", total > 0 ? std::reduce(kept.begin(), kept.end()) / total : 1)
        .set(prefix + "operations", operations);
  }

  std::string verdict(const Basis& best, const Report& report) const {
    if (best.name == dct_label()) {
      if (highest_gain_ < best.gain + 0.005) {
        return "Nothing that was learned is better than the DCT, so this is the DCT.";
      }
      return fmt::format(
          "The best other network leads the DCT by {:.2f} dB, within the margin of {:.2f}, so this "
          "is the DCT.",
          highest_gain_ - best.gain, margin_over(best.gain));
    }
    const bool unseen = held_out_rows_ > 0;
    const double lead =
        best.gain - (unseen ? held_out_dct_gain_ : report.number("dct_coding_gain_db"));
    std::string text = fmt::format("{} the coding gain is {:.2f} dB {} the DCT's.",
                                   unseen ? "On the rows set aside" : "Allowing for overfitting,",
                                   std::abs(lead), lead < 0 ? "below" : "above");
    const std::size_t needed = dct_size(dct_height_, size_ / dct_height_).stages;
    if (lead < 0 && needed > budget_.stages) {
      text += fmt::format(" Allow {} stages to get the DCT of this size.", needed);
    }
    return text;
  }

  Transform finish(const Basis& best) const {
    const Matrix<double> covariance = turned(best.transform, all_);
    std::vector<std::size_t> order = ascending_order(diagonal_of(covariance));
    std::ranges::reverse(order);
    order.resize(options_.keep.value_or(size_));
    const Transform result = with_outputs(best.transform, order, best.name);

    Report report;
    report.set("wiring", best.name)
        .set("rows", static_cast<std::size_t>(training_rows_ + held_out_rows_))
        .set("stages", result.wiring().stages.size())
        .set("butterflies", result.wiring().num_butterflies())
        .set("energy_outputs", energy_outputs());
    describe(report, "", diagonal_of(covariance),
             orthogonality_of_covariance(covariance).covariance, count_operations(result));
    report.set("dct", dct_label());
    describe(report, "dct_", diagonal_of(dct_), orthogonality_of_covariance(dct_).covariance,
             count_operations(dct_size(dct_height_, size_ / dct_height_).butterflies, size_));
    if (size_ <= kLargestPca && !monitor_.cancelled()) {
      const std::vector<double> eigenvalues = symmetric_eigenvalues(all_);
      describe(report, "pca_", eigenvalues, eigenvalues[0] > 0 ? 1 : 0, size_ * order.size());
    }
    if (held_out_rows_ > 0) {
      report.set("held_out_rows", static_cast<std::size_t>(held_out_rows_))
          .set("held_out_coding_gain_db", best.gain)
          .set("held_out_dct_coding_gain_db", held_out_dct_gain_);
    }
    report.set("cancelled", monitor_.cancelled()).set("verdict", verdict(best, report));
    return result.with_report(std::move(report));
  }

  const DecorrelateOptions& options_;
  std::size_t size_;
  std::vector<std::size_t> heights_;
  double floor_;
  Budget budget_;
  std::size_t iterations_;
  Monitor monitor_;

  double training_rows_;
  double held_out_rows_ = 0;
  Matrix<double> training_;
  Matrix<double> held_out_;
  Matrix<double> all_;

  Matrix<double> dct_;  // The covariance of the DCT's outputs.
  std::size_t dct_height_ = 1;
  double held_out_dct_gain_ = 0;
  double highest_gain_ = 0;  // Of any candidate, on unseen rows.
};

void require_options(std::size_t size, const DecorrelateOptions& options) {
  if (size == 0) fail("decorrelate: the rows have no columns");
  if (std::isnan(options.noise_floor) || options.noise_floor < 0 || options.noise_floor > 1) {
    fail("decorrelate: the noise floor is {}, but must be from 0 to 1", options.noise_floor);
  }
  if (options.dct_margin && !std::isfinite(*options.dct_margin)) {
    fail("decorrelate: the margin over the DCT is {}", *options.dct_margin);
  }
  require_keep(options.keep, size);
  likely_heights(size, options.shape);
}

template <class T>
Transform decorrelate_rows(MatrixView<const T> rows, const DecorrelateOptions& options) {
  require_options(rows.cols(), options);
  SplitMoments moments(rows.cols(), options.seed);
  moments.update(rows);
  return decorrelate(moments, options);
}

}  // namespace

Transform decorrelate(const Moments& moments, const DecorrelateOptions& options) {
  require_options(moments.size(), options);
  if (moments.count() <= 1) {
    fail("decorrelate: a covariance takes at least 2 rows, not {}", moments.count());
  }
  return Decorrelator(moments, nullptr, options).run();
}

Transform decorrelate(const SplitMoments& moments, const DecorrelateOptions& options) {
  if (moments.held_out().count() < kLeastHeldOut) {
    Moments all = moments.training();
    all.merge(moments.held_out());
    return decorrelate(all, options);
  }
  require_options(moments.training().size(), options);
  return Decorrelator(moments.training(), &moments.held_out(), options).run();
}

Transform decorrelate(MatrixView<const float> rows, const DecorrelateOptions& options) {
  return decorrelate_rows(rows, options);
}

Transform decorrelate(MatrixView<const double> rows, const DecorrelateOptions& options) {
  return decorrelate_rows(rows, options);
}

}  // namespace orthonet
