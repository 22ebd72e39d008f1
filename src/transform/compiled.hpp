#pragma once

#include <span>

#include "kernels/program.hpp"
#include "transform/circuit.hpp"
#include "transform/coefficients.hpp"
#include "transform/routing.hpp"
#include "transform/schedule.hpp"

namespace orthonet {

/// A circuit compiled for one layout, with what it takes to change its blocks.
template <Real T>
struct Compiled {
  /// It can run backward unless `products` is none.
  Compiled(const Circuit& circuit, const kernels::NetworkKernels<T>& kernels,
           kernels::Layout layout, kernels::Products products)
      : schedule(circuit, layout == kernels::Layout::along ? kernels.lanes : 1,
                 kernels.group_bits - (products == kernels::Products::none ? 0 : 1)) {
    mark_ends(circuit, layout, schedule);
    const TileShape shape{layout, kernels.lanes, sizeof(T)};
    program = {.layout = layout,
               .groups = schedule.groups,
               .steps = schedule.steps,
               .num_loads = schedule.slots.size(),
               .forward = route(circuit, schedule, shape, kernels::Products::none),
               .products = products};
    if (products == kernels::Products::none) return;
    program.backward = route(circuit, schedule, shape, products);
    for (const kernels::Group& group : program.groups)
      program.num_sums += num_sums_of(group, products);
  }

  void set_blocks(const Circuit& circuit, std::span<const Block> blocks) {
    coefficients.write(circuit, schedule, blocks, program);
  }

  GroupSchedule schedule;
  kernels::Program<T> program;
  Coefficients<T> coefficients;
};

}  // namespace orthonet
