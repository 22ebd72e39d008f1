#include "transform/differentiator.hpp"

#include "core/checks.hpp"
#include "transform/execution.hpp"
#include "transform/neuron_math.hpp"

namespace orthonet {

template <Real T>
Differentiator<T>::Differentiator(const Wiring& wiring, Neuron neuron)
    : circuit_(wiring),
      neuron_(neuron),
      kernels_(kernels::network_kernels<T>()),
      choice_(circuit_, kernels_.lanes, sizeof(T)),
      blocks_(circuit_.num_trainable) {}

template <Real T>
void Differentiator<T>::set_weights(std::span<const double> weights) {
  if (weights.size() != num_weights()) {
    fail("set_weights: got {} weights, but the network has {}", weights.size(), num_weights());
  }
  write_blocks(neuron_, weights, blocks_);
  for (Variant& variant : variants_) variant.current = false;
}

template <Real T>
const Compiled<T>& Differentiator<T>::prepare(kernels::Layout layout) {
  auto& [slot, current] = variants_[static_cast<std::size_t>(layout)];
  if (!slot) {
    const bool reverses = neuron_ == Neuron::rotation && circuit_.has_orthogonal_fixed_parts();
    slot.emplace(circuit_, kernels_, layout,
                 reverses ? kernels::Products::angle : kernels::Products::block);
  }
  Compiled<T>& compiled = *slot;
  if (!current) compiled.set_blocks(circuit_, blocks_);
  current = true;
  return compiled;
}

template <Real T>
void Differentiator<T>::forward(MatrixView<const T> x, MatrixView<T> y,
                                std::optional<kernels::Layout> layout) {
  require_shape<T>(x, x.rows(), circuit_.inputs.size(), "forward: the input");
  require_shape<T>(y, x.rows(), circuit_.outputs.size(), "forward: the output");
  // Both passes take the same layout, so that a step writes one set of coefficients.
  const kernels::Layout chosen = layout.value_or(choice_.best(x.rows(), Pass::backward));
  run_forward(kernels_, prepare(chosen).program, x, y,
              choice_.cost(chosen, x.rows(), Pass::forward));
}

template <Real T>
void Differentiator<T>::backward(const kernels::BackwardRows<T>& rows,
                                 std::span<double> weight_gradient,
                                 std::optional<kernels::Layout> layout) {
  if (weight_gradient.size() != num_weights()) {
    fail("backward: the gradient has room for {} weights, but the network has {}",
         weight_gradient.size(), num_weights());
  }
  const std::size_t count = rows.x.rows();
  require_shape<T>(rows.x, count, circuit_.inputs.size(), "backward: the input");
  require_shape<T>(rows.y_gradient, count, circuit_.outputs.size(),
                   "backward: the output's gradient");
  if (!rows.x_gradient.empty()) {
    require_shape<T>(rows.x_gradient, count, circuit_.inputs.size(),
                     "backward: the input's gradient");
  }
  const kernels::Layout chosen = layout.value_or(choice_.best(count, Pass::backward));
  const Compiled<T>& compiled = prepare(chosen);
  const std::span<const double> totals = run_backward(
      kernels_, compiled.program, rows, choice_.cost(chosen, count, Pass::backward), totals_);
  compiled.coefficients.read_gradient(compiled.schedule, neuron_, blocks_, totals, weight_gradient);
}

template class Differentiator<float>;
template class Differentiator<double>;

}  // namespace orthonet
