#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "orthonet/export.hpp"

// A transform as a small device runs it: one butterfly after another, on one array of wires. The C
// source and the library's own integer arithmetic are two readings of these numbers.
namespace orthonet::device {

/// What a step does with its factors f to the values (a, b) of its two wires.
enum class StepKind {
  one_fma,   ///< (a + f0 b, b + f1 a). A step with one wire for both multiplies it by f0.
  rotation,  ///< (f0 a + f1 b, f0 b - f1 a), each rounded.
  block,     ///< (f0 a + f1 b, f2 a + f3 b), each rounded.
  lifting,   ///< a += f0 b, b += f1 a, a += f0 b, each product rounded.
};

struct Step {
  Wire first = 0;
  Wire second = 0;
  std::array<double, 4> factors{};
};

/// The wire of each input or output, and its factor on the way in or out.
struct Port {
  std::vector<Wire> wires;
  std::vector<double> factors;
  int shift = 0;
};

/// One function. Its factors are floats, or else whole numbers that stand for themselves over
/// 2^shift.
struct Routine {
  Arithmetic arithmetic = Arithmetic::float32;
  std::size_t num_wires = 0;
  Port input;
  StepKind kind = StepKind::one_fma;
  std::vector<Step> steps;
  int shift = 0;
  /// Runs the steps from last to first, each transposed or, if it lifts, undone. So the inverse of
  /// an orthogonal transform needs no table of its own.
  bool backwards = false;
  Port output;

  /// The same steps, from the outputs to the inputs.
  Routine reversed() const;
};

struct Routines {
  Routine forward;
  std::optional<Routine> inverse;
  std::string why_no_inverse;
  int output_shift = 0;
};

Routines make_routines(const Transform& transform, Arithmetic arithmetic);

Routine float_routine(const Transform& transform);
/// `arithmetic` is Q15 or Q31.
Routines fixed_point_routines(const Transform& transform, Arithmetic arithmetic);
Routine lifting_routine(const Transform& transform);

/// Runs an integer routine on each row.
Matrix<std::int32_t> run(const Routine& routine, MatrixView<const std::int32_t> rows);

inline std::int32_t largest_integer(Arithmetic arithmetic) {
  return arithmetic == Arithmetic::q15 ? std::numeric_limits<std::int16_t>::max()
                                       : std::numeric_limits<std::int32_t>::max();
}

/// The least power of two that is at least the root of `count`. A row of length 1 takes `count`
/// numbers of size 1 to no more than that (Cauchy and Schwarz).
int growth_bits(std::size_t count);

/// Where a wire's value is kept, and what is carried beside it: its true value is the stored one
/// times the scale. Exchanging two of these costs the device nothing.
struct Carried {
  Wire slot = 0;
  double scale = 1;
};

/// Starts a routine whose input i lies in slot i, with a factor of 1, and returns where each wire
/// of the wiring starts.
std::vector<Carried> open_routine(const Wiring& wiring, Routine& routine);
/// Ends it. Output j is the true value of its wire, times `factors[j]`.
void close_routine(const Wiring& wiring, const std::vector<Carried>& wires,
                   const std::vector<double>& factors, Routine& routine);

/// Sets `routines.inverse` to `make(transform.inverse())`, or notes why there is none.
template <class Make>
void add_inverse(Routines& routines, const Transform& transform, const Make& make) {
  try {
    routines.inverse = make(transform.inverse());
  } catch (const std::domain_error& error) {
    routines.why_no_inverse = error.what();
  }
}

}  // namespace orthonet::device
