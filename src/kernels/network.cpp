// The forward and the backward engine: they walk a program's groups over one tile after another.
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "core/arithmetic.hpp"
#include "kernels/lookahead.hpp"
#include "kernels/program.hpp"
#include "kernels/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/network.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/across-inl.h"
#include "kernels/along-inl.h"
#include "kernels/groups-inl.h"

HWY_BEFORE_NAMESPACE();
namespace orthonet::kernels::HWY_NAMESPACE {
namespace {

// Half of the registers hold a group; the rest hold coefficients and partners.
constexpr bool kHas32Registers = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64;
constexpr int kGroupBits = kHas32Registers ? 4 : 3;
// The fallbacks are not worth the time that these take to compile.
constexpr bool kHasPlainKernels = kHas32Registers || HWY_TARGET == HWY_AVX2;
// Sums move to double precision this often, so that rounding does not grow with the rows.
constexpr std::size_t kSlicesBetweenTotals = 512;

template <class T>
HWY_INLINE Slices<T> rows_from(const MatrixView<T>& rows, std::size_t first) {
  return {rows.empty() ? nullptr : &rows(first, 0), rows.stride()};
}

template <Layout kLayout, class T>
constexpr std::size_t kRowsPerSlice = kLayout == Layout::across ? kLanes<T> : 1;

// One pass over one tile.
template <class T, Layout kLayout>
class Tile {
 public:
  Tile(const Program<T>& program, const Routing& routing, T* scratch, Slices<const T> x,
       std::size_t rows, const Lookahead& lookahead = {})
      : program_(program),
        routing_(routing),
        tile_{scratch, routing.slice_size},
        x_(x),
        rows_(rows),
        slices_(divide_up(rows, kRowsPerSlice<kLayout, T>)),
        lookahead_(lookahead) {}

  HWY_INLINE void forward(Slices<T> y) {
    y_ = y;
    if (routing_.works_in_output) tile_ = y;
    kFill(routing_.input, x_, rows_, input_scales(), tile_);
    for (std::size_t g = 0; g < program_.groups.size(); ++g) forward_group(g);
    kDrain(routing_.output, tile_, program_.output_scales.data(), y, rows_);
  }

  HWY_INLINE void forward_columns(Slices<T> y) {
    fill_columns(routing_.input, x_, rows_, input_scales(), tile_);
    for (std::size_t g = 0; g < program_.groups.size(); ++g) forward_group(g);
    drain_columns(routing_.output, tile_, program_.output_scales.data(), y, rows_);
  }

  // `x_gradient` is null if it is not wanted.
  HWY_INLINE void backward(Slices<const T> y_gradient, Slices<T> x_gradient, T* sums) {
    y_gradient_ = y_gradient;
    x_gradient_ = x_gradient;
    kFill(routing_.input, x_, rows_, nullptr, tile_);
    for (std::size_t g = 0; g < program_.groups.size(); ++g) {
      if (!program_.groups[g].is_last()) forward_group(g);
    }
    kFill(routing_.output, y_gradient, rows_, program_.output_scales.data(), errors());
    std::size_t sums_left = program_.num_sums;
    for (std::size_t g = program_.groups.size(); g-- > 0;) {
      if (sums_left == 0 && x_gradient.data == nullptr) return;
      sums_left -= num_sums_of(program_.groups[g], program_.products);
      backward_group(g, sums + sums_left * kLanes<T>);
    }
    if (x_gradient.data != nullptr) kDrain(routing_.input, errors(), nullptr, x_gradient, rows_);
  }

 private:
  static constexpr bool kAlong = kLayout == Layout::along;
  static constexpr auto kFill = kAlong ? fill_along<T> : fill_across<T>;
  static constexpr auto kDrain = kAlong ? drain_along<T> : drain_across<T>;

  // The tables have a kernel for each number of bits and each number of plain bits. Small groups
  // are few, so only those that use all their bits get plain kernels.
  static constexpr std::size_t kKinds = kNotPlain + 1;
  template <int kBits, int kPlainBits, Form kForm>
  using StepsFor =
      std::conditional_t<kHasPlainKernels && (kPlainBits == kBits ||
                                              (kBits >= kGroupBits - 1 && kPlainBits < kBits)),
                         PlainSteps<Registers<T, kLayout, kBits>, kPlainBits, kForm>,
                         AnySteps<Registers<T, kLayout, kBits>>>;

  template <Form kForm, std::size_t... kIndex>
  static constexpr auto forward_table(std::index_sequence<kIndex...> /*indices*/) {
    return std::array{&forward_slices<StepsFor<kIndex / kKinds, kIndex % kKinds, kForm>>...};
  }

  template <std::size_t... kIndex>
  static constexpr auto reverse_table(std::index_sequence<kIndex...> /*indices*/) {
    return std::array{
        &reverse_slices<StepsFor<kIndex / kKinds, kIndex % kKinds, Form::one_fma>>...};
  }

  template <std::size_t... kBits>
  static constexpr auto backward_table(std::index_sequence<kBits...> /*indices*/) {
    return std::array{&backward_slices<AnySteps<Registers<T, kLayout, kBits>>>...};
  }

  HWY_INLINE void forward_group(std::size_t g) {
    constexpr auto kIndices = std::make_index_sequence<(kGroupBits + 1) * kKinds>();
    static constexpr std::array kTables{forward_table<Form::one_fma>(kIndices),
                                        forward_table<Form::shared>(kIndices)};
    const Group& group = program_.groups[g];
    kTables[group.shared][group.bits * kKinds + group.plain_bits](*this, g);
  }

  HWY_INLINE void backward_group(std::size_t g, T* sums) {
    static constexpr auto kBackward = backward_table(std::make_index_sequence<kGroupBits>());
    static constexpr auto kReverse = reverse_table(std::make_index_sequence<kGroupBits * kKinds>());
    const Group& group = program_.groups[g];
    if (program_.products == Products::block) return kBackward[group.bits](*this, g, sums);
    const bool all_train = group.num_training_steps == group.num_steps;
    kReverse[group.bits * kKinds + (all_train ? group.plain_bits : kNotPlain)](*this, g, sums);
  }

  HWY_INLINE const T* input_scales() const {
    return program_.input_scales.empty() ? nullptr : program_.input_scales.data();
  }

  HWY_INLINE Slices<T> errors() const {
    return {tile_.data + routing_.errors_offset, tile_.stride};
  }

  // What the kernels need of a group.
  template <class Steps>
  struct Parts {
    HWY_INLINE Parts(const Tile& tile, std::size_t g)
        : group(tile.program_.groups[g]),
          reads_rows(kAlong && group.reads_rows),
          writes_rows(kAlong && group.writes_rows),
          sources(tile.routing_.sources[g], tile.routing_.lists.data()),
          destinations(tile.routing_.destinations[g], tile.routing_.lists.data()),
          steps(tile.program_.steps.data() + group.first_step, group.num_steps,
                tile.program_.coefficients.data() + group.first_coefficient),
          factors(tile.program_.coefficients.data() + group.first_coefficient + group.factors) {}

    const Group& group;
    bool reads_rows;
    bool writes_rows;
    Addresses sources;
    Addresses destinations;
    Steps steps;
    const T* factors;
  };

  template <class Steps>
  static void forward_slices(Tile& self, std::size_t g) {
    const Parts<Steps> parts(self, g);
    Slices<const T> from = parts.reads_rows ? self.x_ : self.tile_;
    Slices<T> to = parts.writes_rows ? self.y_ : self.tile_;
    for (std::size_t left = self.slices_; left > 0; --left, from.data = from[1], to.data = to[1]) {
      self.lookahead_.advance(Steps::Values::kVectors);
      typename Steps::Values values;
      values.load_from(from.data, parts.sources);
      parts.steps.forward(values);
      if (parts.writes_rows) values.scale(parts.factors);
      values.store_to(to.data, parts.destinations);
    }
  }

  // Recomputes the group's steps from its inputs, which the tile still holds, and then replaces
  // those inputs by their errors. It needs no inverses, and so takes any block.
  template <class Steps>
  static void backward_slices(Tile& self, std::size_t g, T* sums) {
    const Parts<Steps> parts(self, g);
    const Slices<const T> inputs = parts.reads_rows ? self.x_ : self.tile_;
    const Slices<const T> output_errors = parts.writes_rows ? self.y_gradient_ : self.tile_;
    const Slices<T> input_errors = parts.reads_rows ? self.x_gradient_ : self.tile_;
    HWY_ALIGN T history[kMaxGroupSteps * Steps::Values::kElements];
    for (std::size_t slice = 0; slice < self.slices_; ++slice) {
      self.lookahead_.advance(Steps::Values::kVectors);
      typename Steps::Values values;
      if (parts.group.num_training_steps > 0) {
        values.load_from(inputs[slice], parts.sources);
        parts.steps.template forward<true>(values, history);
      }
      values.load_from(output_errors[slice], parts.destinations);
      if (parts.writes_rows) values.scale(parts.factors);
      parts.steps.backward(values, history, sums);
      if (input_errors.data != nullptr) values.store_to(input_errors[slice], parts.sources);
    }
  }

  // Takes the group's outputs and their errors back together, which stores nothing for each step.
  template <class Steps>
  static void reverse_slices(Tile& self, std::size_t g, T* sums) {
    using Values = typename Steps::Values;
    const Parts<Steps> parts(self, g);
    const bool is_last = parts.group.is_last();
    const Slices<const T> from = is_last && parts.reads_rows ? self.x_ : self.tile_;
    const Slices<const T> output_errors = parts.writes_rows ? self.y_gradient_ : self.errors();
    const Slices<T> input_errors = parts.reads_rows ? self.x_gradient_ : self.errors();
    const T* turning = parts.factors + (parts.writes_rows ? Values::kCoefficients : 0);
    for (std::size_t slice = 0; slice < self.slices_; ++slice) {
      self.lookahead_.advance(Values::kVectors);
      Values values, errors;
      values.load_from(from[slice], is_last ? parts.sources : parts.destinations);
      if (is_last) parts.steps.forward(values);
      if (parts.group.last_uses != 0) values.scale(turning);
      errors.load_from(output_errors[slice], parts.destinations);
      if (parts.writes_rows) errors.scale(parts.factors);
      parts.steps.reverse(values, errors, sums);
      if (!parts.reads_rows) values.store_to(self.tile_[slice], parts.sources);
      if (input_errors.data != nullptr) errors.store_to(input_errors[slice], parts.sources);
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
  Lookahead lookahead_;
};

template <class T, Layout kLayout>
void forward_tiles(const Program<T>& program, MatrixView<const T> x, MatrixView<T> y, T* tile,
                   std::size_t slices) {
  const std::size_t tile_rows = slices * kRowsPerSlice<kLayout, T>;
  for (std::size_t row = 0; row < x.rows(); row += tile_rows) {
    const std::size_t count = std::min(tile_rows, x.rows() - row);
    const Lookahead lookahead(std::array<MatrixView<const T>, 2>{x, y}, row + count, tile_rows,
                              slices * program.num_loads);
    Tile<T, kLayout>(program, program.forward, tile, rows_from(x, row), count, lookahead)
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
      const Lookahead lookahead(
          std::array<MatrixView<const T>, 3>{rows.x, rows.y_gradient, rows.x_gradient}, row + count,
          tile_rows, slices * program.num_loads);
      Tile<T, kLayout>(program, program.backward, tile, rows_from(rows.x, row), count, lookahead)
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
