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

/// Both passes over a circuit whose blocks keep changing. It knows nothing of neurons. Each call
/// runs in the layout that suits its batch, unless one is given.
template <Real T>
class Differentiator {
 public:
  explicit Differentiator(const Wiring& wiring);

  std::span<const Block> blocks() const { return blocks_; }
  /// The trainable blocks, to be written before the next pass.
  std::span<Block> edit_blocks();

  void forward(MatrixView<const T> x, MatrixView<T> y, std::optional<kernels::Layout> layout = {});

  /// Returns the gradient by each entry of each trainable block.
  std::span<const Block> backward(const kernels::BackwardRows<T>& rows,
                                  std::optional<kernels::Layout> layout = {});

 private:
  struct Variant {
    std::optional<Compiled<T>> compiled;
    bool current = false;
  };

  const Compiled<T>& prepare(kernels::Layout layout, Pass pass);

  Circuit circuit_;
  const kernels::NetworkKernels<T>& kernels_;
  LayoutChoice choice_;
  std::array<Variant, 4> variants_;  // For each layout and pass.
  std::vector<Block> blocks_;
  std::vector<Block> gradients_;
  std::vector<double> totals_;
};

}  // namespace orthonet
