#pragma once

#include <span>

#include "kernels/program.hpp"
#include "transform/circuit.hpp"
#include "transform/coefficients.hpp"
#include "transform/routing.hpp"
#include "transform/schedule.hpp"

namespace orthonet {

/// A circuit compiled for one layout and one pass, with what it takes to change its blocks.
template <Real T>
struct Compiled {
  Compiled(const Circuit& circuit, const kernels::NetworkKernels<T>& kernels,
           kernels::Layout layout, Pass pass)
      : schedule(circuit, layout == kernels::Layout::along ? kernels.lanes : 1,
                 pass == Pass::forward ? kernels.forward_bits : kernels.backward_bits),
        program{route(circuit, schedule, {layout, kernels.lanes, sizeof(T)}, pass)} {}

  void set_blocks(const Circuit& circuit, std::span<const Block> blocks) {
    coefficients.write(circuit, schedule, blocks, program);
  }

  Schedule schedule;
  kernels::Program<T> program;
  Coefficients<T> coefficients;
};

}  // namespace orthonet
