#include "kernels/elementwise.hpp"

#include <algorithm>

#include "core/arithmetic.hpp"
#include "kernels/simd.hpp"
#include "kernels/thread_pool.hpp"
#include "orthonet/runtime.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementwise.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/dense-inl.h"

HWY_BEFORE_NAMESPACE();
namespace orthonet::HWY_NAMESPACE {
namespace {

using dense::load;
using dense::store;
using Floats = dense::Vector<float>;
using Rows = MatrixView<float>;
using ConstRows = MatrixView<const float>;
namespace hn = hwy::HWY_NAMESPACE;

constexpr dense::Tag<float> kFloats;
constexpr std::size_t kWidth = dense::kLanes<float>;

// Calls body(row, column, columns left) for each vector. Each thread takes one strip of columns, so
// that a sum down a column has one order, and the strip is still in its cache for the next kernel.
template <class Body>
void for_each_vector(std::size_t rows, std::size_t cols, const Body& body) {
  const std::size_t width =
      std::max<std::size_t>(256, round_up(divide_up(cols, num_threads()), 64));
  parallel_for(divide_up(cols, width), [&](std::size_t strip) HWY_ATTR {
    const Body local = body;  // A copy, which the stores cannot alias.
    const std::size_t end = std::min(cols, (strip + 1) * width);
    for (std::size_t r = 0; r < rows; ++r) {
      for (std::size_t c = strip * width; c < end; c += kWidth) local(r, c, end - c);
    }
  });
}

HWY_INLINE Floats all(float value) {
  return hn::Set(kFloats, value);
}

// A running mean of zeros would sink into the subnormal numbers, which are a hundred times slower.
HWY_INLINE Floats flushed(Floats x) {
  return hn::IfThenZeroElse(hn::Abs(x) < hn::Set(kFloats, 1e-25F), x);
}

void scale_and_activate(ConstRows x, const float* gains, const float* bias, Activation activation,
                        Rows y) {
  for_each_vector(x.rows(), x.cols(), [=](std::size_t r, std::size_t c, std::size_t n) HWY_ATTR {
    const auto gain = gains != nullptr ? load(gains + c, n) : all(1);
    const auto sum = hn::MulAdd(load(&x(r, c), n), gain, load(bias + c, n));
    store(dense::activate<float>(activation, sum), &y(r, c), n);
  });
}

void scale_backward(ConstRows x, const float* gains, Rows gradient, float* gain_gradient,
                    float* bias_gradient) {
  std::fill_n(gain_gradient, x.cols(), 0.0F);
  std::fill_n(bias_gradient, x.cols(), 0.0F);
  for_each_vector(x.rows(), x.cols(), [=](std::size_t r, std::size_t c, std::size_t n) HWY_ATTR {
    const auto g = load(&gradient(r, c), n);
    store(hn::MulAdd(g, load(&x(r, c), n), load(gain_gradient + c, n)), gain_gradient + c, n);
    store(g + load(bias_gradient + c, n), bias_gradient + c, n);
    store(g * load(gains + c, n), &gradient(r, c), n);
  });
}

void activation_backward(Activation activation, ConstRows y, ConstRows extra, Rows gradient) {
  for_each_vector(y.rows(), y.cols(), [=](std::size_t r, std::size_t c, std::size_t n) HWY_ATTR {
    auto g = load(&gradient(r, c), n);
    if (!extra.empty()) g += load(&extra(r, c), n);
    store(dense::times_slope<float>(activation, load(&y(r, c), n), g), &gradient(r, c), n);
  });
}

void sum_rows(ConstRows x, float* sums) {
  for (std::size_t c = 0; c < x.cols(); c += kWidth) {
    auto sum = hn::Zero(kFloats);
    for (std::size_t r = 0; r < x.rows(); ++r) sum += load(&x(r, c), x.cols() - c);
    store(sum, sums + c, x.cols() - c);
  }
}

// A place's number is hashed, by two rounds of multiplying and folding, in place of a generator.
void drop_out(ConstRows x, float rate, std::uint32_t seed, Rows y) {
  for_each_vector(x.rows(), x.cols(), [=](std::size_t r, std::size_t c, std::size_t n) HWY_ATTR {
    const hn::RebindToUnsigned<dense::Tag<float>> words;
    auto hash = hn::Iota(words, 0) + hn::Set(words, seed + (r * x.cols() + c));
    hash = hn::Xor(hash, hn::ShiftRight<16>(hash)) * hn::Set(words, 0x85ebca6bU);
    hash = hn::Xor(hash, hn::ShiftRight<13>(hash)) * hn::Set(words, 0xc2b2ae35U);
    const auto one_to_two = hn::Or(hn::ShiftRight<9>(hash), hn::Set(words, 0x3f800000U));
    const auto dropped = hn::BitCast(kFloats, one_to_two) < hn::Set(kFloats, 1 + rate);
    const auto scaled = load(&x(r, c), n) * hn::Set(kFloats, 1 / (1 - rate));
    store(hn::IfThenZeroElse(dropped, scaled), &y(r, c), n);
  });
}

void exponentiate(std::span<float> x) {
  for (std::size_t i = 0; i < x.size(); i += kWidth) {
    store(dense::decay<float>(load(&x[i], x.size() - i)), &x[i], x.size() - i);
  }
}

// Calls move_of(gradient, offset in the optimiser's memory, columns left) for each vector.
template <class Move>
HWY_INLINE void descend(DescentStep step, ConstRows gradient, Rows weights, const Move& move_of) {
  for (std::size_t r = 0; r < gradient.rows(); ++r) {
    for (std::size_t c = 0; c < gradient.cols(); c += kWidth) {
      const std::size_t n = gradient.cols() - c;
      const auto move = move_of(load(&gradient(r, c), n), r * weights.stride() + c, n);
      const auto kept = all(step.kept) * load(&weights(r, c), n);
      store(hn::NegMulAdd(all(step.rate), move, kept), &weights(r, c), n);
    }
  }
}

// The estimate of a root has 8 bits or more, which is ample for the length of a step.
void adam_step(DescentStep step, ConstRows gradient, float* means, float* squares, Rows weights) {
  descend(step, gradient, weights, [=](Floats g, std::size_t i, std::size_t n) HWY_ATTR {
    const auto mean = hn::MulAdd(all(step.mean_memory), load(means + i, n) - g, g);
    const auto square = hn::MulAdd(all(step.square_memory), load(squares + i, n) - g * g, g * g);
    store(flushed(mean), means + i, n);
    store(flushed(square), squares + i, n);
    return mean * hn::ApproximateReciprocalSqrt(square + all(step.epsilon * step.epsilon));
  });
}

void momentum_step(DescentStep step, ConstRows gradient, float* velocities, Rows weights) {
  descend(step, gradient, weights, [=](Floats g, std::size_t i, std::size_t n) HWY_ATTR {
    const auto move = hn::MulAdd(all(step.mean_memory), load(velocities + i, n), g);
    store(flushed(move), velocities + i, n);
    return move;
  });
}

}  // namespace
}  // namespace orthonet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace orthonet {
namespace {

HWY_EXPORT(scale_and_activate);
HWY_EXPORT(scale_backward);
HWY_EXPORT(activation_backward);
HWY_EXPORT(sum_rows);
HWY_EXPORT(drop_out);
HWY_EXPORT(exponentiate);
HWY_EXPORT(adam_step);
HWY_EXPORT(momentum_step);

}  // namespace

#define ORTHONET_KERNEL(name) (limit_simd_targets(), HWY_DYNAMIC_DISPATCH(name))

void scale_and_activate(MatrixView<const float> x, const float* gains, const float* bias,
                        Activation activation, MatrixView<float> y) {
  ORTHONET_KERNEL(scale_and_activate)(x, gains, bias, activation, y);
}

void scale_backward(MatrixView<const float> x, const float* gains, MatrixView<float> gradient,
                    float* gain_gradient, float* bias_gradient) {
  ORTHONET_KERNEL(scale_backward)(x, gains, gradient, gain_gradient, bias_gradient);
}

void activation_backward(Activation activation, MatrixView<const float> y,
                         MatrixView<const float> extra, MatrixView<float> gradient) {
  ORTHONET_KERNEL(activation_backward)(activation, y, extra, gradient);
}

void sum_rows(MatrixView<const float> x, float* sums) {
  ORTHONET_KERNEL(sum_rows)(x, sums);
}

void drop_out(MatrixView<const float> x, float rate, std::uint32_t seed, MatrixView<float> y) {
  ORTHONET_KERNEL(drop_out)(x, rate, seed, y);
}

void exponentiate(std::span<float> x) {
  ORTHONET_KERNEL(exponentiate)(x);
}

void adam_step(const DescentStep& step, MatrixView<const float> gradient, float* means,
               float* squares, MatrixView<float> weights) {
  ORTHONET_KERNEL(adam_step)(step, gradient, means, squares, weights);
}

void momentum_step(const DescentStep& step, MatrixView<const float> gradient, float* velocities,
                   MatrixView<float> weights) {
  ORTHONET_KERNEL(momentum_step)(step, gradient, velocities, weights);
}

}  // namespace orthonet
#endif
