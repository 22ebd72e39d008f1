#include "model/targets.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "core/arithmetic.hpp"
#include "core/checks.hpp"
#include "core/text.hpp"
#include "orthonet/moments.hpp"

namespace orthonet {
namespace {

constexpr std::size_t kFewClasses = 20;
// Solving the head takes memory in proportion to the square of this number.
constexpr std::size_t kMaxClasses = 10000;

std::map<double, std::size_t> count_values(const Column& column) {
  std::map<double, std::size_t> counts;
  for (const double value : column.values) {
    if (std::isfinite(value)) ++counts[value];
  }
  return counts;
}

void require_numbers(const Column& column) {
  if (column.type != Column::Type::text || column.levels.empty()) return;
  fail("a regression needs numbers, but target '{}' holds text: {}", column.name,
       list_briefly(column.levels));
}

Levels classes_of(const Column& column, std::size_t rows) {
  std::vector<std::string> names = column.levels;
  if (column.type != Column::Type::text) {
    for (const auto& entry : count_values(column)) names.push_back(spelling(&column, entry.first));
  }
  if (names.size() > 5 * kFewClasses && 2 * count_values(column).size() > rows) {
    fail("target '{}' has {} different labels in {} rows, which is too many to classify",
         column.name, names.size(), rows);
  }
  if (names.size() > kMaxClasses) {
    fail("target '{}' has {} different labels, and the limit is {}", column.name, names.size(),
         kMaxClasses);
  }
  return Levels(std::move(names));
}

void read_labels(const Column& column, const Levels& classes, Targets& targets) {
  std::map<double, std::uint32_t> known;
  targets.labels.resize(column.values.size());
  for (const RowIndex row : targets.rows) {
    const auto [entry, is_new] = known.try_emplace(column.values[row], Targets::kUnseen);
    if (is_new) {
      const std::string name = spelling(&column, entry->first);
      const auto index = classes.find(name);
      if (index) entry->second = *index;
      if (!index) targets.unseen.push_back(name);
    }
    targets.labels[row] = entry->second;
  }
}

void weigh_classes(const Levels& classes, const TrainOptions& options, Targets& targets) {
  std::vector<double> factors(classes.size(), 1.0);
  if (options.balance_classes) {
    std::vector<double> totals(classes.size());
    for (const RowIndex row : targets.rows) totals[targets.labels[row]] += targets.weights[row];
    for (std::size_t c = 0; c < totals.size(); ++c) factors[c] = totals[c] > 0 ? 1 / totals[c] : 0;
  }
  for (const auto& [name, weight] : options.class_weights) {
    const auto index = classes.find(name);
    if (!index) {
      fail("'{}' has a weight, but the classes are {}", name, list_briefly(classes.names()));
    }
    if (!std::isfinite(weight) || weight < 0) fail("the weight of class '{}' is {}", name, weight);
    factors[*index] *= weight;
  }
  for (const RowIndex row : targets.rows) targets.weights[row] *= factors[targets.labels[row]];
  std::erase_if(targets.rows, [&](RowIndex row) { return targets.weights[row] == 0; });
  if (targets.rows.empty()) fail("every class has a weight of zero");
}

const Column& matching_column(const Table& targets, const std::string& name, std::size_t position) {
  const auto found = std::ranges::find(targets, name, &Column::name);
  return found != targets.end() ? *found : targets[position];
}

}  // namespace

Task infer_task(const Table& targets) {
  if (targets.size() != 1) return Task::regression;
  const Column& column = targets[0];
  if (column.type == Column::Type::text) return Task::classification;
  if (!std::ranges::all_of(column.values, [](double x) { return !(x > std::floor(x)); })) {
    return Task::regression;
  }
  const auto counts = count_values(column);
  if (counts.size() <= 2) return Task::classification;
  std::size_t total = 0, rarest = column.values.size();
  for (const auto& entry : counts) {
    total += entry.second;
    rarest = std::min(rarest, entry.second);
  }
  if (counts.size() <= kFewClasses && total >= 3 * counts.size()) return Task::classification;
  // Many classes are numbered from 0 or 1 without a gap and, unlike counts, are about equally
  // common.
  const double first = counts.begin()->first;
  const bool is_numbering = (first == 0 || first == 1) && counts.rbegin()->first - first + 1 ==
                                                              static_cast<double>(counts.size());
  const bool is_even = rarest >= 5 && 2 * rarest * counts.size() >= total;
  return is_numbering && is_even ? Task::classification : Task::regression;
}

TargetCode TargetCode::fit(const Table& targets, Rows rows, std::optional<Task> task) {
  TargetCode code{.task = task ? *task : infer_task(targets)};
  for (const Column& column : targets) {
    code.names.push_back(column.name);
    code.positions.push_back(column.position);
  }
  if (code.task == Task::classification) {
    if (targets.size() != 1) fail("a classifier takes one target, not {}", targets.size());
    code.classes = classes_of(targets[0], rows.size());
    return code;
  }
  for (const Column& column : targets) {
    require_numbers(column);
    Matrix<double> values(rows.size(), 1);
    for (std::size_t i = 0; i < rows.size(); ++i) values(i, 0) = column.values[rows[i]];
    Moments moments(1);
    moments.update(values);
    const double deviation = std::sqrt(moments.covariance()(0, 0));
    if (!std::isfinite(deviation)) fail("target '{}' is too large to square", column.name);
    code.means.push_back(moments.mean()[0]);
    code.deviations.push_back(deviation > 0 ? deviation : 1);
  }
  return code;
}

Targets TargetCode::encode(const Table& targets, Selection selection,
                           const TrainOptions& options) const {
  if (targets.size() != names.size()) {
    fail("the model has {} target columns, not {}", names.size(), targets.size());
  }
  Targets result{std::move(selection)};
  const bool weighs_classes = options.balance_classes || !options.class_weights.empty();
  if (task == Task::classification) {
    read_labels(targets[0], classes, result);
    if (weighs_classes) {
      require_known(result);
      weigh_classes(classes, options, result);
    }
  } else {
    if (weighs_classes) fail("a regression has no classes to weigh");
    result.values = Matrix<double>(result.weights.size(), names.size());
    for (std::size_t t = 0; t < names.size(); ++t) {
      const Column& column = matching_column(targets, names[t], t);
      require_numbers(column);
      for (const RowIndex row : result.rows) {
        result.values(row, t) = (column.values[row] - means[t]) / deviations[t];
      }
    }
  }
  double total = 0;
  for (const RowIndex row : result.rows) total += result.weights[row];
  for (double& weight : result.weights) weight /= total / static_cast<double>(result.rows.size());
  return result;
}

void TargetCode::require_known(const Targets& targets) const {
  if (targets.unseen.empty()) return;
  fail("the labels {} were never seen in training; the model knows {}",
       list_briefly(targets.unseen), list_briefly(classes.names()));
}

void Targets::write(std::size_t row, std::span<double> aims) const {
  if (labels.empty()) {
    std::ranges::copy(values.row(row), aims.begin());
  } else {
    std::ranges::fill(aims, 0.0);
    aims[labels[row]] = 1;
  }
}

double Targets::error(std::size_t row, std::span<const double> scores) const {
  if (!labels.empty()) return index_of_largest(scores) == labels[row] ? 0 : 1;
  double sum = 0;
  for (std::size_t t = 0; t < scores.size(); ++t) sum += std::pow(scores[t] - values(row, t), 2);
  return sum / static_cast<double>(scores.size());
}

double Targets::summarise(double mean_error) const {
  return labels.empty() ? std::sqrt(mean_error) : mean_error;
}

}  // namespace orthonet
