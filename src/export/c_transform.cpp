#include <algorithm>
#include <cmath>

#include "core/arithmetic.hpp"
#include "core/checks.hpp"
#include "core/random.hpp"
#include "export/c_routine.hpp"

namespace orthonet::device {
namespace {

// Enough to measure a noise level to 0.1 dB.
constexpr std::size_t kNoiseSamples = 16384;

Matrix<std::int32_t> uniform_noise(std::size_t cols, std::int32_t largest) {
  Random random(0);
  const Matrix<double> noise =
      random.uniform_matrix(divide_up(kNoiseSamples, cols), cols, -largest, largest);
  return Matrix<std::int32_t>(noise.view());
}

struct Powers {
  double signal = 0;
  double noise = 0;

  // Of `computed` against `exact` / 2^shift, for each number.
  Powers(const Matrix<std::int32_t>& computed, const Matrix<double>& exact, int shift) {
    const auto count = static_cast<double>(exact.values().size());
    for (std::size_t i = 0; i < exact.values().size(); ++i) {
      const double value = std::ldexp(exact.values()[i], -shift);
      signal += value * value / count;
      noise += std::pow(computed.values()[i] - value, 2) / count;
    }
  }

  double ratio_db() const { return 10 * std::log10(signal / noise); }
};

void measure_fixed_point(const Transform& transform, const Routines& routines, Report& report) {
  const auto x =
      uniform_noise(transform.num_inputs(), largest_integer(routines.forward.arithmetic));
  const Matrix<std::int32_t> y = run(routines.forward, x);
  const Matrix<double> exact = transform(Matrix<double>(x.view()));
  report.set("output_shift", std::int64_t{routines.output_shift})
      .set("snr_db", Powers(y, exact, routines.output_shift).ratio_db());
  if (!routines.inverse) return;
  const Powers round_trip(run(*routines.inverse, y), transform.inverse()(exact), 0);
  report.set("round_trip_snr_db", round_trip.ratio_db());
}

// One bit is spared for what a shear and the rounding add to the growth.
int lossless_input_bits(const Transform& transform) {
  return 31 - growth_bits(transform.num_inputs());
}

void measure_lossless(const Transform& transform, const Routines& routines, Report& report) {
  const auto x = uniform_noise(transform.num_inputs(), largest_integer(Arithmetic::q15));
  const Powers powers(run(routines.forward, x), transform(Matrix<double>(x.view())), 0);
  report.set("input_bits", std::int64_t{lossless_input_bits(transform)})
      .set("rounding_rms", std::sqrt(powers.noise));
}

struct Comments {
  std::string forward;
  std::string inverse;
};

Comments comments_on(const Transform& transform, Arithmetic arithmetic) {
  const std::string undoes = transform.num_outputs() < transform.num_inputs()
                                 ? "The inverse, with zeros for the outputs that were left out."
                                 : "The inverse.";
  if (arithmetic == Arithmetic::float32) return {"y = M x.", undoes};
  if (arithmetic == Arithmetic::lossless) {
    return {fmt::format("y = M x, to within a few units, if every x fits in {} bits with its sign.",
                        lossless_input_bits(transform)),
            "Gives back any x exactly."};
  }
  return {"y = M x / 2^@_OUTPUT_SHIFT. No x can make it overflow.",
          undoes + "\n * It takes y as $_forward scales it, and saturates where x would not fit."};
}

}  // namespace

Draft draft(const Transform& transform, const ExportOptions& options) {
  Draft result{CFile(options.name)};
  CFile& file = result.file;
  const Arithmetic arithmetic = options.arithmetic;
  const bool is_fixed_point = arithmetic == Arithmetic::q15 || arithmetic == Arithmetic::q31;
  const Routines routines = make_routines(transform, arithmetic);
  const bool unrolled = should_unroll(routines.forward, options.unroll);
  result.summary = fmt::format("The transform M, {}, in {} arithmetic.",
                               string_literal(transform.wiring().name), to_string(arithmetic));

  file.declare(
      file.expand(fmt::format("/* The lengths of x and y, which may be the same array. */\n"
                              "#define @_INPUTS {}\n#define @_OUTPUTS {}\n",
                              transform.num_inputs(), transform.num_outputs())));
  if (is_fixed_point) {
    file.declare(file.expand(fmt::format("#define @_OUTPUT_SHIFT ({})\n", routines.output_shift)));
  }
  const auto add = [&](const Routine& routine, const CFunction& function, const std::string& text) {
    file.declare(
        file.expand(fmt::format("\n/* {} */\n{};\n", text, function.prototype(arithmetic))));
    return write_routine(file, routine, function, unrolled);
  };
  const Comments comments = comments_on(transform, arithmetic);
  result.cost = add(routines.forward, {"$_forward"}, comments.forward);
  if (routines.inverse) add(*routines.inverse, {"$_inverse", "y", "x"}, comments.inverse);

  Report& findings = result.findings;
  findings.set("unrolled", unrolled).set("inverse", routines.inverse.has_value());
  if (!routines.inverse) findings.set("why_no_inverse", routines.why_no_inverse);
  if (is_fixed_point) measure_fixed_point(transform, routines, findings);
  if (arithmetic == Arithmetic::lossless) measure_lossless(transform, routines, findings);
  return result;
}

}  // namespace orthonet::device
