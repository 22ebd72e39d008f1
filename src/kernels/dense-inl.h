// Vector helpers that the dense kernels share. Included once for each instruction set.
#if defined(ORTHONET_DENSE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ORTHONET_DENSE_INL
#undef ORTHONET_DENSE_INL
#else
#define ORTHONET_DENSE_INL
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include "kernels/vectors-inl.h"
#include "orthonet/activation.hpp"

HWY_BEFORE_NAMESPACE();
namespace orthonet::HWY_NAMESPACE::dense {

namespace hn = hwy::HWY_NAMESPACE;

using kernels::HWY_NAMESPACE::kLanes;
using kernels::HWY_NAMESPACE::load;
using kernels::HWY_NAMESPACE::store;
using kernels::HWY_NAMESPACE::Tag;
using kernels::HWY_NAMESPACE::Vector;

// exp(x) for x up to 0. The floor keeps the result clear of subnormal numbers, which are slow.
template <class T>
HWY_INLINE Vector<T> decay(Vector<T> x) {
  const Tag<T> d;
  return hn::Exp(d, hn::Max(x, hn::Set(d, T{-30})));
}

// Every branch lets a NaN through, so that divergence is seen.
template <class T>
HWY_INLINE Vector<T> activate(Activation activation, Vector<T> x) {
  const Tag<T> d;
  const auto zero = hn::Zero(d);
  const auto one = hn::Set(d, T{1});
  if (activation == Activation::identity) return x;
  if (activation == Activation::relu) return hn::IfThenZeroElse(x < zero, x);
  const auto size = hn::Abs(x);
  const auto tail = decay<T>(hn::Neg(activation == Activation::tanh ? size + size : size));
  if (activation == Activation::elu) return hn::IfThenElse(x < zero, tail - one, x);
  const auto top = activation == Activation::tanh ? hn::CopySign(one - tail, x)
                                                  : hn::IfThenElse(x < zero, tail, one);
  return hn::IfThenElse(size >= zero, top / (one + tail), x);
}

// `gradient` times the activation's slope at the place where it gave `y`.
template <class T>
HWY_INLINE Vector<T> times_slope(Activation activation, Vector<T> y, Vector<T> gradient) {
  const Tag<T> d;
  const auto one = hn::Set(d, T{1});
  switch (activation) {
    case Activation::relu:
      return hn::IfThenElseZero(y > hn::Zero(d), gradient);
    case Activation::elu:
      return gradient * hn::Min(y + one, one);
    case Activation::tanh:
      return gradient * hn::NegMulAdd(y, y, one);
    case Activation::logistic:
      return gradient * hn::NegMulAdd(y, y, y);
    default:
      return gradient;
  }
}

}  // namespace orthonet::HWY_NAMESPACE::dense
HWY_AFTER_NAMESPACE();

#endif
