#include "optimize/directions.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace orthonet {
namespace {

void add_multiple(double factor, std::span<const double> from, std::span<double> to) {
  for (std::size_t i = 0; i < to.size(); ++i) to[i] += factor * from[i];
}

}  // namespace

double dot(std::span<const double> a, std::span<const double> b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

double ConjugateGradient::propose(std::span<const double> gradient,
                                  std::span<double> direction) const {
  for (std::size_t i = 0; i < direction.size(); ++i) {
    direction[i] = (beta_ > 0 ? beta_ * direction[i] : 0) - preconditioner_[i] * gradient[i];
  }
  return last_decrease_ / -dot(gradient, direction);
}

void ConjugateGradient::observe(double step, std::span<const double> direction,
                                std::span<const double> old_gradient,
                                std::span<const double> new_gradient) {
  double change = 0;
  double size = 0;
  for (std::size_t i = 0; i < direction.size(); ++i) {
    change += preconditioner_[i] * new_gradient[i] * (new_gradient[i] - old_gradient[i]);
    size += preconditioner_[i] * old_gradient[i] * old_gradient[i];
  }
  beta_ = std::max(change / size, 0.0);
  last_decrease_ = -step * dot(old_gradient, direction);
}

bool ConjugateGradient::forget() {
  beta_ = 0;
  return std::exchange(last_decrease_, 0) > 0;
}

double Lbfgs::propose(std::span<const double> gradient, std::span<double> direction) {
  std::ranges::transform(gradient, direction.begin(), [](double slope) { return -slope; });
  for (std::size_t age = secants_.size(); age-- > 0;) {
    Secant& secant = secants_[age];
    secant.alpha = dot(secant.move, direction) / secant.curvature;
    add_multiple(-secant.alpha, secant.gradient_change, direction);
  }
  for (std::size_t i = 0; i < direction.size(); ++i)
    direction[i] *= initial_scale_ * preconditioner_[i];
  for (const Secant& secant : secants_) {
    const double beta = dot(secant.gradient_change, direction) / secant.curvature;
    add_multiple(secant.alpha - beta, secant.move, direction);
  }
  return secants_.empty() ? 0 : 1;
}

void Lbfgs::observe(double step, std::span<const double> direction,
                    std::span<const double> old_gradient, std::span<const double> new_gradient) {
  spare_.move.resize(direction.size());
  spare_.gradient_change.resize(direction.size());
  double size = 0;
  for (std::size_t i = 0; i < direction.size(); ++i) {
    const double change = new_gradient[i] - old_gradient[i];
    spare_.move[i] = step * direction[i];
    spare_.gradient_change[i] = change;
    size += preconditioner_[i] * change * change;
  }
  spare_.curvature = dot(spare_.move, spare_.gradient_change);
  // A step that met the Wolfe conditions has positive curvature; any other would spoil the model.
  if (!(spare_.curvature > 0)) return;
  initial_scale_ = spare_.curvature / size;
  secants_.push_back(std::exchange(spare_, {}));
  if (secants_.size() > history_) {
    spare_ = std::move(secants_.front());
    secants_.pop_front();
  }
}

bool Lbfgs::forget() {
  initial_scale_ = 1;
  return !std::exchange(secants_, {}).empty();
}

}  // namespace orthonet
