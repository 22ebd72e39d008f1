#include "features/calibration.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/arithmetic.hpp"
#include "kernels/thread_pool.hpp"

namespace orthonet {
namespace {

constexpr std::array kKnees{1e-3, 1e-2, 3e-2, 0.1, 0.3, 1e6};
// Two numbers are well determined by this many scores, or by `kFewestRows` rows of many classes.
constexpr std::size_t kMostScores = 30000;
constexpr std::size_t kFewestRows = 500;

// Bends the scores and shifts the largest to zero.
void bend(std::span<double> scores, double knee) {
  for (double& score : scores) score = knee * std::asinh(score / knee);
  const double top = std::ranges::max(scores);
  for (double& score : scores) score -= top;
}

// The log loss as a function of the sharpness, in which it is convex.
class Likelihood {
 public:
  struct Point {
    double loss = 0;
    double slope = 0;
    double curvature = 0;
  };

  Likelihood(MatrixView<const double> scores, std::span<const std::uint32_t> labels,
             std::span<const double> weights, double knee) {
    const std::size_t wanted = std::max(kFewestRows, kMostScores / scores.cols());
    const std::size_t step = divide_up(scores.rows(), wanted);
    bent_ = Matrix<double>(divide_up(scores.rows(), step), scores.cols());
    // As in Platt's method, one row's worth of doubt keeps a faultless sample from certainty.
    const double doubt = 1 / static_cast<double>(bent_.rows() + 2);
    for (std::size_t r = 0; r < bent_.rows(); ++r) {
      const std::span row = bent_.row(r);
      std::ranges::copy(scores.row(r * step), row.begin());
      bend(row, knee);
      double truth = (1 - doubt) * row[labels[r * step]];
      for (const double score : row) truth += doubt * score / static_cast<double>(row.size());
      truths_.push_back(truth);
      weights_.push_back(weights[r * step]);
    }
  }

  Point at(double sharpness) const {
    Point point;
    for (std::size_t r = 0; r < bent_.rows(); ++r) {
      double sum = 0, first = 0, second = 0;
      for (const double score : bent_.row(r)) {
        const double odds = std::exp(sharpness * score);
        sum += odds;
        first += odds * score;
        second += odds * score * score;
      }
      const double mean = first / sum;
      point.loss += weights_[r] * (std::log(sum) - sharpness * truths_[r]);
      point.slope += weights_[r] * (mean - truths_[r]);
      point.curvature += weights_[r] * (second / sum - mean * mean);
    }
    return point;
  }

 private:
  Matrix<double> bent_;
  std::vector<double> truths_;
  std::vector<double> weights_;
};

}  // namespace

void Calibration::apply(std::span<double> scores) const {
  bend(scores, knee);
  double sum = 0;
  for (double& score : scores) sum += score = std::exp(sharpness * score);
  for (double& score : scores) score /= sum;
}

Calibration calibrate(MatrixView<const double> scores, std::span<const std::uint32_t> labels,
                      std::span<const double> weights) {
  if (scores.empty()) return {};
  std::array<Calibration, kKnees.size()> fits;
  std::array<double, kKnees.size()> losses{};
  parallel_for(kKnees.size(), [&](std::size_t i) {
    const Likelihood likelihood(scores, labels, weights, kKnees[i]);
    double sharpness = std::max(1.0, 1 / kKnees[i]);
    Likelihood::Point point = likelihood.at(sharpness);
    // Newton's method, with steps short enough that the sharpness stays positive.
    for (int iteration = 0; iteration < 16 && point.curvature > 0; ++iteration) {
      const double factor = std::clamp(1 - point.slope / (point.curvature * sharpness), 0.6, 3.0);
      if (std::abs(factor - 1) < 2e-3) break;
      point = likelihood.at(sharpness *= factor);
    }
    fits[i] = {sharpness, kKnees[i]};
    losses[i] = point.loss;
  });
  return fits[std::ranges::min_element(losses) - losses.begin()];
}

}  // namespace orthonet
