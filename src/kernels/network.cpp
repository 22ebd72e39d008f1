// The forward and the backward engine: they walk a program's groups over one tile after another.
#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "core/arithmetic.hpp"
#include "kernels/program.hpp"
#include "kernels/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/network.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/ports-inl.h"
#include "kernels/steps-inl.h"

HWY_BEFORE_NAMESPACE();
namespace orthonet::kernels::HWY_NAMESPACE {
namespace {

// Half of the registers hold a group; the rest hold coefficients and partners.
constexpr bool kHas32Registers = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64;
constexpr int kForwardBits = kHas32Registers ? 4 : 3;
// Going back, two slices share each load and store of a sum.
constexpr int kBackwardBits = kForwardBits - 1;
// Sums move to double precision this often, so that rounding does not grow with the rows.
constexpr std::size_t kSlicesBetweenTotals = 512;

template <class T>
HWY_INLINE Slices<T> slices_of(MatrixView<T> rows) {
  return {rows.data(), rows.stride()};
}

// One tile's worth of work.
template <class T, Layout kLayout>
class Tile {
 public:
  Tile(const Program<T>& program, T* scratch, MatrixView<const T> x)
      : program_(program),
        tile_{scratch, program.slice_size},
        x_(x),
        slices_(divide_up(x.rows(), kRowsPerSlice<kLayout, T>)) {}

  void forward(MatrixView<T> y) const {
    fill<kLayout, T>(program_.input, x_, nullptr, tile_);
    for (const Group& group : program_.groups) forward_group<kForwardBits>(group, slices_of(y));
    drain<kLayout>(program_.output, tile_, program_.output_scales.data(), y);
  }

  void backward(MatrixView<const T> y_gradient, MatrixView<T> x_gradient, T* sums) const {
    fill<kLayout, T>(program_.input, x_, nullptr, tile_);
    for (const Group& group : program_.groups) {
      if (!group.is_last) forward_group<kForwardBits>(group, tile_);
    }
    fill<kLayout>(program_.output, y_gradient, program_.output_scales.data(), tile_);
    T* sums_end = sums + program_.num_sums * kLanes<T>;
    for (auto group = program_.groups.rbegin(); group != program_.groups.rend(); ++group) {
      sums_end = backward_group<kBackwardBits>(*group, y_gradient, x_gradient, sums_end);
    }
    if (!x_gradient.empty()) drain<kLayout, T>(program_.input, tile_, nullptr, x_gradient);
  }

 private:
  static constexpr bool kAlong = kLayout == Layout::along;

  HWY_INLINE Slices<const T> source_of(const Group& group) const {
    return kAlong && group.reads_rows ? slices_of(x_) : tile_;
  }

  template <int kBits>
  HWY_INLINE void forward_group(const Group& group, Slices<T> y) const {
    if constexpr (kBits > 0) {
      if (group.bits < kBits) return forward_group<kBits - 1>(group, y);
    }
    forward_slices<std::size_t{1} << kBits>(group, y);
  }

  template <std::size_t kVectors>
  HWY_NOINLINE void forward_slices(const Group& group, Slices<T> y) const {
    using GroupSteps = Steps<T, kLayout, kVectors>;
    const bool writes_rows = kAlong && group.writes_rows;
    Slices<const T> from = source_of(group);
    Slices<T> to = writes_rows ? y : tile_;
    const std::uint32_t* sources = program_.sources.data() + group.first_address;
    const std::uint32_t* destinations = program_.destinations.data() + group.first_address;
    const Step* first_step = program_.steps.data() + group.first_step;
    const Step* end_step = first_step + group.num_steps;
    const T* first_coefficient = program_.coefficients.data() + group.first_coefficient;
    const T* scales = program_.output_scales.data();
    for (std::size_t left = slices_; left > 0; --left, from.data = from[1], to.data = to[1]) {
      Registers<T, kVectors, 1> values;
      values.load(from, sources);
      const T* coefficients = first_coefficient;
      for (const Step* step = first_step; step != end_step; ++step) {
        GroupSteps::forward(*step, coefficients, values);
        coefficients += GroupSteps::num_coefficients(*step);
      }
      if (writes_rows) values.scale(scales, destinations);
      values.store(to, destinations);
    }
  }

  // Returns where the group's sums begin, which is where those of the group before it end.
  template <int kBits>
  HWY_INLINE T* backward_group(const Group& group, MatrixView<const T> y_gradient,
                               MatrixView<T> x_gradient, T* sums_end) const {
    if constexpr (kBits > 0) {
      if (group.bits < kBits) {
        return backward_group<kBits - 1>(group, y_gradient, x_gradient, sums_end);
      }
    }
    constexpr std::size_t kVectors = std::size_t{1} << kBits;
    const std::size_t paired = slices_ / 2 * 2;
    T* sums = sums_end;
    if (paired > 0) {
      sums = backward_slices<kVectors, 2>(group, 0, paired, y_gradient, x_gradient, sums_end);
    }
    if (paired < slices_) {
      sums = backward_slices<kVectors, 1>(group, paired, slices_, y_gradient, x_gradient, sums_end);
    }
    return sums;
  }

  // Recomputes the group's steps from its inputs, which the tile still holds, and then replaces
  // those inputs by their errors. Unlike running the steps in reverse, this needs no inverses.
  template <std::size_t kVectors, std::size_t kSlices>
  HWY_NOINLINE T* backward_slices(const Group& group, std::size_t begin, std::size_t end,
                                  MatrixView<const T> y_gradient, MatrixView<T> x_gradient,
                                  T* sums_end) const {
    using GroupSteps = Steps<T, kLayout, kVectors>;
    const bool reads_rows = kAlong && group.reads_rows;
    const bool writes_rows = kAlong && group.writes_rows;
    const bool wants_input_errors = !reads_rows || !x_gradient.empty();
    const Slices<const T> inputs = source_of(group);
    const Slices<const T> output_errors = writes_rows ? slices_of(y_gradient) : tile_;
    const Slices<T> input_errors = reads_rows ? slices_of(x_gradient) : tile_;
    const std::uint32_t* sources = program_.sources.data() + group.first_address;
    const std::uint32_t* destinations = program_.destinations.data() + group.first_address;
    const Step* steps = program_.steps.data() + group.first_step;
    const std::size_t num_steps = group.num_steps;
    const T* first_coefficient = program_.coefficients.data() + group.first_coefficient;
    const T* scales = program_.output_scales.data();
    std::size_t needed_steps = num_steps;  // Up to the last that trains.
    while (needed_steps > 0 && !steps[needed_steps - 1].trains) --needed_steps;

    HWY_ALIGN T history[kMaxGroupSteps][kSlices * kVectors * kLanes<T>];
    T* sums = sums_end;
    for (std::size_t slice = begin; slice < end; slice += kSlices) {
      Registers<T, kVectors, kSlices> values;
      values.load({inputs[slice], inputs.stride}, sources);
      const T* coefficients = first_coefficient;
      for (std::size_t i = 0; i < num_steps; ++i) {
        if (steps[i].trains) values.record(history[i]);
        if (i + 1 < needed_steps) GroupSteps::forward(steps[i], coefficients, values);
        coefficients += GroupSteps::num_coefficients(steps[i]);
      }

      Registers<T, kVectors, kSlices> errors;
      errors.load({output_errors[slice], output_errors.stride}, destinations);
      if (writes_rows) errors.scale(scales, destinations);
      sums = sums_end;
      for (std::size_t i = num_steps; i-- > 0;) {
        coefficients -= GroupSteps::num_coefficients(steps[i]);
        if (steps[i].trains) sums -= 2 * kVectors * kLanes<T>;
        GroupSteps::backward(steps[i], coefficients, errors, history[i], sums);
      }
      if (wants_input_errors) errors.store({input_errors[slice], input_errors.stride}, sources);
    }
    return sums;
  }

  const Program<T>& program_;
  Slices<T> tile_;
  MatrixView<const T> x_;
  std::size_t slices_;
};

template <class T, Layout kLayout>
void forward_tiles(const Program<T>& program, MatrixView<const T> x, MatrixView<T> y, T* tile,
                   std::size_t slices) {
  const std::size_t tile_rows = slices * kRowsPerSlice<kLayout, T>;
  for (std::size_t row = 0; row < x.rows(); row += tile_rows) {
    const std::size_t count = std::min(tile_rows, x.rows() - row);
    Tile<T, kLayout>(program, tile, x.slice(row, count)).forward(y.slice(row, count));
  }
}

template <class T, Layout kLayout>
void add_to_totals(const T* sums, std::size_t num_sums, double* totals) {
  if constexpr (kLayout == Layout::along) {
    for (std::size_t i = 0; i < num_sums * kLanes<T>; ++i) totals[i] += sums[i];
  } else {
    const Tag<T> d;
    for (std::size_t i = 0; i < num_sums; ++i) {
      totals[i] += hn::GetLane(hn::SumOfLanes(d, hn::Load(d, sums + i * kLanes<T>)));
    }
  }
}

template <class T, Layout kLayout>
void backward_tiles(const Program<T>& program, const BackwardRows<T>& rows, T* tile,
                    std::size_t slices, T* sums, double* totals) {
  const std::size_t tile_rows = slices * kRowsPerSlice<kLayout, T>;
  const std::size_t num_rows = rows.x.rows();
  for (std::size_t row = 0; row < num_rows;) {
    std::fill_n(sums, program.num_sums * kLanes<T>, T{0});
    for (std::size_t done = 0; done < kSlicesBetweenTotals && row < num_rows; done += slices) {
      const std::size_t count = std::min(tile_rows, num_rows - row);
      const auto x_gradient =
          rows.x_gradient.empty() ? rows.x_gradient : rows.x_gradient.slice(row, count);
      Tile<T, kLayout>(program, tile, rows.x.slice(row, count))
          .backward(rows.y_gradient.slice(row, count), x_gradient, sums);
      row += count;
    }
    add_to_totals<T, kLayout>(sums, program.num_sums, totals);
  }
}

template <class T>
void forward(const Program<T>& program, MatrixView<const T> x, MatrixView<T> y, T* tile,
             std::size_t slices) {
  const auto run = program.layout == Layout::along ? forward_tiles<T, Layout::along>
                                                   : forward_tiles<T, Layout::across>;
  run(program, x, y, tile, slices);
}

template <class T>
void backward(const Program<T>& program, const BackwardRows<T>& rows, T* tile, std::size_t slices,
              T* sums, double* totals) {
  const auto run = program.layout == Layout::along ? backward_tiles<T, Layout::along>
                                                   : backward_tiles<T, Layout::across>;
  run(program, rows, tile, slices, sums, totals);
}

template <class T>
constexpr NetworkKernels<T> kKernels{kLanes<T>, kForwardBits, kBackwardBits, forward<T>,
                                     backward<T>};

}  // namespace

const NetworkKernels<float>* float_kernels() {
  return &kKernels<float>;
}

const NetworkKernels<double>* double_kernels() {
  return &kKernels<double>;
}

}  // namespace orthonet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace orthonet::kernels {

HWY_EXPORT(float_kernels);
HWY_EXPORT(double_kernels);

template <>
const NetworkKernels<float>& network_kernels() {
  limit_simd_targets();
  return *HWY_DYNAMIC_DISPATCH(float_kernels)();
}

template <>
const NetworkKernels<double>& network_kernels() {
  limit_simd_targets();
  return *HWY_DYNAMIC_DISPATCH(double_kernels)();
}

}  // namespace orthonet::kernels
#endif
