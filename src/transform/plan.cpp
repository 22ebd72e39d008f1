#include "transform/plan.hpp"

#include <utility>

#include "transform/compiled.hpp"
#include "transform/execution.hpp"
#include "transform/neuron_math.hpp"

namespace orthonet {

template <Real T>
Plan<T>::Plan(const Transform& transform)
    : kernels_(kernels::network_kernels<T>()),
      choice_(Circuit(transform.wiring()), kernels_.lanes, sizeof(T)) {}

template <Real T>
void Plan<T>::apply(const Transform& transform, MatrixView<const T> x, MatrixView<T> y,
                    std::optional<kernels::Layout> layout) const {
  require_shape<T>(x, x.rows(), transform.num_inputs(), "apply: the input");
  require_shape<T>(y, x.rows(), transform.num_outputs(), "apply: the output");
  const kernels::Layout chosen = layout.value_or(choice_.best(x.rows(), Pass::forward));
  run_forward(kernels_, program(transform, chosen), x, y,
              choice_.cost(chosen, x.rows(), Pass::forward));
}

template <Real T>
void Plan<T>::apply_to_columns(const Transform& transform, MatrixView<const T> x,
                               MatrixView<T> y) const {
  require_shape<T>(x, transform.num_inputs(), x.cols(), "apply_to_columns: the input");
  require_shape<T>(y, transform.num_outputs(), x.cols(), "apply_to_columns: the output");
  run_forward(kernels_, program(transform, kernels::Layout::across), x, y,
              choice_.cost(kernels::Layout::across, x.cols(), Pass::forward), Samples::columns);
}

template <Real T>
const kernels::Program<T>& Plan<T>::program(const Transform& transform,
                                            kernels::Layout layout) const {
  return programs_[static_cast<std::size_t>(layout)].get([&] {
    const Circuit circuit(transform.wiring(), transform.gains());
    Compiled<T> compiled(circuit, kernels_, layout, kernels::Products::none);
    compiled.set_blocks(circuit, blocks_of(transform.neuron(), transform.weights()));
    share_equal_coefficients(compiled.program);
    return std::move(compiled.program);
  });
}

template class Plan<float>;
template class Plan<double>;

}  // namespace orthonet
