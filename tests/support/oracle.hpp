#pragma once

// A plain scalar network in double precision, written from the definitions alone, and the random
// networks that the engine is checked on.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <span>
#include <utility>
#include <vector>

#include "core/random.hpp"
#include "orthonet/transform.hpp"

namespace orthonet::test {

inline constexpr std::array kNeurons{Neuron::rotation, Neuron::tangent, Neuron::scaled,
                                     Neuron::general};

inline Block oracle_block(Neuron neuron, const double*& weight) {
  const auto next = [&] { return *weight++; };
  if (neuron == Neuron::general) return Block{next(), next(), next(), next()};
  double u = 1;
  double w = next();
  if (neuron == Neuron::scaled) u = std::exchange(w, next());
  if (neuron == Neuron::rotation) u = std::cos(std::exchange(w, std::sin(w)));
  return {u, w, -w, u};
}

inline Matrix<double> oracle(const Wiring& wiring, Neuron neuron, std::span<const double> weights,
                             const Gains& gains, MatrixView<const double> x) {
  Matrix<double> wires(wiring.num_wires, x.rows());
  for (std::size_t j = 0; j < x.cols(); ++j) {
    const double gain = gains.inputs.empty() ? 1 : gains.inputs[j];
    for (std::size_t r = 0; r < x.rows(); ++r) wires(wiring.inputs[j], r) = gain * x(r, j);
  }
  const double* weight = weights.data();
  for (const Stage& stage : wiring.stages) {
    for (const Butterfly& pair : stage.butterflies) {
      const Block m =
          pair.trainable() ? oracle_block(neuron, weight) : wiring.fixed_blocks[pair.block];
      for (std::size_t r = 0; r < x.rows(); ++r) {
        const double first = wires(pair.first, r);
        const double second = wires(pair.second, r);
        wires(pair.first, r) = m.a * first + m.b * second;
        wires(pair.second, r) = m.c * first + m.d * second;
      }
    }
    for (std::size_t w = 0; w < stage.scales.size(); ++w) {
      for (double& value : wires.row(w)) value *= stage.scales[w];
    }
  }
  Matrix<double> y(x.rows(), wiring.outputs.size());
  for (std::size_t j = 0; j < y.cols(); ++j) {
    const double gain = gains.outputs.empty() ? 1 : gains.outputs[j];
    for (std::size_t r = 0; r < x.rows(); ++r) y(r, j) = gain * wires(wiring.outputs[j], r);
  }
  return y;
}

inline Matrix<double> oracle(const Transform& t, MatrixView<const double> x) {
  return oracle(t.wiring(), t.neuron(), t.weights(), t.gains(), x);
}

/// x M', by the definition.
inline Matrix<double> times_transpose(const Matrix<double>& x, const Matrix<double>& m) {
  Matrix<double> y(x.rows(), m.rows());
  for (std::size_t r = 0; r < x.rows(); ++r) {
    for (std::size_t j = 0; j < m.rows(); ++j) {
      for (std::size_t i = 0; i < m.cols(); ++i) y(r, j) += x(r, i) * m(j, i);
    }
  }
  return y;
}

/// The largest |actual - expected| / |expected| of any row. A NaN or another shape gives infinity.
template <class T>
double worst_row_error(const Matrix<T>& actual, const Matrix<double>& expected) {
  if (actual.rows() != expected.rows() || actual.cols() != expected.cols()) return INFINITY;
  double worst = 0;
  for (std::size_t r = 0; r < actual.rows(); ++r) {
    double error = 0;
    double size = 0;
    for (std::size_t c = 0; c < actual.cols(); ++c) {
      error += std::pow(actual(r, c) - expected(r, c), 2);
      size += std::pow(expected(r, c), 2);
    }
    if (std::isnan(error)) return INFINITY;
    if (error > 0) worst = std::max(worst, std::sqrt(error / size));
  }
  return worst;
}

inline std::vector<Wire> shuffled_wires(std::size_t size, Random& random) {
  const std::vector<std::size_t> order = random.permutation(size);
  return {order.begin(), order.end()};
}

/// Stages that are regular, nearly regular or arbitrary, with fixed blocks and scales among them.
/// Its ends may be shuffled and, unless it is to be `square`, may leave wires out.
inline Wiring random_wiring(std::size_t size, Random& random, bool square = false) {
  Wiring wiring = Wiring::straight(size);
  wiring.fixed_blocks = {{1, 1, 1, -1}, {0, 1, 1, 0}, {0.9, -0.3, 0.2, 1.1}};
  wiring.stages.resize(random.below(14));
  const bool regular = random.below(3) > 0;
  for (std::size_t index = 0; index < wiring.stages.size(); ++index) {
    Stage& stage = wiring.stages[index];
    const std::vector<Wire> order = regular ? wiring.inputs : shuffled_wires(size, random);
    const std::size_t bits = std::max<std::size_t>(std::bit_width(size - 1), 1);
    const std::size_t mask = random.below(4) == 0 ? 1 + random.below(size) : 1U << (index % bits);
    const double idle = random.below(3) == 0 ? random.uniform() : 0;
    const double fixed = std::array{0.0, 0.0, 0.3, 1.0}[random.below(4)];
    for (std::size_t i = 0; i < size; ++i) {
      if ((i ^ mask) < i || (i ^ mask) >= size || random.uniform() < idle) continue;
      Butterfly pair{order[i], order[i ^ mask]};
      if (random.below(2) == 0) std::swap(pair.first, pair.second);
      if (random.uniform() < fixed) pair.block = static_cast<std::uint32_t>(random.below(3));
      stage.butterflies.push_back(pair);
    }
    if (random.below(5) == 0) stage.scales = random.uniform_vector(size, -1.5, -0.7);
  }
  for (std::vector<Wire>* end : {&wiring.inputs, &wiring.outputs}) {
    if (random.below(3) == 0) *end = shuffled_wires(size, random);
    if (!square && random.below(4) == 0) end->resize(size - random.below(size / 2 + 1));
  }
  return wiring;
}

/// Blocks at any angle, and well conditioned.
inline std::vector<double> random_weights(const Wiring& wiring, Neuron neuron, Random& random) {
  std::vector<double> weights;
  for (std::size_t i = wiring.num_trainable(); i > 0; --i) {
    const double angle = random.uniform(-std::numbers::pi, std::numbers::pi);
    const auto near = [&](double value) { weights.push_back(value + random.uniform(-0.1, 0.1)); };
    if (neuron == Neuron::rotation) near(angle);
    if (neuron == Neuron::tangent) near(angle / 3);
    if (neuron == Neuron::scaled || neuron == Neuron::general) {
      near(std::cos(angle));
      near(std::sin(angle));
    }
    if (neuron == Neuron::general) {
      near(-std::sin(angle));
      near(std::cos(angle));
    }
  }
  return weights;
}

inline Transform random_transform(const Wiring& wiring, Neuron neuron, Random& random) {
  Gains gains;
  if (random.below(2) == 0) gains.inputs = random.uniform_vector(wiring.inputs.size(), 0.5, 2);
  if (random.below(2) == 0) gains.outputs = random.uniform_vector(wiring.outputs.size(), -2, -0.5);
  return {wiring, neuron, random_weights(wiring, neuron, random), gains};
}

}  // namespace orthonet::test
