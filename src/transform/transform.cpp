#include "orthonet/transform.hpp"

#include <cmath>
#include <utility>

#include "core/checks.hpp"
#include "core/lazy.hpp"
#include "transform/algebra.hpp"
#include "transform/neuron_math.hpp"
#include "transform/plan.hpp"

namespace orthonet {
namespace {

void require_finite_list(std::span<const double> values, std::string_view what) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!std::isfinite(values[i])) fail("{} {} is {}, not a finite number", what, i, values[i]);
  }
}

void require_gains(std::span<const double> gains, std::size_t count, std::string_view side) {
  if (!gains.empty() && gains.size() != count) {
    fail("got {} gains for {} {}s", gains.size(), count, side);
  }
  require_finite_list(gains, fmt::format("the gain of {}", side));
}

template <class T>
const Plan<T>& plan_of(const Transform& transform, const Lazy<Plan<T>>& plan) {
  return plan.get([&] { return Plan<T>(transform); });
}

template <class T>
Matrix<T> applied(const Transform& transform, MatrixView<const T> x) {
  Matrix<T> y(x.rows(), transform.num_outputs());
  transform.apply(x, y.view());
  return y;
}

}  // namespace

struct Transform::State {
  Wiring wiring;
  Neuron neuron{};
  std::vector<double> weights;
  Gains gains;
  Lazy<Plan<float>> float_plan;
  Lazy<Plan<double>> double_plan;
  Lazy<Transform> inverse;
};

Transform::Transform(Wiring wiring, Neuron neuron, std::vector<double> weights, Gains gains) {
  wiring.validate();
  const std::size_t expected = wiring.num_trainable() * weights_per_butterfly(neuron);
  if (weights.size() != expected) {
    fail("got {} weights, but {} trainable {} butterflies have {}", weights.size(),
         wiring.num_trainable(), to_string(neuron), expected);
  }
  require_finite_list(weights, "weight");
  require_gains(gains.inputs, wiring.inputs.size(), "input");
  require_gains(gains.outputs, wiring.outputs.size(), "output");
  auto state = std::make_shared<State>();
  state->wiring = std::move(wiring);
  state->neuron = neuron;
  state->weights = std::move(weights);
  state->gains = std::move(gains);
  state_ = std::move(state);
}

Transform Transform::untrained(Wiring wiring, Neuron neuron) {
  std::vector<double> weights = weights_of(neuron, std::vector<Block>(wiring.num_trainable()));
  return {std::move(wiring), neuron, std::move(weights)};
}

const Wiring& Transform::wiring() const {
  return state_->wiring;
}

Neuron Transform::neuron() const {
  return state_->neuron;
}

std::span<const double> Transform::weights() const {
  return state_->weights;
}

const Gains& Transform::gains() const {
  return state_->gains;
}

Transform Transform::with_report(Report report) const {
  Transform result = *this;
  result.report_ = std::move(report);
  return result;
}

void Transform::apply(MatrixView<const float> x, MatrixView<float> y) const {
  plan_of(*this, state_->float_plan).apply(*this, x, y);
}

void Transform::apply(MatrixView<const double> x, MatrixView<double> y) const {
  plan_of(*this, state_->double_plan).apply(*this, x, y);
}

void Transform::apply_to_columns(MatrixView<const float> x, MatrixView<float> y) const {
  plan_of(*this, state_->float_plan).apply_to_columns(*this, x, y);
}

void Transform::apply_to_columns(MatrixView<const double> x, MatrixView<double> y) const {
  plan_of(*this, state_->double_plan).apply_to_columns(*this, x, y);
}

Matrix<float> Transform::operator()(MatrixView<const float> x) const {
  return applied(*this, x);
}

Matrix<double> Transform::operator()(MatrixView<const double> x) const {
  return applied(*this, x);
}

Transform Transform::inverse() const {
  return state_->inverse.get([&] { return make_inverse(*this); });
}

Matrix<double> Transform::to_dense() const {
  // Row j of the matrix is the transpose applied to basis vector j.
  return transposed()(Matrix<double>::identity(num_outputs()));
}

}  // namespace orthonet
