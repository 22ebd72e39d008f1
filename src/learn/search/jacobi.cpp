#include "learn/search/jacobi.hpp"

#include <algorithm>
#include <cmath>
#include <queue>
#include <tuple>
#include <utility>
#include <vector>

#include "kernels/pivots.hpp"
#include "learn/search/matching.hpp"

namespace orthonet::search {
namespace {

// The square of rounding error, for a matrix whose entries are about 1 at most.
constexpr double kNegligible = 1e-28;

// A symmetric matrix under rotations. Turning two columns would miss the cache in every row, so
// that half of a rotation is only logged, and a row catches up with the log when it is next read.
class TurningMatrix {
 public:
  explicit TurningMatrix(Matrix<double> matrix)
      : matrix_(std::move(matrix)), diagonal_(diagonal_of(matrix_)), caught_up_(size()) {}

  std::size_t size() const { return matrix_.rows(); }
  const std::vector<double>& diagonal() const { return diagonal_; }

  std::span<double> row(std::size_t i) {
    const std::span<double> values = matrix_.row(i);
    // The turns jump about the row, and would wait for its cache lines one by one.
    if (caught_up_[i] + 16 < log_.size()) {
      for (std::size_t c = 0; c < values.size(); c += 8) __builtin_prefetch(&values[c]);
    }
    for (const Turn& turn : std::span(log_).subspan(caught_up_[i])) {
      const double a = values[turn.first];
      const double b = values[turn.second];
      values[turn.first] = turn.cosine * a + turn.sine * b;
      values[turn.second] = turn.cosine * b - turn.sine * a;
    }
    caught_up_[i] = log_.size();
    return values;
  }

  // Zeroes entry (i, j) by the smaller of the two angles that do.
  Rotation annihilate(Wire i, Wire j) {
    const double entry = row(i)[j];
    const double gap = diagonal_[i] - diagonal_[j];
    const double angle = 0.5 * std::atan2(gap < 0 ? -2 * entry : 2 * entry, std::abs(gap));
    const Turn turn{i, j, std::cos(angle), std::sin(angle)};
    rotate_rows(row(i), row(j), turn.cosine, turn.sine);
    log_.push_back(turn);
    row(i)[j] = row(j)[i] = 0;
    diagonal_[i] = matrix_(i, i);
    diagonal_[j] = matrix_(j, j);
    return {i, j, angle};
  }

 private:
  struct Turn {
    Wire first;
    Wire second;
    double cosine;
    double sine;
  };

  Matrix<double> matrix_;
  std::vector<double> diagonal_;
  std::vector<Turn> log_;
  std::vector<std::size_t> caught_up_;
};

// A rotation gains -log(1 - correlation^2) or 2 entry^2, so pairs rank by a weighted square.
double weight_of(Criterion criterion, double diagonal) {
  return criterion == Criterion::coding_gain ? 1 / std::max(diagonal, kNegligible) : 1;
}

// The score below which a pair of this matching is better left out: it would cost as much to apply
// as any other, and take its wires' room from a stronger pair of the next round. On digits,
// pictures, signals and graphs this saves 20 to 40% of the butterflies.
double least_score(std::span<const Pair> best_first, Criterion criterion) {
  const double half_median = best_first[best_first.size() / 2].score / 2;
  if (criterion == Criterion::off_diagonal) return half_median;
  // A squared correlation, of which a whole stage would gain only 0.04 dB.
  constexpr double kWeak = 0.02;
  return std::clamp(kWeak, half_median, best_first[best_first.size() / 8].score);
}

void grow_by_stages(RotationNetwork& network, TurningMatrix& matrix, const JacobiTask& task,
                    Budget budget) {
  PairScores scores{[&](std::size_t i) { return matrix.row(i); },
                    std::vector<double>(matrix.size())};
  std::vector<Pair> previous;
  double least = 0;
  while (network.num_rotations() < budget.butterflies) {
    std::size_t with_room = 0;
    for (std::size_t i = 0; i < matrix.size(); ++i) {
      const bool has_room = network.depth(i) < budget.stages;
      scores.weights[i] = has_room ? weight_of(task.criterion, matrix.diagonal()[i]) : 0;
      with_room += has_room ? 1 : 0;
    }
    std::vector<Pair> pairs = greedy_matching(scores);
    if (task.is_thrifty) prefer_squares(pairs, previous, scores);
    if (pairs.empty()) return;
    // The last few wires are held to the standard of the many before them.
    if (task.is_thrifty && 2 * with_room >= matrix.size())
      least = least_score(pairs, task.criterion);
    std::erase_if(pairs,
                  [&](const Pair& pair) { return pair.score < std::max(least, kNegligible); });
    if (pairs.empty() || !task.monitor.proceed(
                             {"growing", network.stages().size(), budget.stages, pairs[0].score})) {
      return;
    }
    pairs.resize(std::min(pairs.size(), budget.butterflies - network.num_rotations()));
    for (const Pair& pair : pairs) network.add(matrix.annihilate(pair.first, pair.second));
    previous = std::move(pairs);
  }
}

// A wide rotation copies the entries of each of its rows into the other, and in a sparse matrix
// each copy later costs a rotation of its own. Favouring small angles lowered the error by 14 to
// 20% on road, sensor and random graphs, but raised it on dense matrices.
double small_angle_bonus(MatrixView<const double> symmetric) {
  std::size_t entries = 0;
  for (std::size_t r = 0; r < symmetric.rows(); ++r) {
    entries += std::ranges::count_if(symmetric.row(r), [](double value) { return value != 0; });
  }
  return 8 * entries < symmetric.rows() * symmetric.cols() ? 4 : 0;
}

// Each row offers its best entry when it is turned. An entry changes only when one of its two rows
// turns, so the best offer, if neither row has turned since, is the best entry of the matrix.
void grow_one_by_one(RotationNetwork& network, TurningMatrix& matrix, double bonus, Budget budget,
                     Monitor& monitor) {
  using Offer = std::tuple<double, Wire, Wire, std::size_t>;  // Score, row, column, time.
  std::priority_queue<Offer> offers;
  std::vector<std::size_t> turned_at(matrix.size());
  const auto make_offer = [&](Wire i) {
    const std::span row = matrix.row(i);
    const double own = std::exchange(row[i], 0);
    const Pivot pivot = find_gentle_pivot(row, matrix.diagonal(), own, bonus);
    row[i] = own;
    if (pivot.score <= kNegligible) return;
    offers.emplace(pivot.score, i, static_cast<Wire>(pivot.index), network.num_rotations());
  };
  for (Wire i = 0; i < matrix.size(); ++i) make_offer(i);

  while (!offers.empty() && network.num_rotations() < budget.butterflies) {
    const auto [score, i, j, time] = offers.top();
    offers.pop();
    if (turned_at[i] > time) continue;
    if (turned_at[j] <= time) {
      const std::size_t done = network.num_rotations();
      if (done % 256 == 0 && !monitor.proceed({"growing", done, budget.butterflies, score})) return;
      network.add(matrix.annihilate(std::min(i, j), std::max(i, j)));
      turned_at[i] = turned_at[j] = network.num_rotations();

      make_offer(j);
    }
    make_offer(i);
  }
}

}  // namespace

Matrix<double> turned(const Transform& transform, MatrixView<const double> symmetric) {
  return transform(transform(symmetric).transposed());
}

std::vector<double> grow(RotationNetwork& network, const JacobiTask& task, Budget budget) {
  TurningMatrix matrix(network.stages().empty() ? Matrix<double>(task.symmetric)
                                                : turned(network.transform(), task.symmetric));
  if (budget.stages == Budget::kUnlimited && task.criterion == Criterion::off_diagonal) {
    grow_one_by_one(network, matrix, small_angle_bonus(task.symmetric), budget, task.monitor);
  } else {
    grow_by_stages(network, matrix, task, budget);
  }
  return matrix.diagonal();
}

std::vector<double> develop(RotationNetwork& network, const JacobiTask& task, Budget budget,
                            std::size_t iterations) {
  constexpr std::size_t kPortions = 4;
  const std::size_t short_descent = std::min<std::size_t>(iterations / 2, 10);
  for (std::size_t portion = 1; portion < kPortions && short_descent > 1; ++portion) {
    const auto part = [&](std::size_t limit) {
      return limit == Budget::kUnlimited ? limit : limit / kPortions * portion;
    };
    const Budget so_far{part(budget.stages), part(budget.butterflies)};
    if (network.stages().size() >= so_far.stages || network.num_rotations() >= so_far.butterflies)
      continue;
    grow(network, task, so_far);
    tune(network, task, short_descent);
  }
  return grow(network, task, budget);
}

}  // namespace orthonet::search
