// The arithmetic of a group: its steps, forward and backward, on vectors held in registers.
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

/// The vectors of a group, for each of a few slices that share its coefficients.
template <class T, std::size_t kVectors, std::size_t kSlices>
struct Registers {
  Vector<T> at[kSlices][kVectors];

  HWY_INLINE void load(Slices<const T> from, const std::uint32_t* addresses) {
    ORTHONET_UNROLL
    for (std::size_t j = 0; j < kVectors; ++j) {
      ORTHONET_UNROLL
      for (std::size_t s = 0; s < kSlices; ++s) {
        at[s][j] = hn::LoadU(Tag<T>(), from[s] + addresses[j]);
      }
    }
  }

  HWY_INLINE void scale(const T* scales, const std::uint32_t* addresses) {
    ORTHONET_UNROLL
    for (std::size_t j = 0; j < kVectors; ++j) {
      const Vector<T> factor = hn::Load(Tag<T>(), scales + addresses[j]);
      ORTHONET_UNROLL
      for (std::size_t s = 0; s < kSlices; ++s) at[s][j] = hn::Mul(at[s][j], factor);
    }
  }

  /// Keeps a copy in the order that `StepForm::backward` reads.
  HWY_INLINE void record(T* to) const {
    ORTHONET_UNROLL
    for (std::size_t i = 0; i < kSlices * kVectors; ++i) {
      hn::Store(at[i / kVectors][i % kVectors], Tag<T>(), to + i * kLanes<T>);
    }
  }

  HWY_INLINE void store(Slices<T> to, const std::uint32_t* addresses) const {
    ORTHONET_UNROLL
    for (std::size_t j = 0; j < kVectors; ++j) {
      const std::uint32_t address = addresses[j];
      ORTHONET_UNROLL
      for (std::size_t s = 0; s < kSlices; ++s) hn::StoreU(at[s][j], Tag<T>(), to[s] + address);
    }
  }
};

/// A step whose form is known at compile time.
template <class T, Layout kLayout, std::size_t kVectors, std::size_t kXor, bool kShuffles,
          bool kFull>
class StepForm {
 public:
  HWY_INLINE StepForm(const T* coefficients, std::uint8_t lane_xor)
      : coefficients_(coefficients), lanes_(partner_lanes(lane_xor)) {}

  template <std::size_t kSlices>
  HWY_INLINE void forward(Registers<T, kVectors, kSlices>& values) const {
    ORTHONET_UNROLL
    for (std::size_t j = 0; j < kVectors; ++j) {
      if ((j & kXor) != 0) continue;
      const std::size_t p = j | kXor;
      ORTHONET_UNROLL
      for (auto& z : values.at) {
        const Vector<T> first = z[j];
        z[j] = hn::MulAdd(cross(j), shuffled(z[p]), times_diagonal(j, first));
        if (p != j) z[p] = hn::MulAdd(cross(p), shuffled(first), times_diagonal(p, z[p]));
      }
    }
  }

  /// Takes the errors of the step's outputs to those of its inputs: the paper's equations (10) and
  /// (12). If it trains, it adds to `sums` the products that (9) and (11) are made of.
  template <bool kTrains, std::size_t kSlices>
  HWY_INLINE void backward(Registers<T, kVectors, kSlices>& errors, const T* inputs,
                           T* sums) const {
    ORTHONET_UNROLL
    for (std::size_t j = 0; j < kVectors; ++j) {
      if ((j & kXor) != 0) continue;
      const std::size_t p = j | kXor;
      Vector<T> from_first[kSlices];
      Vector<T> from_second[kSlices];
      ORTHONET_UNROLL
      for (std::size_t s = 0; s < kSlices; ++s) {
        from_first[s] = shuffled(errors.at[s][j]);
        from_second[s] = shuffled(errors.at[s][p]);
      }
      backward_one<kTrains>(j, from_second, errors, inputs, sums);
      if (p != j) backward_one<kTrains>(p, from_first, errors, inputs, sums);
    }
  }

 private:
  static HWY_INLINE auto partner_lanes(std::uint8_t lane_xor) {
    const hn::RebindToSigned<Tag<T>> d;
    return hn::IndicesFromVec(Tag<T>(), hn::Xor(hn::Iota(d, 0), hn::Set(d, lane_xor)));
  }

  HWY_INLINE Vector<T> shuffled(Vector<T> values) const {
    if constexpr (kShuffles) return hn::TableLookupLanes(values, lanes_);
    return values;
  }

  HWY_INLINE Vector<T> cross(std::size_t j) const {
    if constexpr (kLayout == Layout::along)
      return hn::Load(Tag<T>(), coefficients_ + j * kLanes<T>);
    return hn::Set(Tag<T>(), coefficients_[j]);
  }

  HWY_INLINE Vector<T> times_diagonal(std::size_t j, Vector<T> values) const {
    if constexpr (kFull) return hn::Mul(cross(kVectors + j), values);
    return values;
  }

  template <bool kTrains, std::size_t kSlices>
  HWY_INLINE void backward_one(std::size_t j, const Vector<T> (&from_partner)[kSlices],
                               Registers<T, kVectors, kSlices>& errors, const T* inputs,
                               T* sums) const {
    const Tag<T> d;
    if constexpr (kTrains) {
      T* own_sum = sums + j * kLanes<T>;
      T* partner_sum = own_sum + kVectors * kLanes<T>;
      Vector<T> with_own = hn::Load(d, own_sum);
      Vector<T> with_partner = hn::Load(d, partner_sum);
      ORTHONET_UNROLL
      for (std::size_t s = 0; s < kSlices; ++s) {
        const Vector<T> input = hn::Load(d, inputs + (s * kVectors + j) * kLanes<T>);
        with_own = hn::MulAdd(input, errors.at[s][j], with_own);
        with_partner = hn::MulAdd(input, from_partner[s], with_partner);
      }
      hn::Store(with_own, d, own_sum);
      hn::Store(with_partner, d, partner_sum);
    }
    const Vector<T> transposed = shuffled(cross(j ^ kXor));
    ORTHONET_UNROLL
    for (std::size_t s = 0; s < kSlices; ++s) {
      errors.at[s][j] = hn::MulAdd(transposed, from_partner[s], times_diagonal(j, errors.at[s][j]));
    }
  }

  const T* coefficients_;
  decltype(partner_lanes(0)) lanes_;
};

/// Chooses the StepForm of a Step. The choice is a few well-predicted branches for a whole
/// register file of arithmetic, and spares a kernel for each sequence of steps.
template <class T, Layout kLayout, std::size_t kVectors>
class Steps {
 public:
  static HWY_INLINE std::size_t num_coefficients(Step step) {
    return (step.full ? 2 : 1) * kVectors * (kLayout == Layout::along ? kLanes<T> : 1);
  }

  template <std::size_t kSlices>
  static HWY_INLINE void forward(Step step, const T* coefficients,
                                 Registers<T, kVectors, kSlices>& values) {
    choose_partner<Action::forward>(step, coefficients, values, nullptr, nullptr);
  }

  template <std::size_t kSlices>
  static HWY_INLINE void backward(Step step, const T* coefficients,
                                  Registers<T, kVectors, kSlices>& errors, const T* inputs,
                                  T* sums) {
    if (step.trains) {
      choose_partner<Action::train>(step, coefficients, errors, inputs, sums);
    } else {
      choose_partner<Action::backward>(step, coefficients, errors, inputs, sums);
    }
  }

 private:
  enum class Action { forward, backward, train };

  template <Action kAction, std::size_t kXor = kVectors / 2, class Values>
  static HWY_INLINE void choose_partner(Step step, const T* coefficients, Values& values,
                                        const T* inputs, T* sums) {
    constexpr bool kMayShuffle = kLayout == Layout::along && kLanes<T> > 1;
    if constexpr (kXor == 0) {
      if constexpr (kMayShuffle) run<kAction, 0, true>(step, coefficients, values, inputs, sums);
    } else if (step.vector_xor != kXor) {
      choose_partner<kAction, kXor / 2>(step, coefficients, values, inputs, sums);
    } else if (kMayShuffle && HWY_UNLIKELY(step.lane_xor != 0)) {
      run<kAction, kXor, kMayShuffle>(step, coefficients, values, inputs, sums);
    } else {
      run<kAction, kXor, false>(step, coefficients, values, inputs, sums);
    }
  }

  template <Action kAction, std::size_t kXor, bool kShuffles, class Values>
  static HWY_INLINE void run(Step step, const T* coefficients, Values& values, const T* inputs,
                             T* sums) {
    if (HWY_UNLIKELY(step.full)) {
      const StepForm<T, kLayout, kVectors, kXor, kShuffles, true> form(coefficients, step.lane_xor);
      act<kAction>(form, values, inputs, sums);
    } else {
      const StepForm<T, kLayout, kVectors, kXor, kShuffles, false> form(coefficients,
                                                                        step.lane_xor);
      act<kAction>(form, values, inputs, sums);
    }
  }

  template <Action kAction, class Form, class Values>
  static HWY_INLINE void act(const Form& form, Values& values, const T* inputs, T* sums) {
    if constexpr (kAction == Action::forward) {
      form.forward(values);
    } else {
      form.template backward<kAction == Action::train>(values, inputs, sums);
    }
  }
};

}  // namespace orthonet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
