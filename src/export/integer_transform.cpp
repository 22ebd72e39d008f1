#include <algorithm>
#include <ranges>

#include "core/checks.hpp"
#include "export/routine.hpp"

namespace orthonet {
namespace device {
namespace {

class Machine {
 public:
  explicit Machine(const Routine& routine)
      : routine_(routine), largest_(largest_integer(routine.arithmetic)) {}

  void run(std::span<const std::int32_t> x, std::span<std::int32_t> y) {
    wires_.assign(routine_.num_wires, 0);
    for (std::size_t i = 0; i < x.size(); ++i) {
      wires_[routine_.input.wires[i]] = pass(routine_.input, i, x[i]);
    }
    if (routine_.backwards) {
      for (const Step& step : routine_.steps | std::views::reverse) take(step, -1);
    } else {
      for (const Step& step : routine_.steps) take(step, 1);
    }
    for (std::size_t i = 0; i < y.size(); ++i) {
      y[i] = pass(routine_.output, i, wires_[routine_.output.wires[i]]);
    }
  }

 private:
  static std::int64_t times(double factor, std::int64_t value) {
    return static_cast<std::int64_t>(factor) * value;
  }

  static std::int64_t shifted(std::int64_t value, int shift) {
    return (value + (std::int64_t{1} << shift >> 1)) >> shift;
  }

  // The lossless form wraps around, which can be undone; fixed point saturates.
  std::int32_t narrow(std::int64_t value) const {
    const bool wraps = routine_.arithmetic == Arithmetic::lossless;
    return static_cast<std::int32_t>(wraps ? value : std::clamp(value, -largest_ - 1, largest_));
  }

  std::int32_t pass(const Port& port, std::size_t i, std::int32_t value) const {
    return narrow(shifted(times(port.factors[i], value), port.shift));
  }

  void take(const Step& step, int direction) {
    std::int32_t& a = wires_[step.first];
    std::int32_t& b = wires_[step.second];
    auto f = step.factors;
    if (routine_.kind == StepKind::lifting) {
      a = narrow(a + direction * shifted(times(f[0], b), routine_.shift));
      b = narrow(b + direction * shifted(times(f[1], a), routine_.shift));
      a = narrow(a + direction * shifted(times(f[0], b), routine_.shift));
      return;
    }
    if (routine_.kind == StepKind::rotation) f = {f[0], direction * f[1], -direction * f[1], f[0]};
    const std::int64_t first = times(f[0], a) + times(f[1], b);
    b = narrow(shifted(times(f[2], a) + times(f[3], b), routine_.shift));
    a = narrow(shifted(first, routine_.shift));
  }

  const Routine& routine_;
  std::int64_t largest_;
  std::vector<std::int32_t> wires_;
};

}  // namespace

Matrix<std::int32_t> run(const Routine& routine, MatrixView<const std::int32_t> rows) {
  if (rows.cols() != routine.input.wires.size()) {
    fail("the rows have {} columns, but should have {}", rows.cols(), routine.input.wires.size());
  }
  const std::int32_t largest = largest_integer(routine.arithmetic);
  Matrix<std::int32_t> results(rows.rows(), routine.output.wires.size());
  Machine machine(routine);
  for (std::size_t r = 0; r < rows.rows(); ++r) {
    for (std::size_t c = 0; c < rows.cols(); ++c) {
      if (rows(r, c) >= -largest - 1 && rows(r, c) <= largest) continue;
      fail("row {}, column {} (counting from 0) is {}, which does not fit in {}", r, c, rows(r, c),
           to_string(routine.arithmetic));
    }
    machine.run(rows.row(r), results.row(r));
  }
  return results;
}

}  // namespace device

struct IntegerTransform::State : device::Routines {};

IntegerTransform::IntegerTransform(const Transform& transform, Arithmetic arithmetic) {
  if (arithmetic == Arithmetic::float32) fail("an IntegerTransform is q15, q31 or lossless");
  state_ = std::make_shared<State>(State{device::make_routines(transform, arithmetic)});
}

int IntegerTransform::output_shift() const {
  return state_->output_shift;
}

Matrix<std::int32_t> IntegerTransform::forward(MatrixView<const std::int32_t> x) const {
  return device::run(state_->forward, x);
}

Matrix<std::int32_t> IntegerTransform::inverse(MatrixView<const std::int32_t> y) const {
  const std::optional<device::Routine>& routine = state_->inverse;
  if (!routine) throw std::domain_error(state_->why_no_inverse);
  return device::run(*routine, y);
}

}  // namespace orthonet
