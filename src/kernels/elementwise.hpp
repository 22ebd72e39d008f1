#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "orthonet/activation.hpp"
#include "orthonet/matrix.hpp"

// What a training step does between its products. None of it allocates, and no result depends on
// the number of threads. A pointer beside a matrix has one number for each column.

namespace orthonet {

/// y = activation(gains x + bias); `y` may be `x`, and null gains stand for ones.
void scale_and_activate(MatrixView<const float> x, const float* gains, const float* bias,
                        Activation activation, MatrixView<float> y);

/// Given the gradient by gains x + bias, writes those by the gains and the bias, and turns
/// `gradient` into that by x.
void scale_backward(MatrixView<const float> x, const float* gains, MatrixView<float> gradient,
                    float* gain_gradient, float* bias_gradient);

/// Multiplies `gradient` by the activation's slope where it gave `y`, after adding `extra` unless
/// that is empty.
void activation_backward(Activation activation, MatrixView<const float> y,
                         MatrixView<const float> extra, MatrixView<float> gradient);

void sum_rows(MatrixView<const float> x, float* sums);

/// Zeroes the share `rate` of the numbers and scales the rest up to match; `y` may be `x`. A seed
/// picks the same places on every call.
void drop_out(MatrixView<const float> x, float rate, std::uint32_t seed, MatrixView<float> y);

/// exp(x) of numbers up to 0.
void exponentiate(std::span<float> x);

struct DescentStep {
  float rate = 0;
  float kept = 1;           ///< What weight decay leaves of a weight.
  float mean_memory = 0;    ///< Adam's beta 1, or the momentum.
  float square_memory = 0;  ///< Adam's beta 2.
  float epsilon = 0;
};

/// The optimiser's memory is laid out as `weights` is, with the same stride.
void adam_step(const DescentStep& step, MatrixView<const float> gradient, float* means,
               float* squares, MatrixView<float> weights);
void momentum_step(const DescentStep& step, MatrixView<const float> gradient, float* velocities,
                   MatrixView<float> weights);

}  // namespace orthonet
