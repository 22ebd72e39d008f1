#include "kernels/trigonometry.hpp"

#include <array>
#include <cmath>
#include <numbers>

#include "kernels/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/trigonometry.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace orthonet::kernels::HWY_NAMESPACE {
namespace {

// Highway's own cosine is a shifted sine, which does not give exactly 1 at 0; an untrained network
// should be exactly the identity.

// pi / 2 in two parts. The first has 33 bits, so its product with any count below 2^20 is exact.
constexpr double kQuarterTurnHigh = 0x1.921fb544p0;
constexpr double kQuarterTurnLow = 0x1.0b4611a626331p-34;
constexpr double kMaxAngle = 1e6;

// The Taylor coefficients of the cosine (even) and the sine (odd). Up to pi / 4, the first term
// left out is below 1e-17.
constexpr std::array<double, 18> kTaylor = [] {
  std::array<double, 18> terms{1, 1};
  for (std::size_t n = 2; n < terms.size(); ++n) {
    terms[n] = -terms[n - 2] / static_cast<double>(n * (n - 1));
  }
  return terms;
}();

template <std::size_t kFirst>
HWY_INLINE Vector<double> series(Vector<double> square) {
  const Vector<double> term = hn::Set(Tag<double>(), kTaylor[kFirst]);
  if constexpr (kFirst + 2 < kTaylor.size())
    return hn::MulAdd(series<kFirst + 2>(square), square, term);
  return term;
}

HWY_INLINE void write_vector(Vector<double> angle, double* sines, double* cosines) {
  const Tag<double> d;
  const auto quarters = hn::Round(hn::Mul(angle, hn::Set(d, 2 * std::numbers::inv_pi)));
  const auto rest = hn::NegMulAdd(quarters, hn::Set(d, kQuarterTurnLow),
                                  hn::NegMulAdd(quarters, hn::Set(d, kQuarterTurnHigh), angle));
  const auto square = hn::Mul(rest, rest);
  const auto sine = hn::MulAdd(hn::Mul(rest, square), series<3>(square), rest);
  const auto cosine = series<0>(square);
  // With k = -2, ..., 2 quarter turns, the turn's cosine is 1 - |k| and its sine k (2 - |k|).
  const auto turns = hn::Round(hn::Mul(quarters, hn::Set(d, 0.25)));
  const auto k = hn::NegMulAdd(turns, hn::Set(d, 4.0), quarters);
  const auto turn_cosine = hn::Sub(hn::Set(d, 1.0), hn::Abs(k));
  const auto turn_sine = hn::MulAdd(k, turn_cosine, k);
  hn::StoreU(hn::MulAdd(sine, turn_cosine, hn::Mul(cosine, turn_sine)), d, sines);
  hn::StoreU(hn::NegMulAdd(sine, turn_sine, hn::Mul(cosine, turn_cosine)), d, cosines);
}

}  // namespace

void write_sines_and_cosines(std::span<const double> angles, double* sines, double* cosines) {
  const Tag<double> d;
  for (std::size_t i = 0; i < angles.size();) {
    if (i + kLanes<double> <= angles.size()) {
      const Vector<double> angle = hn::LoadU(d, &angles[i]);
      if (hn::AllTrue(d, hn::Lt(hn::Abs(angle), hn::Set(d, kMaxAngle)))) {
        write_vector(angle, sines + i, cosines + i);
        i += kLanes<double>;
        continue;
      }
    }
    sines[i] = std::sin(angles[i]);
    cosines[i] = std::cos(angles[i]);
    ++i;
  }
}

}  // namespace orthonet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace orthonet::kernels {

HWY_EXPORT(write_sines_and_cosines);

void sine_and_cosine(std::span<const double> angles, double* sines, double* cosines) {
  limit_simd_targets();
  HWY_DYNAMIC_DISPATCH(write_sines_and_cosines)(angles, sines, cosines);
}

}  // namespace orthonet::kernels
#endif
