#include "orthonet/training_plan.hpp"

#include "core/checks.hpp"
#include "transform/differentiator.hpp"
#include "transform/neuron_math.hpp"

namespace orthonet {

template <Real T>
struct TrainingPlan<T>::State {
  Neuron neuron;
  Differentiator<T> network;
};

template <Real T>
TrainingPlan<T>::TrainingPlan(const Wiring& wiring, Neuron neuron) {
  wiring.validate();
  state_ = std::make_unique<State>(State{neuron, Differentiator<T>(wiring)});
}

template <Real T>
TrainingPlan<T>::TrainingPlan(TrainingPlan&&) noexcept = default;
template <Real T>
TrainingPlan<T>& TrainingPlan<T>::operator=(TrainingPlan&&) noexcept = default;
template <Real T>
TrainingPlan<T>::~TrainingPlan() = default;

template <Real T>
std::size_t TrainingPlan<T>::num_weights() const {
  return state_->network.blocks().size() * weights_per_butterfly(state_->neuron);
}

template <Real T>
void TrainingPlan<T>::set_weights(std::span<const double> weights) {
  if (weights.size() != num_weights()) {
    fail("set_weights: got {} weights, but the network has {}", weights.size(), num_weights());
  }
  write_blocks(state_->neuron, weights, state_->network.edit_blocks());
}

template <Real T>
void TrainingPlan<T>::forward(MatrixView<const T> x, MatrixView<T> y) {
  state_->network.forward(x, y);
}

template <Real T>
void TrainingPlan<T>::backward(MatrixView<const T> x, MatrixView<const T> y_gradient,
                               MatrixView<T> x_gradient, std::span<double> weight_gradient) {
  if (weight_gradient.size() != num_weights()) {
    fail("backward: the gradient has room for {} weights, but the network has {}",
         weight_gradient.size(), num_weights());
  }
  write_weight_gradient(state_->neuron, state_->network.blocks(),
                        state_->network.backward({x, y_gradient, x_gradient}), weight_gradient);
}

template class TrainingPlan<float>;
template class TrainingPlan<double>;

}  // namespace orthonet
