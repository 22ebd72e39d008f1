#pragma once

#include <cstddef>
#include <span>

#include "kernels/elementwise.hpp"
#include "orthonet/descent.hpp"
#include "orthonet/matrix.hpp"

namespace orthonet {

/// The share of the learning rate that step `step` of `steps` takes, counting from 0.
double scheduled_share(Schedule schedule, std::size_t step, std::size_t steps);

/// Stochastic descent on a flat vector. A step's gradient may arrive in pieces, from several
/// threads, so that each piece is used while it is still in the cache.
class StochasticDescent {
 public:
  StochasticDescent() = default;
  StochasticDescent(Solver solver, std::size_t size);

  bool fits(Solver solver, std::size_t size) const {
    return solver == solver_ && size == means_.size();
  }

  /// `momentum` is SGD's; Adam has its own.
  void begin_step(double rate, double momentum);
  /// Moves a block of the weights that starts at `offset` and has rows `stride` apart, at `pace`
  /// times the rate. Weight decay is decoupled: it takes the share rate * `decay` of each weight.
  void update(std::span<float> weights, std::size_t offset, MatrixView<const float> gradient,
              std::size_t stride, double decay, double pace = 1);
  void update(std::span<float> weights, std::size_t offset, std::span<const float> gradient,
              double decay, double pace = 1) {
    update(weights, offset, {gradient.data(), 1, gradient.size()}, 0, decay, pace);
  }

 private:
  Solver solver_ = Solver::adam;
  AlignedVector<float> means_;
  AlignedVector<float> squares_;
  std::size_t steps_ = 0;
  double rate_ = 0;
  DescentStep step_;
};

}  // namespace orthonet
