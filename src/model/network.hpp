#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "core/random.hpp"
#include "model/embedding.hpp"
#include "orthonet/transform.hpp"
#include "orthonet/wiring.hpp"

namespace orthonet {

/// Where a layer's weights lie in its network's flat vector: a dense layer's matrix, with a row for
/// each input, or a butterfly layer's angles and gains; and then the bias.
struct Layer {
  std::size_t inputs = 0;
  std::size_t outputs = 0;
  Activation activation = Activation::identity;
  std::optional<Wiring> wiring;  ///< Of a butterfly layer.
  std::size_t first = 0;
  std::size_t first_gain = 0;
  std::size_t first_bias = 0;

  std::size_t num_angles() const { return first_gain - first; }
  std::size_t end() const { return first_bias + outputs; }
  MatrixView<const float> matrix(std::span<const float> weights) const {
    return {weights.data() + first, inputs, outputs};
  }
  /// Of a dense layer.
  void multiply_by(std::span<const float> weights, MatrixView<const float> x,
                   MatrixView<float> y) const;
};

/// The shape that the networks of a model share.
struct Architecture {
  Embedding embedding;
  std::vector<Layer> layers;  ///< The hidden ones, and last the head that training uses.

  /// The number of inputs that a further layer would have.
  std::size_t width() const {
    return layers.empty() ? embedding.num_outputs() : layers.back().outputs;
  }
  void add_layer(std::size_t outputs, Activation activation, std::optional<Wiring> wiring = {});
  void add_butterfly(std::size_t outputs, Activation activation);

  std::span<const Layer> hidden() const { return std::span(layers).first(layers.size() - 1); }
  const Layer& head() const { return layers.back(); }
  std::size_t num_features() const { return head().inputs; }
  std::size_t num_weights() const { return head().end(); }
  AlignedVector<float> initial_weights(Random& random) const;
};

/// A network's weights, made ready for inference. It may be used from many threads at once.
class Network {
 public:
  Network(const Architecture& architecture, AlignedVector<float> weights);

  const AlignedVector<float>& weights() const { return weights_; }
  /// Writes the last hidden layer's outputs.
  void features(const Architecture& architecture, MatrixView<const float> encoded,
                MatrixView<float> result) const;

 private:
  AlignedVector<float> weights_;
  Embedding::Lookup lookup_;
  std::vector<Transform> rotations_;  // One for each butterfly layer.
};

}  // namespace orthonet
