#include "export/routine.hpp"

#include <bit>
#include <utility>

namespace orthonet::device {

Routine Routine::reversed() const {
  Routine result = *this;
  std::swap(result.input, result.output);
  result.backwards = !backwards;
  return result;
}

Routines make_routines(const Transform& transform, Arithmetic arithmetic) {
  if (arithmetic == Arithmetic::q15 || arithmetic == Arithmetic::q31) {
    return fixed_point_routines(transform, arithmetic);
  }
  const auto make = arithmetic == Arithmetic::lossless ? lifting_routine : float_routine;
  Routines routines{make(transform)};
  if (transform.is_orthogonal()) {
    routines.inverse = routines.forward.reversed();
  } else {
    add_inverse(routines, transform, make);
  }
  return routines;
}

int growth_bits(std::size_t count) {
  return static_cast<int>(std::bit_width(count - 1) + 1) / 2;
}

std::vector<Carried> open_routine(const Wiring& wiring, Routine& routine) {
  constexpr Wire kUnplaced = std::numeric_limits<Wire>::max();
  std::vector<Carried> wires(wiring.num_wires, {kUnplaced});
  Wire next = 0;
  for (const Wire wire : wiring.inputs) {
    routine.input.wires.push_back(next);
    wires[wire].slot = next++;
  }
  for (Carried& wire : wires) {
    if (wire.slot == kUnplaced) wire.slot = next++;
  }
  routine.input.factors.assign(wiring.inputs.size(), 1);
  routine.num_wires = wiring.num_wires;
  return wires;
}

void close_routine(const Wiring& wiring, const std::vector<Carried>& wires,
                   const std::vector<double>& factors, Routine& routine) {
  for (std::size_t j = 0; j < wiring.outputs.size(); ++j) {
    const Carried& wire = wires[wiring.outputs[j]];
    routine.output.wires.push_back(wire.slot);
    routine.output.factors.push_back(wire.scale * factors[j]);
  }
}

}  // namespace orthonet::device
