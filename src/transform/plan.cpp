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
  const std::size_t done = layout ? 0 : apply_packed(transform, x, y);
  const std::size_t rows = x.rows() - done;
  if (rows == 0) return;
  const kernels::Layout chosen = layout.value_or(choice_.best(rows, Pass::forward));
  run_forward(kernels_, program(transform, chosen), x.slice(done, rows), y.slice(done, rows),
              choice_.cost(chosen, rows, Pass::forward));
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
  return programs_[static_cast<std::size_t>(layout)].get(
      [&] { return compile(transform, Circuit(transform.wiring(), transform.gains()), layout); });
}

template <Real T>
kernels::Program<T> Plan<T>::compile(const Transform& transform, const Circuit& circuit,
                                     kernels::Layout layout) const {
  Compiled<T> compiled(circuit, kernels_, layout, kernels::Products::none);
  compiled.coefficients.write_once(circuit, compiled.schedule,
                                   blocks_of(transform.neuron(), transform.weights()),
                                   compiled.program);
  return std::move(compiled.program);
}

template <Real T>
std::size_t Plan<T>::apply_packed(const Transform& transform, MatrixView<const T> x,
                                  MatrixView<T> y) const {
  const std::size_t copies = choice_.packed_rows();
  if (copies == 0 || x.rows() < copies || x.stride() != x.cols() || y.stride() != y.cols() ||
      clash(x, y)) {
    return 0;
  }
  const kernels::Program<T>& packed = packed_program_.get([&] {
    const Circuit circuit(transform.wiring(), transform.gains());
    return compile(transform, circuit.repeated(copies), kernels::Layout::along);
  });
  const std::size_t count = x.rows() / copies;
  run_forward<T>(kernels_, packed, {x.data(), count, copies * x.cols()},
                 {y.data(), count, copies * y.cols()}, choice_.packed_cost(count * copies));
  return count * copies;
}

template class Plan<float>;
template class Plan<double>;

}  // namespace orthonet
