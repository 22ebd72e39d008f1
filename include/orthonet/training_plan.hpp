#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "orthonet/matrix.hpp"
#include "orthonet/neuron.hpp"
#include "orthonet/wiring.hpp"

namespace orthonet {

/// A network compiled for training: its schedule is made once, and its weights change at every
/// step. After the first step at a batch size no call allocates. One thread uses a plan at a time;
/// the plan spreads large batches over the library's threads, whose number changes no result.
template <Real T>
class TrainingPlan {
 public:
  /// Every trainable block starts as the identity.
  TrainingPlan(const Wiring& wiring, Neuron neuron);
  TrainingPlan(TrainingPlan&&) noexcept;
  TrainingPlan& operator=(TrainingPlan&&) noexcept;
  ~TrainingPlan();

  std::size_t num_weights() const;
  void set_weights(std::span<const double> weights);

  /// Transforms each row of `x` into that row of `y`.
  void forward(MatrixView<const T> x, MatrixView<T> y);

  /// Given the inputs and a loss's gradient by the outputs, writes its gradient by the weights,
  /// summed over the rows, and by the inputs, unless `x_gradient` is empty. It needs no earlier
  /// call of `forward`, and its memory does not grow with the rows. `x_gradient` may be
  /// `y_gradient` or `x` itself.
  void backward(MatrixView<const T> x, MatrixView<const T> y_gradient, MatrixView<T> x_gradient,
                std::span<double> weight_gradient);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

extern template class TrainingPlan<float>;
extern template class TrainingPlan<double>;

}  // namespace orthonet
