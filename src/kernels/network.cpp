// The forward and the backward engine: they walk a program's groups over one tile after another.
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "core/arithmetic.hpp"
#include "kernels/program.hpp"
#include "kernels/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/network.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/groups-inl.h"
#include "kernels/ports-inl.h"

HWY_BEFORE_NAMESPACE();
namespace orthonet::kernels::HWY_NAMESPACE {
namespace {

// Half of the registers hold a group; the rest hold coefficients and partners.
constexpr bool kHas32Registers = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64;
constexpr int kGroupBits = kHas32Registers ? 4 : 3;
// Sums move to double precision this often, so that rounding does not grow with the rows.
constexpr std::size_t kSlicesBetweenTotals = 512;

template <class T>
HWY_INLINE Slices<T> rows_from(const MatrixView<T>& rows, std::size_t first) {
  return {rows.empty() ? nullptr : &rows(first, 0), rows.stride()};
}

// One pass over one tile.
template <class T, Layout kLayout>
class Tile {
 public:
  Tile(const Program<T>& program, const Routing& routing, T* scratch, Slices<const T> x,
       std::size_t rows)
      : program_(program),
        routing_(routing),
        tile_{scratch, routing.slice_size},
        x_(x),
        rows_(rows),
        slices_(divide_up(rows, kRowsPerSlice<kLayout, T>)) {}

  HWY_INLINE void forward(Slices<T> y) {
    y_ = y;
    if (routing_.works_in_output) tile_ = y;
    fill<kLayout, T>(routing_.input, x_, rows_, nullptr, tile_);
    for (const Group& group : program_.groups) forward_group(group);
    drain<kLayout>(routing_.output, tile_, program_.output_scales.data(), y, rows_);
  }

  HWY_INLINE void forward_columns(Slices<T> y) {
    fill_columns(routing_.input, x_, rows_, tile_);
    for (const Group& group : program_.groups) forward_group(group);
    drain_columns(routing_.output, tile_, program_.output_scales.data(), y, rows_);
  }

  // `x_gradient` is null if it is not wanted.
  HWY_INLINE void backward(Slices<const T> y_gradient, Slices<T> x_gradient, T* sums) {
    y_gradient_ = y_gradient;
    x_gradient_ = x_gradient;
    fill<kLayout, T>(routing_.input, x_, rows_, nullptr, tile_);
    for (const Group& group : program_.groups) {
      if (!group.is_last) forward_group(group);
    }
    fill<kLayout>(routing_.output, y_gradient, rows_, program_.output_scales.data(), tile_);
    std::size_t sums_left = program_.num_sums;
    for (auto group = program_.groups.rbegin(); group != program_.groups.rend(); ++group) {
      if (sums_left == 0 && x_gradient.data == nullptr) return;
      sums_left -= num_sums_of(*group, program_.products);
      backward_group(*group, sums + sums_left * kLanes<T>);
    }
    if (x_gradient.data != nullptr)
      drain<kLayout, T>(routing_.input, tile_, nullptr, x_gradient, rows_);
  }

 private:
  static constexpr bool kAlong = kLayout == Layout::along;

  // The tables have a kernel for each number of bits and each number of plain bits. Small groups
  // are few, so only those that use all their bits get plain kernels.
  static constexpr std::size_t kKinds = kNotPlain + 1;
  static constexpr auto kIndices = std::make_index_sequence<(kGroupBits + 1) * kKinds>();
  template <int kBits, int kPlainBits, Form kForm>
  using StepsFor =
      std::conditional_t<kPlainBits == kBits || (kBits == kGroupBits && kPlainBits < kBits),
                         PlainSteps<Registers<T, kLayout, kBits>, kPlainBits, kForm>,
                         AnySteps<Registers<T, kLayout, kBits>>>;

  template <Form kForm, std::size_t... kIndex>
  static constexpr auto forward_table(std::index_sequence<kIndex...> /*indices*/) {
    return std::array{&forward_slices<StepsFor<kIndex / kKinds, kIndex % kKinds, kForm>>...};
  }

  template <Products kProducts, std::size_t... kIndex>
  static constexpr auto backward_table(std::index_sequence<kIndex...> /*indices*/) {
    return std::array{
        &backward_slices<StepsFor<kIndex / kKinds, kIndex % kKinds, Form::one_fma>, kProducts>...};
  }

  HWY_INLINE void forward_group(const Group& group) const {
    static constexpr std::array kTables{forward_table<Form::one_fma>(kIndices),
                                        forward_table<Form::antisymmetric>(kIndices)};
    kTables[group.antisymmetric][group.bits * kKinds + group.plain_bits](*this, group);
  }

  HWY_INLINE void backward_group(const Group& group, T* sums) const {
    static constexpr std::array kTables{backward_table<Products::angle>(kIndices),
                                        backward_table<Products::block>(kIndices)};
    const std::size_t kind =
        group.num_training_steps == group.num_steps ? group.plain_bits : kNotPlain;
    kTables[program_.products == Products::block][group.bits * kKinds + kind](*this, group, sums);
  }

  template <class Steps>
  HWY_INLINE Steps steps_of(const Group& group) const {
    return {program_.steps.data() + group.first_step, group.num_steps,
            program_.coefficients.data() + group.first_coefficient};
  }

  template <class Steps>
  static void forward_slices(const Tile& self, const Group& group) {
    const bool writes_rows = kAlong && group.writes_rows;
    Slices<const T> from = kAlong && group.reads_rows ? self.x_ : self.tile_;
    Slices<T> to = writes_rows ? self.y_ : self.tile_;
    const std::uint32_t* sources = self.routing_.sources.data() + group.first_address;
    const std::uint32_t* destinations = self.routing_.destinations.data() + group.first_address;
    const T* scales = self.program_.output_scales.data();
    const auto steps = self.steps_of<Steps>(group);
    for (std::size_t left = self.slices_; left > 0; --left, from.data = from[1], to.data = to[1]) {
      typename Steps::Values values;
      values.load(from.data, sources);
      steps.forward(values);
      if (writes_rows) values.scale(scales, destinations);
      values.store(to.data, destinations);
    }
  }

  // Recomputes the group's steps from its inputs, which the tile still holds, and then replaces
  // those inputs by their errors. Unlike running the steps in reverse, this needs no inverses.
  template <class Steps, Products kProducts>
  static void backward_slices(const Tile& self, const Group& group, T* sums) {
    const bool reads_rows = kAlong && group.reads_rows;
    const bool writes_rows = kAlong && group.writes_rows;
    const Slices<const T> inputs = reads_rows ? self.x_ : self.tile_;
    const Slices<const T> output_errors = writes_rows ? self.y_gradient_ : self.tile_;
    const Slices<T> input_errors = reads_rows ? self.x_gradient_ : self.tile_;
    const std::uint32_t* sources = self.routing_.sources.data() + group.first_address;
    const std::uint32_t* destinations = self.routing_.destinations.data() + group.first_address;
    const T* scales = self.program_.output_scales.data();
    const auto steps = self.steps_of<Steps>(group);

    HWY_ALIGN T history[kMaxGroupSteps * Steps::Values::kElements];
    for (std::size_t slice = 0; slice < self.slices_; ++slice) {
      typename Steps::Values values;
      if (group.num_training_steps > 0) {
        values.load(inputs[slice], sources);
        steps.template record<kProducts>(values, history);
      }
      values.load(output_errors[slice], destinations);
      if (writes_rows) values.scale(scales, destinations);
      steps.template backward<kProducts>(values, history, sums);
      if (input_errors.data != nullptr) values.store(input_errors[slice], sources);
    }
  }

  const Program<T>& program_;
  const Routing& routing_;
  Slices<T> tile_;
  Slices<const T> x_;
  std::size_t rows_;
  std::size_t slices_;
  Slices<T> y_{};
  Slices<const T> y_gradient_{};
  Slices<T> x_gradient_{};
};

template <class T, Layout kLayout>
void forward_tiles(const Program<T>& program, MatrixView<const T> x, MatrixView<T> y, T* tile,
                   std::size_t slices) {
  const std::size_t tile_rows = slices * kRowsPerSlice<kLayout, T>;
  for (std::size_t row = 0; row < x.rows(); row += tile_rows) {
    const std::size_t count = std::min(tile_rows, x.rows() - row);
    Tile<T, kLayout>(program, program.forward, tile, rows_from(x, row), count)
        .forward(rows_from(y, row));
  }
}

template <class T>
void forward_columns(const Program<T>& program, MatrixView<const T> x, MatrixView<T> y, T* tile,
                     std::size_t slices) {
  for (std::size_t column = 0; column < x.cols(); column += slices * kLanes<T>) {
    const std::size_t count = std::min(slices * kLanes<T>, x.cols() - column);
    Tile<T, Layout::across>(program, program.forward, tile, {&x(0, column), x.stride()}, count)
        .forward_columns({&y(0, column), y.stride()});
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
      Tile<T, kLayout>(program, program.backward, tile, rows_from(rows.x, row), count)
          .backward(rows_from(rows.y_gradient, row), rows_from(rows.x_gradient, row), sums);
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
constexpr NetworkKernels<T> kKernels{kLanes<T>, kGroupBits, forward<T>, forward_columns<T>,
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
