// A block is a diagonal times [[1, p], [q, 1]], and the diagonals are carried along as the plan
// carries them. With no lanes to keep in step, a block near 90 degrees can exchange its two wires
// instead of taking the full form.
#include <algorithm>
#include <cmath>
#include <utility>

#include "export/routine.hpp"
#include "transform/circuit.hpp"
#include "transform/neuron_math.hpp"

namespace orthonet::device {
namespace {

// A carried scale is paid off once it is this far from 1, which takes rotations 40 stages or more.
constexpr double kWidestScale = 0x1p20;
// With this bound on a diagonal, stored values stay within 2^30 of the true ones.
constexpr double kWeakestDiagonal = 0x1p-10;

void pay_off(Carried& wire, std::vector<Step>& steps) {
  if (std::abs(wire.scale) >= 1 / kWidestScale && std::abs(wire.scale) <= kWidestScale) return;
  steps.push_back({wire.slot, wire.slot, {std::exchange(wire.scale, 1)}});
}

void add_one_fma(Carried& x, Carried& y, const Block& block, std::vector<Step>& steps) {
  if (block.b != 0 || block.c != 0) {
    pay_off(x, steps);
    pay_off(y, steps);
    const double ratio = y.scale / x.scale;
    steps.push_back({x.slot, y.slot, {block.b / block.a * ratio, block.c / block.d / ratio}});
  }
  x.scale *= block.a;
  y.scale *= block.d;
}

// For a block that has all but lost a row or a column: elimination from its largest entry gives two
// triangles, with a diagonal between them that may be singular.
void add_by_elimination(Carried& x, Carried& y, Block block, std::vector<Step>& steps) {
  auto& [a, b, c, d] = block;
  const bool exchanges_rows =
      std::max(std::abs(c), std::abs(d)) > std::max(std::abs(a), std::abs(b));
  if (exchanges_rows) block = {c, d, a, b};
  if (std::abs(b) > std::abs(a)) {
    block = {b, a, d, c};
    std::swap(x, y);
  }
  const double pivot = a == 0 ? 1 : a;
  add_one_fma(x, y, {1, b / pivot, 0, 1}, steps);
  x.scale *= a;
  y.scale *= d - b * c / pivot;
  add_one_fma(x, y, {1, 0, c / pivot, 1}, steps);
  if (exchanges_rows) std::swap(x, y);
}

void add_block(Carried& x, Carried& y, const Block& block, std::vector<Step>& steps) {
  const auto [a, b, c, d] = block;
  // The margin keeps rounding from deciding at 45 degrees.
  if (std::abs(b * c) > 1.001 * std::abs(a * d)) {
    add_block(x, y, {c, d, a, b}, steps);
    return std::swap(x, y);
  }
  const double largest = std::max({std::abs(a), std::abs(b), std::abs(c), std::abs(d)});
  const bool is_strong = std::min(std::abs(a), std::abs(d)) > kWeakestDiagonal * largest;
  if (is_strong) return add_one_fma(x, y, block, steps);
  add_by_elimination(x, y, block, steps);
}

}  // namespace

Routine float_routine(const Transform& transform) {
  const Circuit circuit(transform.wiring(), transform.gains());
  const std::vector<Block> blocks = blocks_of(transform.neuron(), transform.weights());
  Routine routine{.arithmetic = Arithmetic::float32, .kind = StepKind::one_fma};
  std::vector<Carried> wires = open_routine(transform.wiring(), routine);
  for (std::size_t i = 0; i < circuit.links.size(); ++i) {
    const Circuit::Link& link = circuit.links[i];
    wires[link.first].scale *= circuit.scales_of(i)[0];
    wires[link.second].scale *= circuit.scales_of(i)[1];
    add_block(wires[link.first], wires[link.second], circuit.block(link, blocks), routine.steps);
  }
  close_routine(transform.wiring(), wires, circuit.output_scales, routine);
  return routine;
}

}  // namespace orthonet::device
