#include "model/network.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/arithmetic.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/product.hpp"

namespace orthonet {
namespace {

// `count` of the wires, evenly spread, so that every part of the network carries some.
std::vector<Wire> spread(const std::vector<Wire>& wires, std::size_t count) {
  std::vector<Wire> chosen(count);
  for (std::size_t i = 0; i < count; ++i) chosen[i] = wires[i * wires.size() / count];
  return chosen;
}

}  // namespace

void Layer::multiply_by(std::span<const float> weights, MatrixView<const float> x,
                        MatrixView<float> y) const {
  multiply(x, matrix(weights), y, {.bias = &weights[first_bias], .activation = activation});
}

void Architecture::add_layer(std::size_t outputs, Activation activation,
                             std::optional<Wiring> wiring) {
  Layer layer{.inputs = width(), .outputs = outputs, .activation = activation};
  // A matrix starts on a cache line.
  layer.first = round_up(layers.empty() ? embedding.num_weights() : layers.back().end(), 16);
  layer.first_gain = layer.first + (wiring ? wiring->num_trainable() : layer.inputs * outputs);
  layer.first_bias = layer.first_gain + (wiring ? outputs : 0);
  layer.wiring = std::move(wiring);
  layers.push_back(std::move(layer));
}

void Architecture::add_butterfly(std::size_t outputs, Activation activation) {
  const std::size_t inputs = width();
  if (inputs == 0) return add_layer(outputs, activation);
  Wiring wiring = Wiring::butterfly(std::max(inputs, outputs));
  wiring.inputs = spread(wiring.inputs, inputs);
  wiring.outputs = spread(wiring.outputs, outputs);
  add_layer(outputs, activation, std::move(wiring));
}

AlignedVector<float> Architecture::initial_weights(Random& random) const {
  AlignedVector<float> weights(num_weights());
  embedding.initialise(weights, random);
  for (const Layer& layer : layers) {
    const auto fill = [&](std::size_t first, std::size_t end, double low, double high) {
      for (std::size_t i = first; i < end; ++i) {
        weights[i] = static_cast<float>(random.uniform(low, high));
      }
    };
    const auto inputs = static_cast<double>(std::max<std::size_t>(layer.inputs, 1));
    if (layer.wiring) {
      const double gain = std::sqrt(static_cast<double>(layer.wiring->num_wires) / inputs);
      // These angles spread each input about evenly; uniform ones leave most of it on few wires.
      const Transform mixer =
          Transform::random(layer.wiring->num_wires, random.bits(), layer.wiring->stages.size());
      std::ranges::copy(mixer.weights(), weights.data() + layer.first);
      fill(layer.first_gain, layer.first_bias, gain, gain);
    } else {
      const double bound = std::sqrt(3 / inputs);
      fill(layer.first, layer.first_gain, -bound, bound);
    }
    // Without biases, every first-layer unit would bend at the middle of the data.
    if (&layer == &layers.front()) fill(layer.first_bias, layer.end(), -0.3, 0.3);
  }
  return weights;
}

Network::Network(const Architecture& architecture, AlignedVector<float> weights)
    : weights_(std::move(weights)), lookup_(architecture.embedding.new_lookup()) {
  architecture.embedding.fill_lookup(weights_, lookup_);
  for (const Layer& layer : architecture.hidden()) {
    if (!layer.wiring) continue;
    const std::span angles = std::span(weights_).subspan(layer.first, layer.num_angles());
    rotations_.emplace_back(*layer.wiring, Neuron::rotation,
                            std::vector<double>(angles.begin(), angles.end()));
  }
}

void Network::features(const Architecture& architecture, MatrixView<const float> encoded,
                       MatrixView<float> result) const {
  thread_local std::array<AlignedVector<float>, 2> buffers;
  std::size_t turn = 0;
  const auto next_buffer = [&](std::size_t cols, std::size_t stride) {
    AlignedVector<float>& buffer = buffers[turn++ % 2];
    buffer.resize(std::max(buffer.size(), encoded.rows() * stride));
    return MatrixView<float>(buffer.data(), encoded.rows(), cols, stride);
  };

  const Embedding& embedding = architecture.embedding;
  MatrixView<float> x = next_buffer(embedding.num_outputs(), embedding.stride());
  for (std::size_t r = 0; r < encoded.rows(); ++r) {
    embedding.forward(weights_, lookup_, encoded.row(r), &x(r, 0));
  }
  auto rotation = rotations_.begin();
  for (const Layer& layer : architecture.hidden()) {
    const bool is_last = &layer == &architecture.hidden().back();
    const MatrixView<float> y = is_last ? result : next_buffer(layer.outputs, layer.outputs);
    if (layer.wiring) {
      (rotation++)->apply(x, y);
      scale_and_activate(y, &weights_[layer.first_gain], &weights_[layer.first_bias],
                         layer.activation, y);
    } else {
      layer.multiply_by(weights_, x, y);
    }
    x = y;
  }
}

}  // namespace orthonet
