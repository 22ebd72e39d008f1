// The steps of a group in order.
#if defined(ORTHONET_KERNELS_GROUPS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ORTHONET_KERNELS_GROUPS_INL_H
#undef ORTHONET_KERNELS_GROUPS_INL_H
#else
#define ORTHONET_KERNELS_GROUPS_INL_H
#endif

#include <type_traits>

#include "kernels/steps-inl.h"

HWY_BEFORE_NAMESPACE();
namespace orthonet::kernels::HWY_NAMESPACE {

// What to do with a step's kernel. Not lambdas, which some compilers do not compile for the target
// around them.
template <class Values>
struct Forward {
  Values& values;

  template <class Kernel>
  HWY_INLINE void operator()(const Kernel& kernel) const {
    kernel.forward(values);
  }
};

template <class Values, bool kTrains>
struct Backward {
  Values& errors;
  const typename Values::T* inputs;
  typename Values::T* sums;

  template <class Kernel>
  HWY_INLINE void operator()(const Kernel& kernel) const {
    kernel.template backward<kTrains>(errors, inputs, sums);
  }
};

template <class Values, bool kTrains>
struct Reverse {
  Values& values;
  Values& errors;
  typename Values::T* sums;

  template <class Kernel>
  HWY_INLINE void operator()(const Kernel& kernel) const {
    kernel.template reverse<kTrains>(values, errors, sums);
  }
};

template <class T>
HWY_INLINE bool is_near(Step step) {
  return step.lane_xor < 16 / sizeof(T);
}

/// The steps of a plain group, in a straight line. To be reversed, all of them must train.
template <class GroupValues, std::size_t kPlainBits, Form kForm>
class PlainSteps {
 public:
  using Values = GroupValues;
  using T = typename Values::T;

  HWY_INLINE PlainSteps(const Step* steps, std::size_t count, const T* coefficients)
      : steps_(steps), num_within_(count - kPlainBits), coefficients_(coefficients) {}

  HWY_INLINE void forward(Values& values) const {
    const T* coefficients = coefficients_;
    if constexpr (Values::kMayShuffle) {
      for (std::size_t i = 0; i < num_within_; ++i, coefficients += Values::kCoefficients) {
        within(steps_[i], coefficients, Forward<Values>{values});
      }
    }
    forward_between<0>(values, coefficients);
  }

  HWY_INLINE void reverse(Values& values, Values& errors, T* sums) const {
    const T* coefficients = coefficients_ + num_within_ * Values::kCoefficients;
    sums += num_within_ * Values::kElements;
    reverse_between<kPlainBits>(values, errors, coefficients, sums);
    if constexpr (Values::kMayShuffle) {
      for (std::size_t i = num_within_; i-- > 0;) {
        within(steps_[i], coefficients -= Values::kCoefficients,
               Reverse<Values, true>{values, errors, sums -= Values::kElements});
      }
    }
  }

 private:
  template <std::size_t kBit>
  static HWY_INLINE auto between(const T* coefficients) {
    return StepKernel<Values, std::size_t{1} << kBit, Shuffle::none, kForm>(
        coefficients + kBit * Values::kCoefficients, 0);
  }

  template <class Action>
  static HWY_INLINE void within(Step step, const T* coefficients, const Action& action) {
    if (is_near<T>(step)) {
      action(StepKernel<Values, 0, Shuffle::near, kForm>(coefficients, step.lane_xor));
    } else {
      action(StepKernel<Values, 0, Shuffle::far, kForm>(coefficients, step.lane_xor));
    }
  }

  template <std::size_t kBit>
  static HWY_INLINE void forward_between(Values& values, const T* coefficients) {
    if constexpr (kBit < kPlainBits) {
      between<kBit>(coefficients).forward(values);
      forward_between<kBit + 1>(values, coefficients);
    }
  }

  template <std::size_t kEnd>
  static HWY_INLINE void reverse_between(Values& values, Values& errors, const T* coefficients,
                                         T* sums) {
    if constexpr (kEnd > 0) {
      T* const own_sums = sums + (kEnd - 1) * Values::kElements;
      between<kEnd - 1>(coefficients).template reverse<true>(values, errors, own_sums);
      reverse_between<kEnd - 1>(values, errors, coefficients, sums);
    }
  }

  const Step* steps_;
  std::size_t num_within_;
  const T* coefficients_;
};

/// The steps of any group, each chosen by a few well-predicted branches.
template <class GroupValues>
class AnySteps {
 public:
  using Values = GroupValues;
  using T = typename Values::T;

  HWY_INLINE AnySteps(const Step* steps, std::size_t count, const T* coefficients)
      : steps_(steps), count_(count), coefficients_(coefficients) {}

  /// Keeps the inputs of the steps that train in `history`, if there is one.
  template <bool kRecords = false>
  HWY_INLINE void forward(Values& values, T* history = nullptr) const {
    const T* coefficients = coefficients_;
    for (std::size_t i = 0; i < count_; ++i) {
      const Step step = steps_[i];
      if (kRecords && step.trains) values.record(history + i * Values::kElements);
      choose_partner(step, coefficients, Forward<Values>{values});
      coefficients += size_of(step);
    }
  }

  HWY_INLINE void backward(Values& errors, const T* history, T* sums) const {
    const T* coefficients = skip_to_end(sums, 2 * Values::kElements);
    for (std::size_t i = count_; i-- > 0;) {
      const Step step = steps_[i];
      coefficients -= size_of(step);
      if (step.trains) {
        sums -= 2 * Values::kElements;
        choose_partner(step, coefficients,
                       Backward<Values, true>{errors, history + i * Values::kElements, sums});
      } else {
        choose_partner(step, coefficients, Backward<Values, false>{errors, nullptr, nullptr});
      }
    }
  }

  HWY_INLINE void reverse(Values& values, Values& errors, T* sums) const {
    const T* coefficients = skip_to_end(sums, Values::kElements);
    for (std::size_t i = count_; i-- > 0;) {
      const Step step = steps_[i];
      coefficients -= size_of(step);
      if (step.trains) {
        sums -= Values::kElements;
        choose_partner(step, coefficients, Reverse<Values, true>{values, errors, sums});
      } else {
        choose_partner(step, coefficients, Reverse<Values, false>{values, errors, nullptr});
      }
    }
  }

 private:
  static HWY_INLINE std::size_t size_of(Step step) {
    return (step.form == Form::full ? 2 : 1) * Values::kCoefficients;
  }

  // Moves `sums` past the last step's, and returns where the coefficients end.
  HWY_INLINE const T* skip_to_end(T*& sums, std::size_t sums_per_step) const {
    const T* coefficients = coefficients_;
    for (std::size_t i = 0; i < count_; ++i) {
      coefficients += size_of(steps_[i]);
      if (steps_[i].trains) sums += sums_per_step;
    }
    return coefficients;
  }

  template <std::size_t kXor = Values::kVectors / 2, class Action>
  static HWY_INLINE void choose_partner(Step step, const T* coefficients, const Action& action) {
    if constexpr (kXor > 0) {
      if (step.vector_xor != kXor) return choose_partner<kXor / 2>(step, coefficients, action);
      if (!Values::kMayShuffle || step.lane_xor == 0) {
        return choose_form<kXor, Shuffle::none>(step, coefficients, action);
      }
    }
    if constexpr (Values::kMayShuffle) {
      if constexpr (kXor == 0) {
        if (is_near<T>(step)) return choose_form<0, Shuffle::near>(step, coefficients, action);
      }
      choose_form<kXor, Shuffle::far>(step, coefficients, action);
    }
  }

  template <std::size_t kXor, Shuffle kShuffle, class Action>
  static HWY_INLINE void choose_form(Step step, const T* coefficients, const Action& action) {
    if constexpr (std::is_same_v<Action, Forward<Values>>) {
      if (step.form == Form::shared) {
        return action(
            StepKernel<Values, kXor, kShuffle, Form::shared>(coefficients, step.lane_xor));
      }
    }
    if (HWY_UNLIKELY(step.form == Form::full)) {
      action(StepKernel<Values, kXor, kShuffle, Form::full>(coefficients, step.lane_xor));
    } else {
      action(StepKernel<Values, kXor, kShuffle, Form::one_fma>(coefficients, step.lane_xor));
    }
  }

  const Step* steps_;
  std::size_t count_;
  const T* coefficients_;
};

}  // namespace orthonet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
