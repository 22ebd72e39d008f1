#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "learn/search/factor_methods.hpp"
#include "learn/search/known_shapes.hpp"

namespace orthonet::search {
namespace {

// The signs s and t for which s_i t_j agreement_ij is mostly positive. Rows and columns are settled
// one at a time, the surest first, so zeros and noise do not derail it.
Gains synchronize_signs(const Matrix<double>& agreement) {
  const std::size_t rows = agreement.rows();
  const Matrix<double> by_column = agreement.transposed();
  std::vector<double> signs(agreement.cols() + rows);  // The columns, and then the rows.
  std::vector<double> votes(signs.size());
  std::vector<std::size_t> open(signs.size());
  std::iota(open.begin(), open.end(), std::size_t{0});
  while (!open.empty()) {
    const auto surest =
        std::ranges::max_element(open, {}, [&](std::size_t i) { return std::abs(votes[i]); });
    const std::size_t node = std::exchange(*surest, open.back());
    open.pop_back();
    signs[node] = votes[node] < 0 ? -1 : 1;
    const bool is_column = node < agreement.cols();
    const std::span links =
        is_column ? by_column.row(node) : agreement.row(node - agreement.cols());
    const std::span others = std::span(votes).subspan(is_column ? agreement.cols() : 0);
    for (std::size_t i = 0; i < links.size(); ++i) others[i] += signs[node] * links[i];
  }
  const auto middle = signs.end() - static_cast<std::ptrdiff_t>(rows);
  return {{signs.begin(), middle}, {middle, signs.end()}};
}

}  // namespace

Transform with_best_signs(const Transform& known, const Matrix<double>& target) {
  Matrix<double> agreement = known.to_dense();
  std::ranges::transform(agreement.values(), target.values(), agreement.data(), std::multiplies{});
  return with_more_gains(known, synchronize_signs(agreement));
}

std::vector<Transform> match_known(const FactorTask& task) {
  const Matrix<double>& matrix = task.target.core;
  const std::size_t size = matrix.cols();
  std::vector<std::size_t> columns = task.random.permutation(size);
  columns.resize(std::min<std::size_t>(size, 16));
  Matrix<double> units(columns.size(), size);
  for (std::size_t i = 0; i < columns.size(); ++i) units(i, columns[i]) = 1;

  std::vector<KnownShape> entries;
  std::vector<double> distances;
  for (const KnownShape& entry : known_of_size(size, task.budget)) {
    if (!task.monitor.proceed({"trying the catalogue"})) return {};
    const Matrix<double> images = entry.make()(units);
    double distance = 0;
    double energy = 0;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      for (std::size_t r = 0; r < matrix.rows(); ++r) {
        const double value = matrix(r, columns[i]);
        // Signs only break ties, since they may be anything.
        distance += std::pow(std::abs(value) - std::abs(images(i, r)), 2) +
                    1e-6 * std::pow(value - images(i, r), 2);
        energy += value * value;
      }
    }
    // Unrelated dense matrices are 0.4 or more apart.
    if (distance > 0.3 * 0.3 * energy) continue;
    entries.push_back(entry);
    distances.push_back(distance + 1e-20 * static_cast<double>(entries.size()));
  }

  std::vector<std::size_t> first_rows(matrix.rows());
  std::iota(first_rows.begin(), first_rows.end(), std::size_t{0});
  std::vector<Transform> found;
  for (const std::size_t i : ascending_order(distances)) {
    const Transform known = with_outputs(entries[i].make(), first_rows, entries[i].label());
    if (task.budget.allows(known.wiring())) found.push_back(with_best_signs(known, matrix));
    if (found.size() == 2) break;
  }
  return found;
}

}  // namespace orthonet::search
