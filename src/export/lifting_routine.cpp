// A rotation is three shears (Daubechies and Sweldens, 1998). A shear adds to one wire a rounded
// multiple of the other, which it leaves alone, so the same number can be taken away again.
#include <cmath>
#include <numbers>
#include <utility>

#include "core/checks.hpp"
#include "export/routine.hpp"
#include "transform/rotation_form.hpp"

namespace orthonet::device {

Routine lifting_routine(const Transform& transform) {
  if (!transform.is_orthogonal()) {
    fail<std::domain_error>("the lossless form needs an orthogonal transform, and this one is not");
  }
  if (transform.num_inputs() != transform.num_outputs()) {
    fail<std::domain_error>(
        "the lossless form needs as many outputs as inputs, but the transform takes {} to {}",
        transform.num_inputs(), transform.num_outputs());
  }
  constexpr int kShift = 31;
  constexpr double kQuarterTurn = std::numbers::pi / 2;
  const auto whole = [](double factor) { return std::round(std::ldexp(factor, kShift)); };

  const RotationForm form(transform);
  Routine routine{.arithmetic = Arithmetic::lossless, .kind = StepKind::lifting, .shift = kShift};
  std::vector<Carried> wires = open_routine(transform.wiring(), routine);
  for (const Rotation& rotation : form.rotations) {
    Carried& x = wires[rotation.first];
    Carried& y = wires[rotation.second];
    // Quarter turns only exchange the wires and a sign. Without them the shears are below 1, and
    // magnify no rounding. The margin leaves 45 degrees as it is.
    const long turns = std::lround(rotation.angle / kQuarterTurn * (1 - 1e-9));
    const double angle =
        (rotation.angle - static_cast<double>(turns) * kQuarterTurn) * x.scale * y.scale;
    const Step step{x.slot, y.slot, {whole(std::tan(angle / 2)), whole(-std::sin(angle))}};
    if (step.factors[1] != 0) routine.steps.push_back(step);
    for (long turn = 0; turn < (turns + 4) % 4; ++turn) {
      std::swap(x, y);
      y.scale = -y.scale;
    }
  }
  close_routine(transform.wiring(), wires, form.output_signs, routine);
  return routine;
}

}  // namespace orthonet::device
