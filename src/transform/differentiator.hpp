#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "kernels/program.hpp"
#include "transform/circuit.hpp"
#include "transform/compiled.hpp"
#include "transform/layout_choice.hpp"

namespace orthonet {

/// Both passes over a network whose weights keep changing: what TrainingPlan hides. Each call runs
/// in the layout that suits its batch, unless one is given.
template <Real T>
class Differentiator {
 public:
  Differentiator(const Wiring& wiring, Neuron neuron);

  std::size_t num_weights() const { return blocks_.size() * weights_per_butterfly(neuron_); }
  void set_weights(std::span<const double> weights);

  void forward(MatrixView<const T> x, MatrixView<T> y, std::optional<kernels::Layout> layout = {});
  void backward(const kernels::BackwardRows<T>& rows, std::span<double> weight_gradient,
                std::optional<kernels::Layout> layout = {});

 private:
  struct Variant {
    std::optional<Compiled<T>> compiled;
    bool current = false;
  };

  const Compiled<T>& prepare(kernels::Layout layout);

  Circuit circuit_;
  Neuron neuron_;
  const kernels::NetworkKernels<T>& kernels_;
  LayoutChoice choice_;
  std::array<Variant, 2> variants_;  // For each layout.
  std::vector<Block> blocks_;
  std::vector<double> totals_;
};

}  // namespace orthonet
