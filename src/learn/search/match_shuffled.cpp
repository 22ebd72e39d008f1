// Telling whether two matrices differ only in the order and signs of their rows and columns is
// graph isomorphism, but for the catalogue a few rows decide it. One row is matched by its sorted
// sizes. That leaves each column few places, and each further row is matched to the one known row
// that agrees with those places, which narrows them. Where several rows agree, they differ by a
// symmetry of the transform, and any will do.

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "kernels/pivots.hpp"
#include "kernels/product.hpp"
#include "learn/search/factor_methods.hpp"
#include "learn/search/known_shapes.hpp"

namespace orthonet::search {
namespace {

std::vector<double> sorted_sizes(std::span<const double> values) {
  std::vector<double> sizes(values.size());
  std::ranges::transform(values, sizes.begin(), [](double value) { return std::abs(value); });
  std::ranges::sort(sizes);
  return sizes;
}

// For each row of `vectors`, a different row of `known` that is near it but for its sign.
std::vector<std::size_t> nearest_rows(Factor<double> vectors, const Matrix<double>& known) {
  const Matrix<double> dots = product(vectors, transposed(known));
  std::vector<double> half_norms(known.rows());
  for (std::size_t k = 0; k < known.rows(); ++k) half_norms[k] = sum_of_squares(known.row(k)) / 2;
  std::vector<std::size_t> nearest(dots.rows());
  for (std::size_t r = 0; r < dots.rows(); ++r) {
    const auto misfit = [&](std::size_t k) { return half_norms[k] - std::abs(dots(r, k)); };
    for (std::size_t k = 1; k < known.rows(); ++k) {
      if (misfit(k) < misfit(nearest[r])) nearest[r] = k;
    }
    half_norms[nearest[r]] = std::numeric_limits<double>::infinity();
  }
  return nearest;
}

struct RowMatch {
  std::size_t row = 0;  // Of the matrix.
  std::size_t known_row = 0;
  double sign = 1;
};

// One attempt, from one first row.
class Attempt {
 public:
  // `noise` is that of each entry.
  Attempt(const Matrix<double>& matrix, const Matrix<double>& known, double noise, Random& random)
      : matrix_(matrix), known_(known), variance_(noise * noise) {
    std::vector<std::size_t> columns = random.permutation(matrix.cols());
    columns.resize(std::min<std::size_t>(columns.size(), 48));
    for (const std::size_t column : columns) {
      Witness& witness = witnesses_.emplace_back(Witness{column, {}});
      for (std::size_t k = 0; k < known.cols(); ++k) {
        witness.places.insert(witness.places.end(), {{k, 1, 0}, {k, -1, 0}});
      }
    }
  }

  const std::vector<RowMatch>& matches() const { return matches_; }

  // False if that leaves a column no place.
  bool add(RowMatch match) {
    matches_.push_back(match);
    // Five standard deviations of a chi-squared sum, and more for its long tail.
    const auto count = static_cast<double>(matches_.size());
    const double limit = variance_ * (count + 5 * std::sqrt(2 * count) + 12);
    for (Witness& witness : witnesses_) {
      for (Place& place : witness.places) place.cost = cost(witness, place, match);
      std::erase_if(witness.places, [&](const Place& place) { return place.cost > limit; });
      if (witness.places.empty()) return false;
    }
    return true;
  }

  RowMatch best_match(std::size_t row) const {
    RowMatch best;
    double least = std::numeric_limits<double>::infinity();
    for (std::size_t k = 0; k < known_.rows(); ++k) {
      if (std::ranges::find(matches_, k, &RowMatch::known_row) != matches_.end()) continue;
      for (const double sign : {1.0, -1.0}) {
        const RowMatch match{row, k, sign};
        double total = 0;
        for (auto witness = witnesses_.begin(); witness != witnesses_.end() && total < least;
             ++witness) {
          double cheapest = least;
          for (const Place& place : witness->places) {
            cheapest = std::min(cheapest, cost(*witness, place, match));
          }
          total += cheapest;
        }
        if (total < least) std::tie(least, best) = std::pair(total, match);
      }
    }
    return best;
  }

 private:
  // A known column that a column of the matrix may be, and their squared distance so far.
  struct Place {
    std::size_t column;
    double sign;
    double cost;
  };
  // One of the few columns whose places are followed.
  struct Witness {
    std::size_t column;
    std::vector<Place> places;
  };

  double cost(const Witness& witness, const Place& place, const RowMatch& match) const {
    const double expected = match.sign * place.sign * known_(match.known_row, place.column);
    return place.cost + std::pow(matrix_(match.row, witness.column) - expected, 2);
  }

  const Matrix<double>& matrix_;
  const Matrix<double>& known_;
  double variance_;
  std::vector<Witness> witnesses_;
  std::vector<RowMatch> matches_;
};

// Places every column by the matched rows, and then every row by all the columns.
Transform place_all(const Matrix<double>& matrix, const KnownShape& entry,
                    const Matrix<double>& known, std::span<const RowMatch> matches) {
  const std::size_t size = matrix.cols();
  Matrix<double> marks(size, matches.size());
  Matrix<double> known_marks(size, matches.size());
  for (std::size_t m = 0; m < matches.size(); ++m) {
    for (std::size_t c = 0; c < size; ++c) {
      marks(c, m) = matches[m].sign * matrix(matches[m].row, c);
      known_marks(c, m) = known(matches[m].known_row, c);
    }
  }
  const std::vector<std::size_t> columns = nearest_rows(marks, known_marks);

  const Transform transform = entry.make();
  Wiring wiring = transform.wiring();
  Gains gains = transform.gains();
  Matrix<double> reordered(size, size);
  for (std::size_t c = 0; c < size; ++c) {
    wiring.inputs[c] = transform.wiring().inputs[columns[c]];
    if (!gains.inputs.empty()) gains.inputs[c] = transform.gains().inputs[columns[c]];
    const std::span mark = marks.row(c);
    const double dot =
        std::transform_reduce(mark.begin(), mark.end(), known_marks.row(columns[c]).begin(), 0.0);
    for (std::size_t k = 0; k < size; ++k)
      reordered(k, c) = (dot < 0 ? -1 : 1) * known(k, columns[c]);
  }
  const Transform shuffled = rewired(transform, std::move(wiring), std::move(gains));
  return with_outputs(shuffled, nearest_rows(matrix, reordered), entry.label() + ", shuffled");
}

std::optional<Transform> match_entry(const FactorTask& task, const KnownShape& entry) {
  constexpr int kAttempts = 8;
  const Matrix<double>& matrix = task.target.core;
  const std::size_t size = matrix.cols();
  // The defect of k rows shows only the share k / N of the noise.
  const double noise = task.target.defect / std::sqrt(static_cast<double>(matrix.rows())) + 1e-7;
  const double tolerance = 2 * noise * noise * static_cast<double>(size);
  const Matrix<double> known = entry.make().to_dense();

  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    std::vector<std::size_t> rows = task.random.permutation(matrix.rows());
    rows.resize(std::min<std::size_t>(rows.size(), std::bit_width(size) + 16));
    const std::vector<double> profile = sorted_sizes(matrix.row(rows[0]));
    const std::vector<std::size_t> order = task.random.permutation(size);
    const auto first = std::ranges::find_if(order, [&](std::size_t k) {
      // The largest entry rules out most rows without a sort.
      const double largest = std::abs(
          std::ranges::max(known.row(k), {}, [](double value) { return std::abs(value); }));
      if (std::abs(largest - profile.back()) > 6 * noise) return false;
      std::vector<double> gaps = sorted_sizes(known.row(k));
      std::ranges::transform(gaps, profile, gaps.begin(), std::minus{});
      return sum_of_squares(gaps) <= tolerance;
    });
    if (first == order.end()) return std::nullopt;

    Attempt search(matrix, known, noise, task.random);
    bool fits = search.add({rows[0], *first, 1});
    for (std::size_t i = 1; fits && i < rows.size(); ++i)
      fits = search.add(search.best_match(rows[i]));
    if (!fits) continue;
    Transform found = with_best_signs(place_all(matrix, entry, known, search.matches()), matrix);
    if (relative_error(found.to_dense(), matrix) <= 2 * std::sqrt(tolerance)) return found;
  }
  return std::nullopt;
}

}  // namespace

std::vector<Transform> match_shuffled(const FactorTask& task) {
  // With more noise than this, every column has too many places.
  if (task.target.defect > 0.05) return {};
  for (const KnownShape& entry : known_of_size(task.target.core.cols(), task.budget)) {
    // A picture on its side is a shuffle of itself. Peeling finds the two named entries, whose
    // columns a few rows do not tell apart.
    if (entry.height > entry.width || entry.name == "hadamard" || entry.name == "haar") continue;
    if (!task.monitor.proceed({"trying the catalogue, shuffled"})) break;
    const std::optional<Transform> found = match_entry(task, entry);
    if (found && task.budget.allows(found->wiring())) return {*found};
  }
  return {};
}

}  // namespace orthonet::search
