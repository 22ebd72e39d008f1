#include "kernels/pivots.hpp"

#include "kernels/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/pivots.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/dense-inl.h"

HWY_BEFORE_NAMESPACE();
namespace orthonet::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using dense::kLanes;
using dense::load;
using dense::store;
using dense::Tag;
using dense::Vector;

void rotate_vectors(double* a, double* b, std::size_t size, double cosine, double sine) {
  const Tag<double> d;
  const auto c = hn::Set(d, cosine);
  const auto s = hn::Set(d, sine);
  for (std::size_t i = 0; i < size; i += kLanes<double>) {
    const auto x = load(a + i, size - i);
    const auto y = load(b + i, size - i);
    store(hn::MulAdd(s, y, c * x), a + i, size - i);
    store(hn::NegMulAdd(s, x, c * y), b + i, size - i);
  }
}

// `score_at(i, best)` may give anything up to `best` where the score is no higher.
template <class Score>
HWY_INLINE Pivot scan(std::size_t size, const Score& score_at) {
  const Tag<double> d;
  const auto step = hn::Set(d, static_cast<double>(kLanes<double>));
  auto places = hn::Iota(d, 0);
  auto best_places = hn::Zero(d);
  auto best = hn::Zero(d);
  for (std::size_t i = 0; i < size; i += kLanes<double>) {
    const auto score = score_at(i, best);
    best_places = hn::IfThenElse(score > best, places, best_places);
    best = hn::Max(best, score);
    places = places + step;
  }
  const auto top = hn::MaxOfLanes(d, best);
  const auto first = hn::MinOfLanes(d, hn::IfThenElse(best == top, best_places, places));
  return {static_cast<std::size_t>(hn::GetLane(first)), hn::GetLane(top)};
}

Pivot scan_weighted(const double* row, const double* weights, std::size_t size) {
  return scan(size, [&](std::size_t i, Vector<double> /*best*/) HWY_ATTR {
    const auto x = load(row + i, size - i);
    return x * x * load(weights + i, size - i);
  });
}

Pivot scan_gentle(const double* row, const double* diagonal, std::size_t size, double own,
                  double bonus) {
  const Tag<double> d;
  return scan(size, [&](std::size_t i, Vector<double> best) HWY_ATTR {
    const auto x = load(row + i, size - i);
    const auto square = x * x;
    if (hn::AllFalse(d, square * hn::Set(d, 1 + bonus) > best)) return best;
    const auto gap = load(diagonal + i, size - i) - hn::Set(d, own);
    const auto whole = hn::MulAdd(hn::Set(d, 32), square, hn::MulAdd(gap, gap, hn::Set(d, 1e-300)));
    return square * hn::MulAdd(hn::Set(d, bonus), gap * gap / whole, hn::Set(d, 1));
  });
}

}  // namespace orthonet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace orthonet {
namespace {

HWY_EXPORT(rotate_vectors);
HWY_EXPORT(scan_weighted);
HWY_EXPORT(scan_gentle);

}  // namespace

void rotate_rows(std::span<double> a, std::span<double> b, double cosine, double sine) {
  limit_simd_targets();
  HWY_DYNAMIC_DISPATCH(rotate_vectors)(a.data(), b.data(), a.size(), cosine, sine);
}

Pivot find_pivot(std::span<const double> row, std::span<const double> weights) {
  limit_simd_targets();
  return HWY_DYNAMIC_DISPATCH(scan_weighted)(row.data(), weights.data(), row.size());
}

Pivot find_gentle_pivot(std::span<const double> row, std::span<const double> diagonal, double own,
                        double bonus) {
  limit_simd_targets();
  return HWY_DYNAMIC_DISPATCH(scan_gentle)(row.data(), diagonal.data(), row.size(), own, bonus);
}

}  // namespace orthonet
#endif
