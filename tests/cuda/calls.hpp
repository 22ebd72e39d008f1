#pragma once

// Calls the plans on matrices of the host.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "cuda/machine.hpp"
#include "orthonet/cuda.hpp"
#include "orthonet/matrix.hpp"

namespace orthonet::test {

/// A binary floating-point format, from its definition.
struct Format {
  explicit Format(cuda::Storage storage)
      : bytes(storage == cuda::Storage::float32 ? 4 : 2),
        exponent_bits(storage == cuda::Storage::float16 ? 5 : 8),
        fraction_bits(8 * bytes - 1 - exponent_bits),
        bias((1 << (exponent_bits - 1)) - 1) {}

  std::uint32_t encode(double value) const {
    const int exponent = std::max(value == 0 ? -bias : std::ilogb(value), 1 - bias);
    const auto digits = std::lrint(std::ldexp(std::abs(value), fraction_bits - exponent));
    const auto magnitude =
        static_cast<std::uint32_t>(((exponent + bias - 1) << fraction_bits) + digits);
    return magnitude | (value < 0 ? 1U << (8 * bytes - 1) : 0);
  }

  double decode(std::uint32_t bits) const {
    const int field = static_cast<int>(bits >> fraction_bits) & ((1 << exponent_bits) - 1);
    if (field > 2 * bias) return NAN;
    const auto digits =
        (bits & ((1U << fraction_bits) - 1)) | (field > 0 ? 1U << fraction_bits : 0);
    const double magnitude = std::ldexp(digits, std::max(field, 1) - bias - fraction_bits);
    return bits >> (8 * bytes - 1) != 0 ? -magnitude : magnitude;
  }

  int bytes;
  int exponent_bits;
  int fraction_bits;
  int bias;
};

/// Rows on the device, with a gap after each that no call may write.
class DeviceRows {
 public:
  DeviceRows(std::size_t rows, std::size_t cols, cuda::Storage storage = cuda::Storage::float32)
      : format_(storage),
        memory_(rows * (cols + kGap) * format_.bytes),
        rows_{memory_.as<std::byte>().data(), rows, cols, cols + kGap, storage} {}

  explicit DeviceRows(const Matrix<double>& values, cuda::Storage storage = cuda::Storage::float32)
      : DeviceRows(values.rows(), values.cols(), storage) {
    for (std::size_t r = 0; r < values.rows(); ++r) {
      for (std::size_t c = 0; c < values.cols(); ++c) {
        const std::uint32_t bits = format_.encode(values(r, c));
        if (format_.bytes == 4) memory_.as<std::uint32_t>()[r * rows_.stride + c] = bits;
        if (format_.bytes == 2) memory_.as<std::uint16_t>()[r * rows_.stride + c] = bits;
      }
    }
  }

  cuda::OutputRows out() const { return rows_; }
  cuda::InputRows in() const {
    return {rows_.data, rows_.rows, rows_.cols, rows_.stride, rows_.storage};
  }

  Matrix<double> values() const {
    wait_for_device();
    Matrix<double> values(rows_.rows, rows_.cols);
    for (std::size_t r = 0; r < rows_.rows; ++r) {
      for (std::size_t c = 0; c < rows_.cols; ++c) values(r, c) = at(r * rows_.stride + c);
      EXPECT_TRUE(std::isnan(at(r * rows_.stride + rows_.cols))) << "written past row " << r;
    }
    return values;
  }

 private:
  static constexpr std::size_t kGap = 1;

  double at(std::size_t i) const {
    return format_.decode(format_.bytes == 4 ? memory_.as<std::uint32_t>()[i]
                                             : memory_.as<std::uint16_t>()[i]);
  }

  Format format_;
  Memory memory_;
  cuda::OutputRows rows_;
};

/// Owns what a context points to.
class Call {
 public:
  Call(const cuda::Plan& plan, std::span<const double> weights, std::size_t rows)
      : tables_(plan.tables().size()),
        weights_(weights.size() * sizeof(float)),
        workspace_(plan.workspace_bytes(rows)) {
    std::ranges::copy(plan.tables(), tables_.as<std::byte>().begin());
    std::ranges::transform(weights, weights_.as<float>().begin(),
                           [](double weight) { return static_cast<float>(weight); });
  }

  cuda::Context context() const {
    return {tables_.as<std::byte>().data(), weights_.as<float>(), workspace_.as<std::byte>()};
  }

 private:
  Memory tables_;
  Memory weights_;
  Memory workspace_;
};

template <class AnyPlan>
Matrix<double> applied(const AnyPlan& plan, std::span<const double> weights, const DeviceRows& x,
                       std::size_t num_outputs) {
  const Call call(plan, weights, x.in().rows);
  const DeviceRows y(x.in().rows, num_outputs, x.in().storage);
  plan(call.context(), x.in(), y.out());
  return y.values();
}

struct Gradients {
  Matrix<double> x;
  Matrix<double> weights;  ///< In one row.
};

inline Gradients pulled_back(const cuda::BackwardPlan& plan, std::span<const double> weights,
                             const DeviceRows& x, const DeviceRows& y_gradient,
                             bool wants_x = true) {
  const Call call(plan, weights, x.in().rows);
  const DeviceRows x_gradient(x.in().rows, x.in().cols, x.in().storage);
  const DeviceRows weight_gradient(1, weights.size());
  plan(call.context(), x.in(), y_gradient.in(), wants_x ? x_gradient.out() : cuda::OutputRows{},
       {static_cast<float*>(weight_gradient.out().data), weights.size()});
  return {x_gradient.values(), weight_gradient.values()};
}

}  // namespace orthonet::test
