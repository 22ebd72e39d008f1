// A wire's exact value is the product of the input with some row, so it is at most that row's
// length times 2^growth_bits. Each wire is stored in units of such a bound, and no input takes its
// exact value out of range. Rounding may, by a little, and so every result saturates, which only
// moves it towards the exact value.
#include <algorithm>
#include <cmath>
#include <utility>

#include "core/checks.hpp"
#include "export/routine.hpp"
#include "transform/circuit.hpp"
#include "transform/neuron_math.hpp"
#include "transform/rotation_form.hpp"

namespace orthonet::device {
namespace {

// Measuring the rows takes the inputs times the butterflies; this many take some seconds.
constexpr double kMostRowWork = 1e10;
// A step's factors have one bit before the point, so 1 is exact and two products fit in a sum.
constexpr double kLargestFactor = 1.99;

int fraction_bits(Arithmetic arithmetic) {
  return arithmetic == Arithmetic::q15 ? 14 : 30;
}

// Makes the factors whole, with the most bits that fit and no more than they need.
void quantise(Port& port, Arithmetic arithmetic) {
  double largest = 0;
  for (const double factor : port.factors) largest = std::max(largest, std::abs(factor));
  const double limit = largest_integer(arithmetic);
  if (!(largest <= limit)) {
    fail<std::domain_error>("a gain of {:.3g} is too large for {}", largest, to_string(arithmetic));
  }
  port.shift = fraction_bits(arithmetic);
  while (std::ldexp(largest, port.shift) > limit) --port.shift;
  for (double& factor : port.factors) factor = std::round(std::ldexp(factor, port.shift));
  const auto is_even = [](double factor) { return std::fmod(factor, 2) == 0; };
  for (; port.shift > 0 && std::ranges::all_of(port.factors, is_even); --port.shift) {
    for (double& factor : port.factors) factor /= 2;
  }
}

Routine quantised(Routine routine) {
  routine.shift = fraction_bits(routine.arithmetic);
  for (Step& step : routine.steps) {
    for (double& factor : step.factors) factor = std::round(std::ldexp(factor, routine.shift));
  }
  quantise(routine.input, routine.arithmetic);
  quantise(routine.output, routine.arithmetic);
  return routine;
}

void shift_factors(Port& port, int bits) {
  for (double& factor : port.factors) factor = std::ldexp(factor, bits);
}

// Every row has length 1, so all wires share one unit, and the steps stay rotations.
Routines orthogonal_routines(const Transform& transform, Arithmetic arithmetic) {
  const RotationForm form(transform);
  Routine forward{.arithmetic = arithmetic, .kind = StepKind::rotation};
  const std::vector<Carried> wires = open_routine(transform.wiring(), forward);
  for (const auto& [first, second, angle] : form.rotations) {
    if (angle == 0) continue;
    forward.steps.push_back(
        {wires[first].slot, wires[second].slot, {std::cos(angle), std::sin(angle)}});
  }
  close_routine(transform.wiring(), wires, form.output_signs, forward);
  Routine inverse = forward.reversed();
  const int growth = growth_bits(transform.num_inputs());
  shift_factors(forward.input, -growth);
  shift_factors(inverse.output, growth);
  return {quantised(std::move(forward)), quantised(std::move(inverse)), {}, growth};
}

// The lengths of the two rows that leave each link, if the circuit follows `before`.
std::vector<std::array<double, 2>> row_lengths(const Circuit& circuit,
                                               std::span<const Block> blocks,
                                               const Transform& before) {
  constexpr std::size_t kColumns = 32;
  std::vector<std::array<double, 2>> lengths(circuit.links.size());
  for (std::size_t first = 0; first < before.num_inputs(); first += kColumns) {
    Matrix<double> units(std::min(kColumns, before.num_inputs() - first), before.num_inputs());
    for (std::size_t c = 0; c < units.rows(); ++c) units(c, first + c) = 1;
    const Matrix<double> images = before(units);
    Matrix<double> rows(circuit.num_wires, units.rows());
    for (std::size_t j = 0; j < circuit.inputs.size(); ++j) {
      for (std::size_t c = 0; c < rows.cols(); ++c) rows(circuit.inputs[j], c) = images(c, j);
    }
    for (std::size_t i = 0; i < lengths.size(); ++i) {
      const Circuit::Link& link = circuit.links[i];
      const Block block = circuit.block(link, blocks);
      const std::array scales = circuit.scales_of(i);
      for (std::size_t c = 0; c < rows.cols(); ++c) {
        const double a = scales[0] * rows(link.first, c);
        const double b = scales[1] * rows(link.second, c);
        lengths[i][0] += std::pow(rows(link.first, c) = block.a * a + block.b * b, 2);
        lengths[i][1] += std::pow(rows(link.second, c) = block.c * a + block.d * b, 2);
      }
    }
  }
  for (auto& pair : lengths) pair = {std::sqrt(pair[0]), std::sqrt(pair[1])};
  return lengths;
}

// Each wire gets a unit of its own. The inputs are the outputs of `before`, in units of
// 2^input_bits; the result still has to be quantised.
Routine general_routine(const Transform& transform, const Transform& before, int input_bits,
                        Arithmetic arithmetic) {
  const Circuit circuit(transform.wiring(), transform.gains());
  const std::vector<Block> blocks = blocks_of(transform.neuron(), transform.weights());
  const auto lengths = row_lengths(circuit, blocks, before);
  const int growth = growth_bits(before.num_inputs());

  Routine routine{.arithmetic = arithmetic, .kind = StepKind::block};
  std::vector<Carried> wires = open_routine(transform.wiring(), routine);
  for (Carried& wire : wires) {
    wire.scale = wire.slot < transform.num_inputs() ? std::ldexp(1.0, input_bits) : 0;
  }
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    const Circuit::Link& link = circuit.links[i];
    const Block& block = circuit.block(link, blocks);
    const double first = wires[link.first].scale * circuit.scales_of(i)[0];
    const double second = wires[link.second].scale * circuit.scales_of(i)[1];
    const auto row = [&](Wire wire, double length, double a, double b) {
      // The two inputs' own ranges give a second bound, which is tighter in the first stages.
      const double bound = std::min(std::ldexp(length, growth), std::abs(a) + std::abs(b));
      const double unit =
          std::max({bound, std::abs(a) / kLargestFactor, std::abs(b) / kLargestFactor});
      wires[wire].scale = unit;
      return unit == 0 ? std::pair(0.0, 0.0) : std::pair(a / unit, b / unit);
    };
    const auto [a, b] = row(link.first, lengths[i][0], block.a * first, block.b * second);
    const auto [c, d] = row(link.second, lengths[i][1], block.c * first, block.d * second);
    routine.steps.push_back({wires[link.first].slot, wires[link.second].slot, {a, b, c, d}});
  }
  close_routine(transform.wiring(), wires, circuit.output_scales, routine);
  return routine;
}

}  // namespace

Routines fixed_point_routines(const Transform& transform, Arithmetic arithmetic) {
  if (transform.is_orthogonal()) return orthogonal_routines(transform, arithmetic);
  const std::size_t inputs = transform.num_inputs();
  const std::size_t butterflies = transform.wiring().num_butterflies();
  if (static_cast<double>(inputs) * static_cast<double>(butterflies) > kMostRowWork) {
    fail<std::domain_error>(
        "{} inputs and {} butterflies are too many for {}, unless the transform is orthogonal",
        inputs, butterflies, to_string(arithmetic));
  }
  Routine forward =
      general_routine(transform, Transform::untrained(Wiring::straight(inputs)), 0, arithmetic);
  double largest = 0;
  for (const double unit : forward.output.factors) largest = std::max(largest, std::abs(unit));
  if (!std::isfinite(largest)) fail<std::domain_error>("the transform's outputs overflow");
  // The margin keeps rounding from costing a whole bit.
  const int bits = largest == 0 ? 0 : static_cast<int>(std::ceil(std::log2(largest) - 1e-9));
  shift_factors(forward.output, -bits);

  Routines routines{.forward = quantised(std::move(forward)), .output_shift = bits};
  add_inverse(routines, transform, [&](const Transform& inverse) {
    return quantised(general_routine(inverse, transform, bits, arithmetic));
  });
  return routines;
}

}  // namespace orthonet::device
