#pragma once

#include <array>
#include <optional>

#include "core/lazy.hpp"
#include "kernels/program.hpp"
#include "orthonet/transform.hpp"
#include "transform/layout_choice.hpp"

namespace orthonet {

/// A transform compiled for execution on this processor. It is safe to share between threads. The
/// program for each layout is made when a batch first calls for it, from the transform that the
/// plan was made for; the plan keeps no copy of that.
template <Real T>
class Plan {
 public:
  explicit Plan(const Transform& transform);

  /// In the layout that suits the batch, unless one is given.
  void apply(const Transform& transform, MatrixView<const T> x, MatrixView<T> y,
             std::optional<kernels::Layout> layout = {}) const;
  void apply_to_columns(const Transform& transform, MatrixView<const T> x, MatrixView<T> y) const;

 private:
  const kernels::Program<T>& program(const Transform& transform, kernels::Layout layout) const;
  kernels::Program<T> compile(const Transform& transform, const Circuit& circuit,
                              kernels::Layout layout) const;
  /// Returns the number of rows that it has done.
  std::size_t apply_packed(const Transform& transform, MatrixView<const T> x,
                           MatrixView<T> y) const;

  const kernels::NetworkKernels<T>& kernels_;
  LayoutChoice choice_;
  std::array<Lazy<kernels::Program<T>>, 2> programs_;
  Lazy<kernels::Program<T>> packed_program_;
};

}  // namespace orthonet
