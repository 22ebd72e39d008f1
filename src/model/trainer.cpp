#include "model/trainer.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/arithmetic.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/thread_pool.hpp"
#include "orthonet/runtime.hpp"

namespace orthonet {
namespace {

// A matrix's gradient is made and spent in blocks of this many numbers, which never leave the
// cache.
constexpr std::size_t kGradientBlock = 96 * std::size_t{256};

// Each thread takes one strip of a layer's columns, as in the product, so that the weights which it
// updates are the ones that it reads next, and stay in its cache. No sum crosses a strip.
std::size_t strip_width(const Layer& layer) {
  return std::min<std::size_t>(round_up(divide_up(layer.outputs, num_threads()), 64), 256);
}

}  // namespace

Totals& Totals::operator+=(const Totals& other) {
  loss += other.loss;
  error += other.error;
  weight += other.weight;
  return *this;
}

Trainer::Trainer(const Architecture& architecture, const Recipe& recipe,
                 const TrainingSet& examples, AlignedVector<float> weights,
                 StochasticDescent descent, std::uint64_t seed)
    : architecture_(architecture),
      recipe_(recipe),
      examples_(examples),
      weights_(std::move(weights)),
      descent_(std::move(descent)),
      random_(seed),
      lookup_(architecture.embedding.new_lookup()),
      lookup_gradient_(lookup_),
      measure_(recipe.orthogonality_weight > 0 ? recipe.batch_size : 0,
               architecture.num_features()),
      reward_gradient_(recipe.batch_size, architecture.num_features()) {
  const auto add_signal = [&](std::size_t cols, std::size_t stride) {
    const Matrix<float> blank(recipe.batch_size + 1, stride);  // With a row for the background.
    signals_.push_back({blank, drops(signals_.size()) ? blank : Matrix<float>(), blank, cols});
  };
  add_signal(architecture.embedding.num_outputs(), architecture.embedding.stride());
  std::size_t longest = architecture.embedding.num_weights();
  for (const Layer& layer : architecture.layers) {
    // Rows a power of two apart would all fall into the same few sets of the cache.
    const bool is_padded = layer.outputs % 128 == 0 && &layer != &architecture.head();
    const std::size_t stride = layer.outputs + (is_padded ? 16 : 0);
    add_signal(layer.outputs, stride);
    longest = std::max(longest, layer.wiring ? layer.end() - layer.first : layer.outputs);
    std::optional<Rotation>& rotation = rotations_.emplace_back();
    if (layer.wiring) {
      rotation = {{*layer.wiring, Neuron::rotation}, {recipe.batch_size, stride}};
    }
  }
  if (!examples.sparse.rows.empty()) sparse_.emplace(examples.sparse, recipe.batch_size);
  small_gradient_.resize(longest);
  doubles_.resize(longest);
  load_weights();
}

MatrixView<float> Trainer::batch(Matrix<float>& storage, std::size_t signal) const {
  return {storage.data(), rows_, signals_[signal].cols, storage.cols()};
}

MatrixView<float> Trainer::training_input(std::size_t layer) {
  return drops(layer) ? batch(signals_[layer].dropped, layer) : values(layer);
}

// Brings up to date what is derived from the weights.
void Trainer::load_weights() {
  architecture_.embedding.fill_lookup(weights_, lookup_);
  for (std::size_t i = 0; i < rotations_.size(); ++i) {
    if (auto& rotation = rotations_[i]) {
      const Layer& layer = architecture_.layers[i];
      std::copy_n(&weights_[layer.first], layer.num_angles(), doubles_.begin());
      rotation->plan.set_weights(std::span(doubles_).first(layer.num_angles()));
    }
  }
}

void Trainer::embed(Rows rows) {
  const MatrixView<const float> encoded = examples_.encoded;
  const std::size_t share =
      std::max(divide_up(16384, encoded.cols() + 1), divide_up(rows_, num_threads()));
  parallel_for(divide_up(rows_, share), [&](std::size_t task) {
    const std::size_t end = std::min(rows_, (task + 1) * share);
    for (std::size_t i = task * share; i < end; ++i) {
      if (i + 4 < end) __builtin_prefetch(encoded.row(rows[i + 4]).data());
      architecture_.embedding.forward(weights_, lookup_, encoded.row(rows[i]), &values(0)(i, 0));
    }
  });
}

// The first layer. What the background gives acts as a bias.
void Trainer::forward_sparse(std::span<const SparseRow> x) {
  const Layer& layer = architecture_.layers[0];
  const std::size_t width = strip_width(layer);
  parallel_for(divide_up(layer.outputs, width), [&](std::size_t strip) {
    const std::size_t col = strip * width, cols = std::min(width, layer.outputs - col);
    const MatrixView<float> y = signals_[1].values.view().columns(col, cols);
    multiply_sparse(x, layer.matrix(weights_).columns(col, cols), y.slice(0, rows_ + 1));
    for (std::size_t c = 0; c < cols; ++c) y(rows_, c) += weights_[layer.first_bias + col + c];
    scale_and_activate(y.slice(0, rows_), nullptr, &y(rows_, 0), layer.activation,
                       y.slice(0, rows_));
  });
}

void Trainer::forward(Rows rows, bool is_training) {
  rows_ = rows.size();
  sparse_ ? forward_sparse(sparse_->select(rows)) : embed(rows);
  for (std::size_t i = sparse_ ? 1 : 0; i < architecture_.layers.size(); ++i) {
    const Layer& layer = architecture_.layers[i];
    const MatrixView<float> x = is_training ? training_input(i) : values(i);
    if (is_training && drops(i)) {
      signals_[i].dropout_seed = random_.bits();
      drop_out(values(i), static_cast<float>(recipe_.dropout), signals_[i].dropout_seed, x);
    }
    if (auto& rotation = rotations_[i]) {
      const MatrixView<float> rotated = batch(rotation->outputs, i + 1);
      rotation->plan.forward(x, rotated);
      scale_and_activate(rotated, &weights_[layer.first_gain], &weights_[layer.first_bias],
                         layer.activation, values(i + 1));
    } else {
      layer.multiply_by(weights_, x, values(i + 1));
    }
  }
}

Totals Trainer::squared_loss(Rows rows, float factor) {
  const MatrixView<const float> outputs = values(signals_.size() - 1);
  const MatrixView<float> pull = gradient(signals_.size() - 1);
  const double share = 1 / static_cast<double>(outputs.cols());
  Totals totals;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const double weight = examples_.targets.weights[rows[i]];
    for (std::size_t t = 0; t < outputs.cols(); ++t) {
      const double miss = outputs(i, t) - examples_.targets.values(rows[i], t);
      totals.error += weight * share * miss * miss;
      pull(i, t) = static_cast<float>(factor * weight * share * miss);
    }
    totals.weight += weight;
  }
  totals.loss = totals.error / 2;
  return totals;
}

Totals Trainer::cross_entropy(Rows rows, float factor) {
  const MatrixView<float> logits = values(signals_.size() - 1);
  const MatrixView<float> pull = gradient(signals_.size() - 1);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const float top = std::ranges::max(logits.row(i));
    for (std::size_t c = 0; c < logits.cols(); ++c) pull(i, c) = logits(i, c) -= top;
  }
  exponentiate({pull.data(), pull.rows() * pull.cols()});

  const auto sure = static_cast<float>(1 - recipe_.label_smoothing);
  const float doubt = (1 - sure) / static_cast<float>(logits.cols());
  Totals totals;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const double weight = examples_.targets.weights[rows[i]];
    const std::uint32_t label = examples_.targets.labels[rows[i]];
    float odds = 0, logit_sum = 0;
    for (std::size_t c = 0; c < logits.cols(); ++c) {
      odds += pull(i, c);
      logit_sum += logits(i, c);
    }
    totals += {weight * (std::log(odds) - sure * logits(i, label) - doubt * logit_sum),
               logits(i, label) < 0 ? weight : 0, weight};
    const float scale = factor * static_cast<float>(weight);
    for (float& x : pull.row(i)) x = x * (scale / odds) - scale * doubt;
    pull(i, label) -= scale * sure;
  }
  return totals;
}

// Also leaves the gradient by the outputs.
Totals Trainer::loss(Rows rows) {
  const auto factor = static_cast<float>((1 - recipe_.orthogonality_weight) /
                                         static_cast<double>(recipe_.batch_size));
  return examples_.targets.labels.empty() ? squared_loss(rows, factor)
                                          : cross_entropy(rows, factor);
}

// Calls write_gradient(first row, first column, block) for each block of the matrix.
template <class Multiply>
void Trainer::update_matrix(const Layer& layer, const Multiply& write_gradient) {
  if (layer.inputs == 0) return;
  const std::size_t width = strip_width(layer);
  const std::size_t across = divide_up(layer.outputs, width);
  const std::size_t height = round_up(divide_up(layer.inputs, divide_up(num_threads(), across)), 6);
  parallel_for(divide_up(layer.inputs, height) * across, [&](std::size_t task) {
    const std::size_t col = task % across * width, cols = std::min(width, layer.outputs - col);
    const std::size_t first = task / across * height, end = std::min(layer.inputs, first + height);
    alignas(64) float storage[kGradientBlock];
    for (std::size_t row = first; row < end; row += kGradientBlock / width) {
      const MatrixView<float> block(storage, std::min(kGradientBlock / width, end - row), cols);
      write_gradient(row, col, block);
      descent_.update(weights_, layer.first + row * layer.outputs + col, block, layer.outputs,
                      recipe_.weight_decay);
    }
  });
}

void Trainer::backward_dense(std::size_t index, const ProductOptions<float>& options) {
  const Layer& layer = architecture_.layers[index];
  const MatrixView<const float> pull = gradient(index + 1);
  if (index > 0 || architecture_.embedding.num_weights() > 0) {
    multiply(pull, transposed(layer.matrix(weights_)), gradient(index), options);
  }
  // The bias's gradient goes under the batch, where the sparse product looks for the background's.
  const MatrixView<float> with_sums =
      signals_[index + 1].gradient.view().slice(0, rows_ + 1).columns(0, layer.outputs);
  sum_rows(pull, &with_sums(rows_, 0));
  descent_.update(weights_, layer.first_bias, with_sums.row(rows_), 0);
  if (index == 0 && sparse_) {
    const std::span<const SparseRow> columns = sparse_->transpose();
    update_matrix(layer, [&](std::size_t row, std::size_t col, MatrixView<float> block) {
      multiply_sparse(columns.subspan(row, block.rows()), with_sums.columns(col, block.cols()),
                      block);
    });
  } else {
    const MatrixView<const float> x = training_input(index);
    update_matrix(layer, [&](std::size_t row, std::size_t col, MatrixView<float> block) {
      multiply(transposed(x.columns(row, block.rows())), pull.columns(col, block.cols()), block);
    });
  }
}

void Trainer::backward_butterfly(std::size_t index, Rotation& rotation) {
  const Layer& layer = architecture_.layers[index];
  const MatrixView<float> pull = gradient(index + 1);
  const std::span own = std::span(small_gradient_).first(layer.end() - layer.first);
  scale_backward(batch(rotation.outputs, index + 1), &weights_[layer.first_gain], pull,
                 &own[layer.num_angles()], &own[layer.first_bias - layer.first]);
  const bool passes_on = index > 0 || architecture_.embedding.num_weights() > 0;
  const std::span angles = std::span(doubles_).first(layer.num_angles());
  rotation.plan.backward(training_input(index), pull,
                         passes_on ? gradient(index) : MatrixView<float>(), angles);
  std::ranges::transform(angles, own.begin(), [](double x) { return static_cast<float>(x); });
  descent_.update(weights_, layer.first, own, 0, recipe_.butterfly_pace);
}

void Trainer::backward(Rows rows) {
  const std::vector<Layer>& layers = architecture_.layers;
  for (std::size_t i = layers.size(); i-- > 0;) {
    const Activation activation = i == 0 ? Activation::identity : layers[i - 1].activation;
    const bool is_rewarded = i + 1 == layers.size() && recipe_.orthogonality_weight > 0;
    auto& rotation = rotations_[i];
    const bool fuses_slope = !rotation && !is_rewarded;
    if (rotation) {
      backward_butterfly(i, *rotation);
    } else if (fuses_slope && activation != Activation::identity) {
      backward_dense(i, {.activation = activation, .slope_at = values(i)});
    } else {
      backward_dense(i, {});
    }
    if (drops(i)) {
      drop_out(gradient(i), static_cast<float>(recipe_.dropout), signals_[i].dropout_seed,
               gradient(i));
    }
    MatrixView<float> reward;
    if (is_rewarded) {
      reward = batch(reward_gradient_, i);
      const double share = static_cast<double>(rows_) / static_cast<double>(recipe_.batch_size);
      measure_.evaluate(values(i), recipe_.measure);
      measure_.gradient(-recipe_.orthogonality_weight * share, reward);
    }
    if (!fuses_slope && i > 0) activation_backward(activation, values(i), reward, gradient(i));
  }

  const Embedding& embedding = architecture_.embedding;
  if (embedding.num_weights() == 0) return;
  const std::span own = std::span(small_gradient_).first(embedding.num_weights());
  embedding.backward(examples_.encoded, rows, gradient(0), lookup_gradient_, own);
  descent_.update(weights_, 0, own.first(embedding.num_gains()), 0);
  descent_.update(weights_, embedding.num_gains(), own.subspan(embedding.num_gains()),
                  recipe_.weight_decay);
}

Totals Trainer::step(Rows rows, double rate) {
  descent_.begin_step(rate, recipe_.momentum);
  forward(rows, true);
  const Totals totals = loss(rows);
  // Weights that are no longer finite must not reach a plan; the caller reports the divergence.
  if (!std::isfinite(totals.loss)) return totals;
  backward(rows);
  load_weights();
  return totals;
}

Totals Trainer::assess(Rows rows) {
  Totals totals;
  for (std::size_t first = 0; first < rows.size(); first += recipe_.batch_size) {
    const Rows some = batch_at(rows, first, recipe_.batch_size);
    forward(some, false);
    totals += loss(some);
  }
  return totals;
}

Matrix<float> Trainer::features(Rows rows) {
  Matrix<float> result(rows.size(), architecture_.num_features());
  for (std::size_t first = 0; first < rows.size(); first += recipe_.batch_size) {
    forward(batch_at(rows, first, recipe_.batch_size), false);
    for (std::size_t r = 0; r < rows_; ++r) {
      std::ranges::copy(values(signals_.size() - 2).row(r), &result(first + r, 0));
    }
  }
  return result;
}

}  // namespace orthonet
