#include "transform/differentiator.hpp"

#include "transform/execution.hpp"

namespace orthonet {

template <Real T>
Differentiator<T>::Differentiator(const Wiring& wiring)
    : circuit_(wiring),
      kernels_(kernels::network_kernels<T>()),
      choice_(circuit_, kernels_.lanes, sizeof(T)),
      blocks_(circuit_.num_trainable),
      gradients_(circuit_.num_trainable) {}

template <Real T>
std::span<Block> Differentiator<T>::edit_blocks() {
  for (Variant& variant : variants_) variant.current = false;
  return blocks_;
}

template <Real T>
const Compiled<T>& Differentiator<T>::prepare(kernels::Layout layout, Pass pass) {
  Variant& variant =
      variants_[2 * static_cast<std::size_t>(layout) + static_cast<std::size_t>(pass)];
  Compiled<T>& compiled = variant.compiled
                              ? *variant.compiled
                              : variant.compiled.emplace(circuit_, kernels_, layout, pass);
  if (!variant.current) compiled.set_blocks(circuit_, blocks_);
  variant.current = true;
  return compiled;
}

template <Real T>
void Differentiator<T>::forward(MatrixView<const T> x, MatrixView<T> y,
                                std::optional<kernels::Layout> layout) {
  require_shape<T>(x, x.rows(), circuit_.inputs.size(), "forward: the input");
  require_shape<T>(y, x.rows(), circuit_.outputs.size(), "forward: the output");
  const kernels::Layout chosen = layout.value_or(choice_.best(x.rows(), Pass::forward));
  run_forward(kernels_, prepare(chosen, Pass::forward).program, x, y,
              choice_.cost(chosen, x.rows(), Pass::forward));
}

template <Real T>
std::span<const Block> Differentiator<T>::backward(const kernels::BackwardRows<T>& rows,
                                                   std::optional<kernels::Layout> layout) {
  const std::size_t count = rows.x.rows();
  require_shape<T>(rows.x, count, circuit_.inputs.size(), "backward: the input");
  require_shape<T>(rows.y_gradient, count, circuit_.outputs.size(),
                   "backward: the output's gradient");
  if (!rows.x_gradient.empty()) {
    require_shape<T>(rows.x_gradient, count, circuit_.inputs.size(),
                     "backward: the input's gradient");
  }
  const kernels::Layout chosen = layout.value_or(choice_.best(count, Pass::backward));
  const Compiled<T>& compiled = prepare(chosen, Pass::backward);
  const std::span<const double> totals = run_backward(
      kernels_, compiled.program, rows, choice_.cost(chosen, count, Pass::backward), totals_);
  compiled.coefficients.read_gradients(circuit_, compiled.schedule, totals, gradients_);
  return gradients_;
}

template class Differentiator<float>;
template class Differentiator<double>;

}  // namespace orthonet
