#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "kernels/pivots.hpp"
#include "kernels/product.hpp"
#include "learn/search/factor_methods.hpp"
#include "learn/search/matching.hpp"
#include "learn/search/separation.hpp"

namespace orthonet::search {
namespace {

// Takes rotations off the input side of a matrix until what is left is near a signed permutation.
class GreedyPeeler {
 public:
  explicit GreedyPeeler(const FactorTask& task)
      : task_(task),
        size_(task.target.core.cols()),
        wires_(task.target.core.transposed()),
        network_(size_),
        scores_(size_, size_) {}

  // Pairs that a butterfly has plainly mixed are undone first and alone, since any other rotation
  // would bury those behind them. Failing such pairs, it spends up to half the budget on sparsity.
  void sparsify() {
    constexpr double kClear = 20;
    const double least_gain = std::max(1e-22, gain_of_noise());
    std::size_t blind_rounds = 0;
    do {
      const Sums sums(wires_);
      fill_scores([&](Wire i, Wire j) {
        const Separation separation = sums(i, j);
        return separation.gain() > least_gain ? separation.clarity() : 0;
      });
      std::vector<Pair> pairs = match();
      const double clearest = pairs.empty() ? 0 : std::sqrt(pairs[0].score);
      if (clearest > kClear) {
        const double least = std::max(kClear, std::sqrt(clearest));
        std::erase_if(pairs, [&](const Pair& pair) { return pair.score < least * least; });
      } else {
        if (2 * network_.num_rotations() >= task_.budget.butterflies ||
            2 * network_.stages().size() >= task_.budget.stages ||
            std::size_t{1} << blind_rounds++ >= size_) {
          return;
        }
        fill_scores([&](Wire i, Wire j) { return std::max(sums(i, j).gain() - least_gain, 0.0); });
        pairs = match_strong();
      }
      if (!take(pairs, [&](Wire i, Wire j) { return sums(i, j).angle(); })) return;
    } while (true);
  }

  // Gives each output a wire, and then raises the sum of the sizes of those entries.
  Transform align() {
    const std::vector<Wire> wire_of = assign_wires();
    Matrix<double> square(size_, size_);
    for (std::size_t r = 0; r < size_; ++r) {
      for (std::size_t c = 0; c < wire_of.size(); ++c) square(r, wire_of[c]) = wires_(r, c);
    }
    wires_ = std::move(square);
    const double least_gain = std::max(1e-26, gain_of_noise());
    do {
      fill_scores([&](Wire i, Wire j) {
        const double gain = alignment(i, j).gain;
        return gain > least_gain ? gain : 0;
      });
    } while (take(match_strong(), [&](Wire i, Wire j) { return alignment(i, j).angle(); }));

    Wiring wiring = network_.wiring();
    wiring.name = "greedy";
    std::vector<double> signs(size_);
    for (std::size_t i = 0; i < size_; ++i) signs[i] = wires_(i, i) < 0 ? -1 : 1;
    const Transform all(wiring, Neuron::rotation, network_.angles(), {.outputs = signs});
    return with_outputs(all, std::vector<std::size_t>(wire_of.begin(), wire_of.end()), "greedy");
  }

 private:
  // A rotation that gains less than this would fit only noise.
  double gain_of_noise() const {
    const double noise = std::min(task_.target.defect, 0.02);
    return 10 * noise * noise / static_cast<double>(size_);
  }

  // The sums that a Separation needs, for every pair of rows.
  class Sums {
   public:
    explicit Sums(const Matrix<double>& rows) : squares_(rows.rows(), rows.rows()) {
      Matrix<double> powers = rows;
      for (double& value : powers.values()) value *= value;
      multiply(powers, transposed(powers), squares_, {.upper_only = true});
      std::ranges::transform(powers.values(), rows.values(), powers.data(), std::multiplies{});
      cubes_ = product(powers, transposed(rows));
      for (std::size_t i = 0; i < rows.rows(); ++i) fourth_powers_.push_back(squares_(i, i));
    }

    // For i below j.
    Separation operator()(Wire i, Wire j) const {
      return {fourth_powers_[i] + fourth_powers_[j], squares_(i, j), cubes_(i, j) - cubes_(j, i)};
    }

   private:
    Matrix<double> squares_;
    Matrix<double> cubes_;
    std::vector<double> fourth_powers_;
  };

  // A rotation by t makes the two entries, with their best signs, sum to x cos t + y sin t.
  struct Alignment {
    double x;
    double y;
    double gain;

    double angle() const { return std::atan2(y, x); }
  };

  Alignment alignment(Wire i, Wire j) const {
    const double a = wires_(i, i);
    const double d = wires_(j, j);
    const auto with_sign = [&](double sign) {
      const double x = a + sign * d;
      const double y = wires_(j, i) - sign * wires_(i, j);
      const double length = std::sqrt(x * x + y * y);
      const double rise = length > 0 ? y * y / (length + std::abs(x)) : 0;
      const double lost = std::abs(a) + std::abs(d) - std::abs(x);
      return Alignment{std::abs(x), x < 0 ? -y : y, rise - lost};
    };
    return std::ranges::max(with_sign(1), with_sign(-1), {}, &Alignment::gain);
  }

  // The outputs with the largest entries choose first.
  std::vector<Wire> assign_wires() const {
    const Matrix<double> outputs = wires_.transposed();
    std::vector<double> free(size_, 1);
    std::vector<double> urgency;
    urgency.reserve(outputs.rows());
    for (std::size_t c = 0; c < outputs.rows(); ++c) {
      urgency.push_back(-find_pivot(outputs.row(c), free).score);
    }
    std::vector<Wire> wire_of(outputs.rows());
    for (const std::size_t c : ascending_order(urgency)) {
      const Pivot pivot = find_pivot(outputs.row(c), free);
      const auto first_free = static_cast<std::size_t>(std::ranges::find(free, 1) - free.begin());
      wire_of[c] = static_cast<Wire>(pivot.score > 0 ? pivot.index : first_free);
      free[wire_of[c]] = 0;
    }
    return wire_of;
  }

  template <class Score>
  void fill_scores(const Score& score) {
    for_pairs(size_, [&](std::size_t i, std::size_t j) {
      scores_(i, j) = scores_(j, i) = score(static_cast<Wire>(i), static_cast<Wire>(j));
    });
  }

  std::vector<Pair> match() const {
    PairScores scores = PairScores::of(scores_);
    for (std::size_t i = 0; i < size_; ++i) {
      if (network_.depth(i) >= task_.budget.stages) scores.weights[i] = 0;
    }
    return greedy_matching(scores);
  }

  // Where butterflies are counted, a pair that gains a tenth of the best is better left for later.
  std::vector<Pair> match_strong() const {
    std::vector<Pair> pairs = match();
    if (pairs.empty() || task_.budget.butterflies == Budget::kUnlimited) return pairs;
    const double least = 0.01 * pairs[0].score;
    std::erase_if(pairs, [&](const Pair& pair) { return pair.score < least; });
    return pairs;
  }

  // False if there was nothing to take, or nothing more may be taken.
  template <class Angle>
  bool take(std::vector<Pair> pairs, const Angle& angle) {
    pairs.resize(std::min(pairs.size(), task_.budget.butterflies - network_.num_rotations()));
    for (const Pair& pair : pairs) {
      const Rotation rotation{pair.first, pair.second, angle(pair.first, pair.second)};
      rotate(wires_, rotation);
      network_.add(rotation);
    }
    const std::size_t total =
        task_.budget.butterflies == Budget::kUnlimited ? 0 : task_.budget.butterflies;
    return !pairs.empty() &&
           task_.monitor.proceed({"approximating", network_.num_rotations(), total});
  }

  const FactorTask& task_;
  std::size_t size_;
  Matrix<double> wires_;
  RotationNetwork network_;
  Matrix<double> scores_;
};

}  // namespace

std::vector<Transform> peel_greedily(const FactorTask& task) {
  GreedyPeeler peeler(task);
  peeler.sparsify();
  return {peeler.align()};
}

std::vector<Transform> align_greedily(const FactorTask& task) {
  return {GreedyPeeler(task).align()};
}

}  // namespace orthonet::search
