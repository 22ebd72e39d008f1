#include "learn/search/common.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/checks.hpp"

namespace orthonet::search {

Budget Budget::of(std::size_t size, std::optional<std::size_t> stages,
                  std::optional<std::size_t> butterflies) {
  if (stages || butterflies) return {stages.value_or(kUnlimited), butterflies.value_or(kUnlimited)};
  const auto n = static_cast<double>(size);
  return {.butterflies = static_cast<std::size_t>(2 * n * std::log2(n))};
}

bool Budget::allows(const Wiring& wiring) const {
  return wiring.stages.size() <= stages && wiring.num_butterflies() <= butterflies;
}

bool Monitor::proceed(const Progress& progress) {
  if (!cancelled_ && callback_) cancelled_ = !callback_(progress);
  return !cancelled_;
}

ProgressCallback Monitor::callback(std::string_view phase) {
  return [this, phase](Progress progress) {
    progress.phase = phase;
    return proceed(progress);
  };
}

void require_keep(std::optional<std::size_t> keep, std::size_t size) {
  if (keep && (*keep == 0 || *keep > size)) {
    fail("cannot keep {} outputs; choose from 1 to {}", *keep, size);
  }
}

std::size_t affordable_iterations(std::optional<std::size_t> asked, std::size_t size,
                                  std::size_t butterflies) {
  if (asked) return *asked;
  constexpr std::size_t kWork = 100'000'000;
  const std::size_t iterations = kWork / std::max<std::size_t>(1, size * butterflies);
  // The first few steps only find the scale of the problem.
  return iterations < 4 ? 0 : std::min<std::size_t>(iterations, 300);
}

std::vector<std::size_t> ascending_order(std::span<const double> values) {
  std::vector<std::size_t> order(values.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return values[i]; });
  return order;
}

Transform rewired(const Transform& transform, Wiring wiring, Gains gains) {
  const std::span weights = transform.weights();
  return {
      std::move(wiring), transform.neuron(), {weights.begin(), weights.end()}, std::move(gains)};
}

Transform with_outputs(const Transform& transform, std::span<const std::size_t> order,
                       std::string name) {
  Wiring wiring = transform.wiring();
  Gains gains{.inputs = transform.gains().inputs};
  wiring.name = std::move(name);
  wiring.outputs.clear();
  for (const std::size_t output : order) {
    wiring.outputs.push_back(transform.wiring().outputs[output]);
    if (!transform.gains().outputs.empty()) {
      gains.outputs.push_back(transform.gains().outputs[output]);
    }
  }
  const Transform result = rewired(transform, std::move(wiring), std::move(gains));
  return order.size() < transform.num_outputs() ? result.truncated(order.size()) : result;
}

Transform with_more_gains(const Transform& transform, Gains gains) {
  const auto absorb = [](std::vector<double>& into, const std::vector<double>& factors) {
    if (into.empty()) into.assign(factors.size(), 1);
    for (std::size_t i = 0; i < factors.size(); ++i) into[i] *= factors[i];
    if (std::ranges::all_of(into, [](double gain) { return gain == 1; })) into.clear();
  };
  absorb(gains.inputs, transform.gains().inputs);
  absorb(gains.outputs, transform.gains().outputs);
  return rewired(transform, transform.wiring(), std::move(gains));
}

std::size_t count_operations(std::size_t butterflies, std::size_t outputs) {
  return 2 * butterflies + outputs;
}

std::size_t count_operations(const Transform& transform) {
  return count_operations(transform.wiring().num_butterflies(), transform.num_outputs());
}

std::vector<double> diagonal_of(const Matrix<double>& matrix) {
  std::vector<double> diagonal(matrix.rows());
  for (std::size_t i = 0; i < diagonal.size(); ++i) diagonal[i] = matrix(i, i);
  return diagonal;
}

double relative_error(const Matrix<double>& value, const Matrix<double>& reference) {
  const auto [unit, divisor] = scaled_to_unit(reference);
  double sum = 0;
  for (std::size_t i = 0; i < unit.values().size(); ++i) {
    sum += std::pow(value.data()[i] / divisor - unit.data()[i], 2);
  }
  return std::sqrt(sum / sum_of_squares(unit.values()));
}

std::pair<Matrix<double>, double> scaled_to_unit(MatrixView<const double> matrix) {
  Matrix<double> copy(matrix);
  double largest = 0;
  for (const double value : copy.values()) largest = std::max(largest, std::abs(value));
  if (largest > 0) {
    for (double& value : copy.values()) value /= largest;
  }
  return {std::move(copy), largest};
}

}  // namespace orthonet::search
