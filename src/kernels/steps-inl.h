// The arithmetic of one step, forward and backward.
#if defined(ORTHONET_KERNELS_STEPS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ORTHONET_KERNELS_STEPS_INL_H
#undef ORTHONET_KERNELS_STEPS_INL_H
#else
#define ORTHONET_KERNELS_STEPS_INL_H
#endif

#include <cstdint>

#include "kernels/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace orthonet::kernels::HWY_NAMESPACE {

/// A step of which all but the `lane_xor` is known at compile time.
template <class Values, std::size_t kXor, Shuffle kShuffle, Form kForm>
class StepKernel {
 public:
  using T = typename Values::T;

  HWY_INLINE StepKernel(const T* coefficients, std::uint8_t lane_xor)
      : coefficients_(opaque(coefficients)), swap_(lane_xor) {}

  HWY_INLINE void forward(Values& values) const {
    auto& z = values.at;
    ORTHONET_UNROLL
    for (std::size_t j = 0; j < Values::kVectors; ++j) {
      if ((j & kXor) != 0) continue;
      const std::size_t p = j | kXor;
      const Vector<T> first = z[j];
      const Vector<T> second = swap_(z[p]);
      if constexpr (kForm != Form::shared) {
        z[j] = hn::MulAdd(cross(j), second, times_diagonal(j, first));
        if (p != j) z[p] = hn::MulAdd(cross(p), swap_(first), times_diagonal(p, z[p]));
      } else if constexpr (kXor == 0) {
        z[j] = hn::MulAdd(cross(0), second, first);
      } else {
        const Vector<T> shared = in_register(cross(j));
        z[j] = hn::MulAdd(shared, second, first);
        z[p] = swap_(hn::NegMulAdd(shared, first, second));
      }
    }
  }

  /// Takes the errors of the step's outputs to those of its inputs: the paper's equations (10) and
  /// (12). If it trains, it adds to `sums` the products with its `inputs` that (9) and (11) need.
  template <bool kTrains>
  HWY_INLINE void backward(Values& errors, const T* inputs, T* sums) const {
    auto& e = errors.at;
    inputs = opaque(inputs);
    sums = opaque(sums);
    ORTHONET_UNROLL
    for (std::size_t j = 0; j < Values::kVectors; ++j) {
      if ((j & kXor) != 0) continue;
      const std::size_t p = j | kXor;
      const Vector<T> first = e[j];
      e[j] = pull_back<kTrains>(j, first, swap_(e[p]), inputs, sums);
      if (p != j) e[p] = pull_back<kTrains>(p, e[p], swap_(first), inputs, sums);
    }
  }

  /// The same for orthogonal blocks, whose transposes also take their outputs back to their inputs.
  template <bool kTrains>
  HWY_INLINE void reverse(Values& values, Values& errors, T* sums) const {
    auto& z = values.at;
    auto& e = errors.at;
    sums = opaque(sums);
    ORTHONET_UNROLL
    for (std::size_t j = 0; j < Values::kVectors; ++j) {
      if ((j & kXor) != 0) continue;
      const std::size_t p = j | kXor;
      const Vector<T> value = z[j], other_value = swap_(z[p]);
      const Vector<T> error = e[j], other_error = swap_(e[p]);
      if constexpr (kTrains) {
        T* const sum = sums + j * kLanes<T>;
        const Vector<T> more = hn::MulAdd(other_value, error, hn::Load(Tag<T>(), sum));
        hn::Store(p == j ? more : hn::NegMulAdd(value, other_error, more), Tag<T>(), sum);
      }
      const Vector<T> from_other = in_register(swap_(cross(p)));
      z[j] = hn::MulAdd(from_other, other_value, times_diagonal(j, value));
      e[j] = hn::MulAdd(from_other, other_error, times_diagonal(j, error));
      if (p == j) continue;
      const Vector<T> to_other = in_register(swap_(cross(j)));
      z[p] = hn::MulAdd(to_other, swap_(value), times_diagonal(p, z[p]));
      e[p] = hn::MulAdd(to_other, swap_(error), times_diagonal(p, e[p]));
    }
  }

 private:
  static HWY_INLINE void accumulate(T* sum, Vector<T> a, Vector<T> b) {
    hn::Store(hn::MulAdd(a, b, hn::Load(Tag<T>(), sum)), Tag<T>(), sum);
  }

  HWY_INLINE Vector<T> cross(std::size_t j) const { return Values::coefficient(coefficients_, j); }

  HWY_INLINE Vector<T> times_diagonal(std::size_t j, Vector<T> values) const {
    if constexpr (kForm == Form::full) return hn::Mul(cross(Values::kVectors + j), values);
    return values;
  }

  template <bool kTrains>
  HWY_INLINE Vector<T> pull_back(std::size_t j, Vector<T> own, Vector<T> partner, const T* inputs,
                                 T* sums) const {
    if constexpr (kTrains) {
      const std::size_t offset = j * kLanes<T>;
      const Vector<T> input = in_register(hn::Load(Tag<T>(), inputs + offset));
      accumulate(sums + offset, input, own);
      accumulate(sums + Values::kElements + offset, input, partner);
    }
    return hn::MulAdd(swap_(cross(j ^ kXor)), partner, times_diagonal(j, own));
  }

  const T* coefficients_;
  LaneSwap<T, kShuffle> swap_;
};

}  // namespace orthonet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
