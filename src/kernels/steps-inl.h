// The arithmetic of one step, forward and backward, on vectors that are held in registers.
#if defined(ORTHONET_KERNELS_STEPS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ORTHONET_KERNELS_STEPS_INL_H
#undef ORTHONET_KERNELS_STEPS_INL_H
#else
#define ORTHONET_KERNELS_STEPS_INL_H
#endif

#include <cstdint>

#include "kernels/program.hpp"
#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace orthonet::kernels::HWY_NAMESPACE {

/// The vectors of a group, for one slice.
template <class Number, Layout kGroupLayout, int kBits>
struct Registers {
  using T = Number;
  static constexpr Layout kLayout = kGroupLayout;
  static constexpr std::size_t kVectors = std::size_t{1} << kBits;
  static constexpr std::size_t kElements = kVectors * kLanes<T>;
  /// Of a step in the one-FMA form.
  static constexpr std::size_t kCoefficients = kLayout == Layout::along ? kElements : kVectors;
  static constexpr bool kMayShuffle = kLayout == Layout::along && kLanes<T> > 1;

  Vector<T> at[kVectors];

  HWY_INLINE void load(const T* slice, const std::uint32_t* addresses) {
    addresses = opaque(addresses);
    ORTHONET_UNROLL
    for (std::size_t j = 0; j < kVectors; ++j) at[j] = hn::LoadU(Tag<T>(), slice + addresses[j]);
  }

  HWY_INLINE void scale(const T* scales, const std::uint32_t* addresses) {
    addresses = opaque(addresses);
    ORTHONET_UNROLL
    for (std::size_t j = 0; j < kVectors; ++j) {
      at[j] = hn::Mul(at[j], hn::Load(Tag<T>(), scales + addresses[j]));
    }
  }

  HWY_INLINE void store(T* slice, const std::uint32_t* addresses) const {
    addresses = opaque(addresses);
    ORTHONET_UNROLL
    for (std::size_t j = 0; j < kVectors; ++j) hn::StoreU(at[j], Tag<T>(), slice + addresses[j]);
  }

  /// Keeps a copy for `StepKernel::backward`.
  HWY_INLINE void record(T* copy) const {
    copy = opaque(copy);
    ORTHONET_UNROLL
    for (std::size_t j = 0; j < kVectors; ++j) hn::Store(at[j], Tag<T>(), copy + j * kLanes<T>);
  }
};

/// A step of which all but the `lane_xor` is known at compile time.
template <class Values, std::size_t kXor, bool kShuffles, Form kForm>
class StepKernel {
 public:
  using T = typename Values::T;

  HWY_INLINE StepKernel(const T* coefficients, std::uint8_t lane_xor)
      : coefficients_(opaque(coefficients)), lanes_(partner_lanes(lane_xor)) {}

  HWY_INLINE void forward(Values& values) const {
    auto& z = values.at;
    ORTHONET_UNROLL
    for (std::size_t j = 0; j < Values::kVectors; ++j) {
      if ((j & kXor) != 0) continue;
      const std::size_t p = j | kXor;
      const Vector<T> first = z[j];
      if constexpr (kForm == Form::antisymmetric) {
        const Vector<T> shared = in_register(cross(j));
        z[j] = hn::MulAdd(shared, z[p], first);
        z[p] = hn::NegMulAdd(shared, first, z[p]);
      } else {
        z[j] = hn::MulAdd(cross(j), shuffled(z[p]), times_diagonal(j, first));
        if (p != j) z[p] = hn::MulAdd(cross(p), shuffled(first), times_diagonal(p, z[p]));
      }
    }
  }

  /// Takes the errors of the step's outputs to those of its inputs: the paper's equations (10) and
  /// (12). It also adds to `sums` the products with the `recorded` values that (9) and (11) need.
  template <Products kProducts>
  HWY_INLINE void backward(Values& errors, const T* recorded, T* sums) const {
    auto& e = errors.at;
    recorded = opaque(recorded);
    sums = opaque(sums);
    ORTHONET_UNROLL
    for (std::size_t j = 0; j < Values::kVectors; ++j) {
      if ((j & kXor) != 0) continue;
      const std::size_t p = j | kXor;
      const Vector<T> first = e[j];
      e[j] = pull_back<kProducts>(j, first, shuffled(e[p]), recorded, sums);
      if (p != j) e[p] = pull_back<kProducts>(p, e[p], shuffled(first), recorded, sums);
    }
  }

 private:
  static HWY_INLINE auto partner_lanes(std::uint8_t lane_xor) {
    const hn::RebindToSigned<Tag<T>> d;
    return hn::IndicesFromVec(Tag<T>(), hn::Xor(hn::Iota(d, 0), hn::Set(d, lane_xor)));
  }

  static HWY_INLINE void accumulate(T* sum, Vector<T> a, Vector<T> b) {
    hn::Store(hn::MulAdd(a, b, hn::Load(Tag<T>(), sum)), Tag<T>(), sum);
  }

  HWY_INLINE Vector<T> shuffled(Vector<T> values) const {
    if constexpr (kShuffles) return hn::TableLookupLanes(values, lanes_);
    return values;
  }

  HWY_INLINE Vector<T> cross(std::size_t j) const {
    if constexpr (Values::kLayout == Layout::across) return hn::Set(Tag<T>(), coefficients_[j]);
    return hn::Load(Tag<T>(), coefficients_ + j * kLanes<T>);
  }

  HWY_INLINE Vector<T> times_diagonal(std::size_t j, Vector<T> values) const {
    if constexpr (kForm == Form::full) return hn::Mul(cross(Values::kVectors + j), values);
    return values;
  }

  template <Products kProducts>
  HWY_INLINE Vector<T> pull_back(std::size_t j, Vector<T> own, Vector<T> partner, const T* recorded,
                                 T* sums) const {
    const std::size_t offset = j * kLanes<T>;
    if constexpr (kProducts == Products::angle) {
      accumulate(sums + offset, hn::Load(Tag<T>(), recorded + offset), partner);
    } else if constexpr (kProducts == Products::block) {
      const Vector<T> input = in_register(hn::Load(Tag<T>(), recorded + offset));
      accumulate(sums + offset, input, own);
      accumulate(sums + Values::kElements + offset, input, partner);
    }
    return hn::MulAdd(shuffled(cross(j ^ kXor)), partner, times_diagonal(j, own));
  }

  const T* coefficients_;
  decltype(partner_lanes(0)) lanes_;
};

}  // namespace orthonet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
