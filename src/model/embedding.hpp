#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "core/random.hpp"
#include "model/encoder.hpp"

namespace orthonet {

/// A network's first step: it turns each encoded field into a few learned channels.
///
/// A category looks its channels up in a table. A number interpolates between the rows of its two
/// knots, as in Gorishniy et al. (arXiv 2203.05556), and adds itself, times a learned gain, to its
/// first channel. A number's weights are the rises from knot to knot, outwards from the median, so
/// that what one row teaches reaches its neighbours; they start at zero, where the network sees the
/// plain number. Under shared scaling there is nothing to learn, and rows pass through.
class Embedding {
 public:
  using Channels = std::array<float, kMaxChannels>;
  /// The rows of all fields, summed up from the weights; or the gradient by those rows.
  using Lookup = std::vector<Channels>;

  Embedding() = default;
  explicit Embedding(const Encoder& encoder);

  std::size_t num_outputs() const { return outputs_; }
  /// Every field is written and read `kMaxChannels` wide, so rows of outputs need this stride.
  std::size_t stride() const;
  /// The fields' gains come first, and then their tables.
  std::size_t num_weights() const { return weights_; }
  std::size_t num_gains() const { return tables_.size(); }

  void initialise(std::span<float> weights, Random& random) const;
  Lookup new_lookup() const { return Lookup(rows_ + 1); }
  void fill_lookup(std::span<const float> weights, Lookup& lookup) const;

  void forward(std::span<const float> weights, const Lookup& lookup, std::span<const float> encoded,
               float* outputs) const;
  /// Writes the gradient by the weights, given that by the outputs for `rows` of `encoded`.
  void backward(MatrixView<const float> encoded, Rows rows, MatrixView<const float> output_gradient,
                Lookup& scratch, std::span<float> gradient) const;

 private:
  struct FieldTable {
    std::size_t channels;
    std::size_t places;
    bool is_number;
    std::size_t anchor;  // The knot whose row is always zero.
    float step;          // The rise that a weight of 1 stands for.
    std::size_t first_output;
    std::size_t first_row;
    std::size_t first_weight;

    std::size_t rows() const { return places + (is_number ? 1 : 2); }
    std::size_t weight(std::size_t row) const { return first_weight + row * channels; }
  };

  std::vector<FieldTable> tables_;
  std::size_t outputs_ = 0;
  std::size_t rows_ = 0;
  std::size_t weights_ = 0;
};

}  // namespace orthonet
