#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <set>
#include <string>
#include <vector>

#include "cuda/calls.hpp"
#include "cuda/program.hpp"
#include "orthonet/cuda.hpp"
#include "support/oracle.hpp"

namespace orthonet::test {
namespace {

using cuda::Storage;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr double kTolerance = 1e-5;

cuda::Options roomy() {
  return {.device = test_device()};
}

// A hundred wires then take several passes, and a few rows several batches.
cuda::Options cramped() {
  return {.device = test_device(), .shared_bytes = 4096, .scratch_bytes = 16384};
}

// The gradients of the sum of y * y_gradient, by the chain rule, from the oracle's values at each
// stage. `Oracle.GradientIsTheSlope` checks this in turn.
Gradients oracle_gradients(const Transform& t, const Matrix<double>& x,
                           const Matrix<double>& y_gradient) {
  const Wiring& wiring = t.wiring();
  const std::size_t count = weights_per_butterfly(t.neuron());
  Wiring one_stage = Wiring::straight(wiring.num_wires);
  one_stage.fixed_blocks = wiring.fixed_blocks;
  const Wiring entry{
      .num_wires = wiring.num_wires, .inputs = wiring.inputs, .outputs = one_stage.outputs};
  const Wiring exit{
      .num_wires = wiring.num_wires, .inputs = wiring.outputs, .outputs = one_stage.outputs};
  std::vector values{oracle(entry, t.neuron(), {}, {t.gains().inputs}, x)};
  std::size_t weight = 0;
  for (const Stage& stage : wiring.stages) {
    one_stage.stages = {stage};
    values.push_back(oracle(one_stage, t.neuron(), t.weights().subspan(weight), {}, values.back()));
    weight += count * one_stage.num_trainable();
  }

  Gradients result{Matrix<double>(x.rows(), x.cols()), Matrix<double>(1, weight)};
  Matrix<double> errors = oracle(exit, t.neuron(), {}, {t.gains().outputs}, y_gradient);
  for (std::size_t s = wiring.stages.size(); s-- > 0;) {
    const Stage& stage = wiring.stages[s];
    for (std::size_t w = 0; w < stage.scales.size(); ++w) {
      for (std::size_t r = 0; r < x.rows(); ++r) errors(r, w) *= stage.scales[w];
    }
    for (std::size_t index = stage.butterflies.size(); index-- > 0;) {
      const Butterfly& pair = stage.butterflies[index];
      if (pair.trainable()) weight -= count;
      const auto block_with = [&](std::size_t moved, double shift) {
        if (!pair.trainable()) return wiring.fixed_blocks[pair.block];
        std::array<double, 4> own{};
        std::ranges::copy(t.weights().subspan(weight, count), own.begin());
        own[moved] += shift;
        const double* next = own.data();
        return oracle_block(t.neuron(), next);
      };
      const auto pulled = [&](const Block& m, std::size_t r) {
        const double first = errors(r, pair.first);
        const double second = errors(r, pair.second);
        return std::pair(m.a * first + m.c * second, m.b * first + m.d * second);
      };
      for (std::size_t i = 0; pair.trainable() && i < count; ++i) {
        for (const double shift : {1e-5, -1e-5}) {
          const Block m = block_with(i, shift);
          for (std::size_t r = 0; r < x.rows(); ++r) {
            const auto [first, second] = pulled(m, r);
            result.weights(0, weight + i) +=
                (first * values[s](r, pair.first) + second * values[s](r, pair.second)) /
                (2 * shift);
          }
        }
      }
      const Block m = block_with(0, 0);
      for (std::size_t r = 0; r < x.rows(); ++r) {
        std::tie(errors(r, pair.first), errors(r, pair.second)) = pulled(m, r);
      }
    }
  }
  result.x = oracle(entry.transposed(), t.neuron(), {}, {{}, t.gains().inputs}, errors);
  return result;
}

// Checks all three plans, and returns the most passes that any took.
std::size_t check(const Transform& t, std::size_t rows, const cuda::Options& options,
                  Random& random, bool inverts = true) {
  const DeviceRows x(random.normal_matrix(rows, t.num_inputs()));
  const Matrix<double> y = oracle(t, x.values());
  const cuda::ForwardPlan forward(t.wiring(), t.neuron(), t.gains(), options);
  EXPECT_LT(worst_row_error(applied(forward, t.weights(), x, t.num_outputs()), y), kTolerance);
  if (inverts) {
    const cuda::InversePlan inverse(t.wiring(), t.neuron(), t.gains(), options);
    const Matrix<double> back = applied(inverse, t.weights(), DeviceRows(y), t.num_inputs());
    EXPECT_LT(worst_row_error(back, x.values()), 10 * kTolerance);
  }

  const DeviceRows y_gradient(random.normal_matrix(rows, t.num_outputs()));
  const cuda::BackwardPlan backward(t.wiring(), t.neuron(), t.gains(), options);
  const Gradients actual = pulled_back(backward, t.weights(), x, y_gradient);
  const Gradients expected = oracle_gradients(t, x.values(), y_gradient.values());
  EXPECT_LT(worst_row_error(actual.x, expected.x), kTolerance);
  EXPECT_LT(worst_row_error(actual.weights, expected.weights), kTolerance);
  return std::min(forward.num_passes(), backward.num_passes());
}

Transform with_random_weights(const Wiring& wiring, Neuron neuron, Random& random) {
  return {wiring, neuron, random_weights(wiring, neuron, random)};
}

TEST(CudaOracle, GradientIsTheSlope) {
  Random random(1);
  for (std::size_t trial = 0; trial < 12; ++trial) {
    const Transform t = random_transform(random_wiring(9, random), kNeurons[trial % 4], random);
    const Matrix<double> x = random.normal_matrix(1, t.num_inputs());
    const Matrix<double> y_gradient = random.normal_matrix(1, t.num_outputs());
    const Gradients gradients = oracle_gradients(t, x, y_gradient);
    for (std::size_t i = 0; i < t.weights().size(); ++i) {
      const auto loss = [&](double shift) {
        std::vector weights(t.weights().begin(), t.weights().end());
        weights[i] += shift;
        return times_transpose(oracle(t.wiring(), t.neuron(), weights, t.gains(), x), y_gradient)(
            0, 0);
      };
      const double slope = (loss(1e-5) - loss(-1e-5)) / 2e-5;
      EXPECT_NEAR(gradients.weights(0, i), slope, 1e-6 * (1 + std::abs(slope)));
    }
  }
}

TEST(CudaKernels, RunEveryNamedWiringWithEveryNeuron) {
  Random random(2);
  for (const std::string_view name : wiring_names()) {
    for (const Neuron neuron : kNeurons) {
      for (const std::size_t size : {1, 2, 16, 256}) {
        SCOPED_TRACE(testing::Message() << name << ' ' << to_string(neuron) << ' ' << size);
        const Transform t = with_random_weights(Wiring::named(name, size), neuron, random);
        EXPECT_EQ(check(t, 5, roomy(), random), 1);
        if (size == 256) {
          EXPECT_GT(check(t, 5, cramped(), random), 1);
        }
      }
    }
  }
}

TEST(CudaKernels, RunAnyWiring) {
  Random random(3);
  for (std::size_t trial = 0; trial < 200; ++trial) {
    SCOPED_TRACE(trial);
    const bool square = trial % 3 == 0;
    const Wiring wiring =
        random_wiring(1 + random.below(trial % 2 == 0 ? 40 : 400), random, square);
    const Transform t = random_transform(wiring, kNeurons[random.below(4)], random);
    check(t, 1 + random.below(20), random.below(2) == 0 ? roomy() : cramped(), random, square);
  }
}

TEST(CudaKernels, TakeAnyNumberOfRows) {
  Random random(4);
  for (const Neuron neuron : {Neuron::rotation, Neuron::general}) {
    const Transform t = with_random_weights(Wiring::butterfly(300), neuron, random);
    for (const std::size_t rows : {0, 1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 33, 101}) {
      SCOPED_TRACE(rows);
      check(t, rows, roomy(), random);
      check(t, rows, cramped(), random);
    }
  }
}

// More tiles than a GPU has room for blocks, so that each block sums several.
TEST(CudaKernels, SumOverManyTiles) {
  Random random(5);
  const std::size_t rows = test_device() == cuda::kEmulator ? 1001 : 100001;
  for (const Neuron neuron : {Neuron::rotation, Neuron::scaled}) {
    check(with_random_weights(Wiring::butterfly(64), neuron, random), rows, roomy(), random);
  }
}

TEST(CudaKernels, TakeLongRowsInSeveralPasses) {
  Random random(6);
  const auto rotations = [&](const Wiring& wiring) {
    return with_random_weights(wiring, Neuron::rotation, random);
  };
  check(rotations(Wiring::butterfly(8192)), 5, roomy(), random);
  EXPECT_EQ(check(rotations(Wiring::butterfly(20000)), 5, roomy(), random), 2);
  EXPECT_GT(check(Transform::known("dct2", 16384), 2, roomy(), random), 1);
  EXPECT_GT(check(rotations(Wiring::butterfly(1024, 60)), 9, cramped(), random), 3);
}

TEST(CudaKernels, StoreHalfPrecision) {
  Random random(7);
  const Transform t = with_random_weights(Wiring::butterfly(300), Neuron::rotation, random);
  for (const Storage storage : {Storage::float16, Storage::bfloat16}) {
    // Only the result is rounded, even between passes: each number is off by half its last digit.
    const auto expect_rounded = [&](const Matrix<double>& actual, const Matrix<double>& exact) {
      for (std::size_t i = 0; i < exact.values().size(); ++i) {
        const double value = exact.values()[i];
        const int exponent = std::ilogb(value) - Format(storage).fraction_bits - 1;
        ASSERT_NEAR(actual.values()[i], value, std::ldexp(1, exponent) + 2e-6);
      }
    };
    for (const cuda::Options& options : {roomy(), cramped()}) {
      const DeviceRows x(random.normal_matrix(19, 300), storage);
      const DeviceRows y_gradient(random.normal_matrix(19, 300), storage);
      const cuda::ForwardPlan forward(t.wiring(), t.neuron(), {}, options);
      expect_rounded(applied(forward, t.weights(), x, 300), oracle(t, x.values()));
      const cuda::BackwardPlan backward(t.wiring(), t.neuron(), {}, options);
      const Gradients actual = pulled_back(backward, t.weights(), x, y_gradient);
      const Gradients expected = oracle_gradients(t, x.values(), y_gradient.values());
      expect_rounded(actual.x, expected.x);
      EXPECT_LT(worst_row_error(actual.weights, expected.weights), kTolerance);
    }
  }
}

TEST(CudaKernels, DifferentiateSingularBlocks) {
  Random random(8);
  const Wiring wiring = Wiring::butterfly(64);
  for (const Neuron neuron : {Neuron::scaled, Neuron::general}) {
    std::vector<double> weights = random_weights(wiring, neuron, random);
    for (std::size_t i = 0; i < weights.size(); ++i) weights[i] *= i / 4 % 5 == 0 ? 0 : 1;
    check({wiring, neuron, weights}, 6, roomy(), random, false);
  }
}

TEST(CudaKernels, GiveTheSameWeightGradientEveryTime) {
  Random random(9);
  const Transform t = Transform::random(200, 1);
  const DeviceRows x(random.normal_matrix(99, 200));
  const DeviceRows y_gradient(random.normal_matrix(99, 200));
  for (const cuda::Options& options : {roomy(), cramped()}) {
    const cuda::BackwardPlan plan(t.wiring(), t.neuron(), {}, options);
    const Gradients without_x = pulled_back(plan, t.weights(), x, y_gradient, false);
    EXPECT_EQ(without_x.weights, pulled_back(plan, t.weights(), x, y_gradient).weights);
    EXPECT_TRUE(std::isnan(without_x.x(0, 0)));
  }
}

TEST(CudaKernels, KeepANanInItsRow) {
  Random random(10);
  const Transform t = Transform::known("dct2", 64);
  const DeviceRows x(random.normal_matrix(7, 64));
  static_cast<float*>(x.out().data)[2 * x.in().stride] = NAN;
  const Matrix<double> y =
      applied(cuda::ForwardPlan(t.wiring(), t.neuron(), {}, roomy()), t.weights(), x, 64);
  for (std::size_t r = 0; r < 7; ++r) EXPECT_EQ(std::isnan(y(r, 5)), r == 2);
}

TEST(CudaPlan, InvertsATruncatedRotationByFillingInZeros) {
  Random random(11);
  const Transform t = Transform::random(50, 1).truncated(20);
  const DeviceRows y(random.normal_matrix(3, 20));
  const cuda::InversePlan plan(t.wiring(), t.neuron(), {}, roomy());
  const Matrix<double> transpose = oracle(t, Matrix<double>::identity(50));
  EXPECT_LT(
      worst_row_error(applied(plan, t.weights(), y, 50), times_transpose(y.values(), transpose)),
      kTolerance);
}

TEST(CudaPlan, SaysWhyThereIsNoInverse) {
  const auto refusal = [](const Wiring& wiring, Neuron neuron, const Gains& gains) -> std::string {
    try {
      const cuda::InversePlan plan(wiring, neuron, gains, roomy());
    } catch (const std::domain_error& error) {
      return error.what();
    }
    return "";
  };
  Wiring wiring = Wiring::butterfly(4);
  EXPECT_THAT(refusal(wiring, Neuron::rotation, {{1, 1, 0, 1}}),
              HasSubstr("input 2 is scaled by 0"));
  wiring.fixed_blocks = {{1, 2, 2, 4}};
  wiring.stages[1].butterflies[1].block = 0;
  EXPECT_THAT(refusal(wiring, Neuron::rotation, {}), HasSubstr("wires 1 and 3 of stage 1"));
  wiring = Wiring::butterfly(4);
  wiring.outputs.pop_back();
  EXPECT_THAT(refusal(wiring, Neuron::general, {}), HasSubstr("4 inputs and 3 outputs"));
}

TEST(CudaPlan, RefusesBadCalls) {
  const Transform t = Transform::random(8, 1);
  const cuda::ForwardPlan plan(t.wiring(), t.neuron(), {}, roomy());
  const Call call(plan, t.weights(), 3);
  const DeviceRows x(3, 8);
  const DeviceRows y(3, 8);
  const auto expect_refusal = [&](const char* message, const auto& spoil) {
    cuda::Context context = call.context();
    cuda::OutputRows output = y.out();
    spoil(context, output);
    EXPECT_THAT([&] { plan(context, x.in(), output); },
                ThrowsMessage<std::invalid_argument>(HasSubstr(message)));
  };
  using Spoil = void (*)(cuda::Context&, cuda::OutputRows&);
  const std::vector<std::pair<const char*, Spoil>> cases{
      {"must be 3 x 8, not 3 x 7", [](auto&, auto& rows) { rows.cols = 7; }},
      {"start only 2 apart", [](auto&, auto& rows) { rows.stride = 2; }},
      {"the output is null", [](auto&, auto& rows) { rows.data = nullptr; }},
      {"36 numbers, not 0", [](auto& context, auto&) { context.weights = {}; }},
      {"need a workspace", [](auto& context, auto&) { context.workspace = {}; }},
      {"aligned to 16", [](auto& context, auto&) { context.tables = &context.weights[1]; }},
      {"may not overlap", [](auto& context, auto& rows) { rows.data = context.workspace.data(); }}};
  for (const auto& [message, spoil] : cases) expect_refusal(message, spoil);
  EXPECT_THROW(plan(call.context(), x.in(), x.out()), std::invalid_argument);
  EXPECT_THROW(cuda::ForwardPlan(t.wiring(), t.neuron(), {{1, 2}}, roomy()), std::invalid_argument);
}

TEST(CudaPlan, NeedsNoMoreWorkspaceForMoreRows) {
  const cuda::BackwardPlan plan(Wiring::butterfly(1000), Neuron::rotation, {}, cramped());
  EXPECT_EQ(plan.workspace_bytes(1000), plan.workspace_bytes(1000000000));
}

TEST(CudaPlan, ThrowsIfThereIsNoSuchGpu) {
  EXPECT_THROW(cuda::ForwardPlan(Wiring::butterfly(4), Neuron::rotation, {}, {.device = 1000}),
               std::exception);
}

TEST(CudaTile, SpreadsEveryPowerOfTwoStrideOverTheBanks) {
  for (cuda::Index stride = 1; stride <= 1 << 13; stride *= 2) {
    std::set<cuda::Index> banks;
    for (cuda::Index i = 0; i < cuda::kQuadBanks; ++i) {
      banks.insert(cuda::place_of(i * stride) % cuda::kQuadBanks);
    }
    EXPECT_EQ(banks.size(), cuda::kQuadBanks) << stride;
  }
}

}  // namespace
}  // namespace orthonet::test
