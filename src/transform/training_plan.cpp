#include "orthonet/training_plan.hpp"

#include "transform/differentiator.hpp"

namespace orthonet {

template <Real T>
struct TrainingPlan<T>::State : Differentiator<T> {
  using Differentiator<T>::Differentiator;
};

template <Real T>
TrainingPlan<T>::TrainingPlan(const Wiring& wiring, Neuron neuron) {
  wiring.validate();
  state_ = std::make_unique<State>(wiring, neuron);
}

template <Real T>
TrainingPlan<T>::TrainingPlan(TrainingPlan&&) noexcept = default;
template <Real T>
TrainingPlan<T>& TrainingPlan<T>::operator=(TrainingPlan&&) noexcept = default;
template <Real T>
TrainingPlan<T>::~TrainingPlan() = default;

template <Real T>
std::size_t TrainingPlan<T>::num_weights() const {
  return state_->num_weights();
}

template <Real T>
void TrainingPlan<T>::set_weights(std::span<const double> weights) {
  state_->set_weights(weights);
}

template <Real T>
void TrainingPlan<T>::forward(MatrixView<const T> x, MatrixView<T> y) {
  state_->forward(x, y);
}

template <Real T>
void TrainingPlan<T>::backward(MatrixView<const T> x, MatrixView<const T> y_gradient,
                               MatrixView<T> x_gradient, std::span<double> weight_gradient) {
  state_->backward({x, y_gradient, x_gradient}, weight_gradient);
}

template class TrainingPlan<float>;
template class TrainingPlan<double>;

}  // namespace orthonet
