// The steps of a group in order. Both classes offer `forward`, `record` and `backward`.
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

template <class Values, Products kProducts>
inline constexpr std::size_t kSumsPerStep = static_cast<std::size_t>(kProducts) * Values::kElements;

/// The steps of a plain group, in a straight line. Going back, all of them must train.
template <class GroupValues, std::size_t kPlainBits, Form kForm>
class PlainSteps {
 public:
  using Values = GroupValues;
  using T = typename Values::T;

  HWY_INLINE PlainSteps(const Step* steps, std::size_t count, const T* coefficients)
      : steps_(steps),
        num_within_(Values::kMayShuffle ? count - kPlainBits : 0),
        coefficients_(coefficients) {}

  HWY_INLINE void forward(Values& values) const { record<Products::none>(values, nullptr); }

  /// Goes forward, keeping in `history` what each step's products need.
  template <Products kProducts>
  HWY_INLINE void record(Values& values, T* history) const {
    for (std::size_t i = 0; i < num_within_; ++i) {
      record_step<kProducts>(Within(coefficients_of(i), steps_[i].lane_xor), i, values, history);
    }
    record_between<kProducts, 0>(values, history);
  }

  template <Products kProducts>
  HWY_INLINE void backward(Values& errors, const T* history, T* sums) const {
    backward_between<kProducts, kPlainBits>(errors, history, sums);
    for (std::size_t i = num_within_; i-- > 0;) {
      backward_step<kProducts>(Within(coefficients_of(i), steps_[i].lane_xor), i, errors, history,
                               sums);
    }
  }

 private:
  using Within = StepKernel<Values, 0, true, Form::one_fma>;
  template <std::size_t kBit>
  using Between = StepKernel<Values, std::size_t{1} << kBit, false, kForm>;

  HWY_INLINE const T* coefficients_of(std::size_t i) const {
    return coefficients_ + i * Values::kCoefficients;
  }

  template <Products kProducts, class Kernel>
  static HWY_INLINE void record_step(const Kernel& kernel, std::size_t i, Values& values,
                                     T* history) {
    if constexpr (kProducts == Products::block) values.record(history + i * Values::kElements);
    kernel.forward(values);
    if constexpr (kProducts == Products::angle) values.record(history + i * Values::kElements);
  }

  template <Products kProducts, class Kernel>
  static HWY_INLINE void backward_step(const Kernel& kernel, std::size_t i, Values& errors,
                                       const T* history, T* sums) {
    kernel.template backward<kProducts>(errors, history + i * Values::kElements,
                                        sums + i * kSumsPerStep<Values, kProducts>);
  }

  template <Products kProducts, std::size_t kBit>
  HWY_INLINE void record_between(Values& values, T* history) const {
    if constexpr (kBit < kPlainBits) {
      const std::size_t i = num_within_ + kBit;
      record_step<kProducts>(Between<kBit>(coefficients_of(i), 0), i, values, history);
      record_between<kProducts, kBit + 1>(values, history);
    }
  }

  template <Products kProducts, std::size_t kEnd>
  HWY_INLINE void backward_between(Values& errors, const T* history, T* sums) const {
    if constexpr (kEnd > 0) {
      const std::size_t i = num_within_ + kEnd - 1;
      backward_step<kProducts>(Between<kEnd - 1>(coefficients_of(i), 0), i, errors, history, sums);
      backward_between<kProducts, kEnd - 1>(errors, history, sums);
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

  HWY_INLINE void forward(Values& values) const {
    const T* coefficients = coefficients_;
    for (std::size_t i = 0; i < count_; coefficients += size_of(steps_[i++])) {
      choose_partner(steps_[i], coefficients, Forward{values});
    }
  }

  template <Products kProducts>
  HWY_INLINE void record(Values& values, T* history) const {
    std::size_t needed = count_;
    while (needed > 0 && !steps_[needed - 1].trains) --needed;
    const T* coefficients = coefficients_;
    for (std::size_t i = 0; i < needed; coefficients += size_of(steps_[i++])) {
      T* copy = history + i * Values::kElements;
      if (kProducts == Products::block && steps_[i].trains) values.record(copy);
      choose_partner(steps_[i], coefficients, Forward{values});
      if (kProducts == Products::angle && steps_[i].trains) values.record(copy);
    }
  }

  template <Products kProducts>
  HWY_INLINE void backward(Values& errors, const T* history, T* sums) const {
    const T* coefficients = coefficients_;
    for (std::size_t i = 0; i < count_; ++i) {
      coefficients += size_of(steps_[i]);
      if (steps_[i].trains) sums += kSumsPerStep<Values, kProducts>;
    }
    for (std::size_t i = count_; i-- > 0;) {
      coefficients -= size_of(steps_[i]);
      if (steps_[i].trains) {
        sums -= kSumsPerStep<Values, kProducts>;
        choose_partner(steps_[i], coefficients,
                       Backward<kProducts>{errors, history + i * Values::kElements, sums});
      } else {
        choose_partner(steps_[i], coefficients, Backward<Products::none>{errors, nullptr, nullptr});
      }
    }
  }

 private:
  // Not lambdas, which some compilers do not compile for the target around them.
  struct Forward {
    Values& values;

    template <class Kernel>
    HWY_INLINE void operator()(const Kernel& kernel) const {
      kernel.forward(values);
    }
  };

  template <Products kProducts>
  struct Backward {
    Values& errors;
    const T* recorded;
    T* sums;

    template <class Kernel>
    HWY_INLINE void operator()(const Kernel& kernel) const {
      kernel.template backward<kProducts>(errors, recorded, sums);
    }
  };

  static HWY_INLINE std::size_t size_of(Step step) {
    return (step.form == Form::full ? 2 : 1) * Values::kCoefficients;
  }

  template <std::size_t kXor = Values::kVectors / 2, class Action>
  static HWY_INLINE void choose_partner(Step step, const T* coefficients, const Action& action) {
    if constexpr (kXor == 0) {
      if constexpr (Values::kMayShuffle) choose_form<0, true>(step, coefficients, action);
    } else if (step.vector_xor != kXor) {
      choose_partner<kXor / 2>(step, coefficients, action);
    } else if (Values::kMayShuffle && HWY_UNLIKELY(step.lane_xor != 0)) {
      choose_form<kXor, Values::kMayShuffle>(step, coefficients, action);
    } else {
      choose_form<kXor, false>(step, coefficients, action);
    }
  }

  template <std::size_t kXor, bool kShuffles, class Action>
  static HWY_INLINE void choose_form(Step step, const T* coefficients, const Action& action) {
    if constexpr (!kShuffles && std::is_same_v<Action, Forward>) {
      if (step.form == Form::antisymmetric) {
        return action(StepKernel<Values, kXor, false, Form::antisymmetric>(coefficients, 0));
      }
    }
    if (HWY_UNLIKELY(step.form == Form::full)) {
      action(StepKernel<Values, kXor, kShuffles, Form::full>(coefficients, step.lane_xor));
    } else {
      action(StepKernel<Values, kXor, kShuffles, Form::one_fma>(coefficients, step.lane_xor));
    }
  }

  const Step* steps_;
  std::size_t count_;
  const T* coefficients_;
};

}  // namespace orthonet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
