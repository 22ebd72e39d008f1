#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "core/random.hpp"
#include "features/measure.hpp"
#include "kernels/product.hpp"
#include "model/network.hpp"
#include "model/recipe.hpp"
#include "model/sparse_inputs.hpp"
#include "model/targets.hpp"
#include "optimize/descent.hpp"
#include "orthonet/training_plan.hpp"

namespace orthonet {

/// The rows that a model learns from.
struct TrainingSet {
  Matrix<float> encoded;
  Targets targets;
  /// The encoded rows again, if they go straight into a dense layer and are sparse.
  SparseInputs sparse;
};

/// Weighted sums over some rows.
struct Totals {
  double loss = 0;
  double error = 0;
  double weight = 0;

  Totals& operator+=(const Totals& other);
};

/// Trains one network. All its memory is taken when it is made, so a step allocates nothing. The
/// architecture, recipe and examples must outlive it.
class Trainer {
 public:
  Trainer(const Architecture& architecture, const Recipe& recipe, const TrainingSet& examples,
          AlignedVector<float> weights, StochasticDescent descent, std::uint64_t seed);

  /// Moves the weights down the gradient of (1 - w) L - w measure on one batch. A short batch
  /// counts for its share of a full one.
  Totals step(Rows rows, double rate);
  /// The loss and error on any number of rows, without dropout.
  Totals assess(Rows rows);
  Matrix<float> features(Rows rows);

  const AlignedVector<float>& weights() const { return weights_; }
  const StochasticDescent& descent() const { return descent_; }
  Random& random() { return random_; }

 private:
  // What passes into a layer, or out of the last.
  struct Signal {
    Matrix<float> values;
    Matrix<float> dropped;
    Matrix<float> gradient;  // By the sums that gave `values`, before their activation.
    std::size_t cols = 0;
    std::uint32_t dropout_seed = 0;
  };
  struct Rotation {
    TrainingPlan<float> plan;
    Matrix<float> outputs;
  };

  MatrixView<float> batch(Matrix<float>& storage, std::size_t signal) const;
  MatrixView<float> values(std::size_t signal) { return batch(signals_[signal].values, signal); }
  MatrixView<float> gradient(std::size_t signal) {
    return batch(signals_[signal].gradient, signal);
  }
  // Only between hidden layers: the head is solved on whole features, so it trains on them too.
  bool drops(std::size_t signal) const {
    return signal > 0 && signal + 1 < architecture_.layers.size() && recipe_.dropout > 0;
  }
  MatrixView<float> training_input(std::size_t layer);

  void load_weights();
  void embed(Rows rows);
  void forward_sparse(std::span<const SparseRow> x);
  void forward(Rows rows, bool is_training);
  Totals squared_loss(Rows rows, float factor);
  Totals cross_entropy(Rows rows, float factor);
  Totals loss(Rows rows);
  void backward_dense(std::size_t index, const ProductOptions<float>& options);
  void backward_butterfly(std::size_t index, Rotation& rotation);
  void backward(Rows rows);
  template <class Multiply>
  void update_matrix(const Layer& layer, const Multiply& write_gradient);

  const Architecture& architecture_;
  const Recipe& recipe_;
  const TrainingSet& examples_;
  AlignedVector<float> weights_;
  StochasticDescent descent_;
  Random random_;

  std::size_t rows_ = 0;
  std::vector<Signal> signals_;
  std::vector<std::optional<Rotation>> rotations_;
  std::optional<SparseBatch> sparse_;
  Embedding::Lookup lookup_;
  Embedding::Lookup lookup_gradient_;
  BatchMeasure<float> measure_;
  Matrix<float> reward_gradient_;
  std::vector<float> small_gradient_;  // Of any weights but a dense layer's matrix.
  std::vector<double> doubles_;        // Angles, or their gradient.
};

}  // namespace orthonet
