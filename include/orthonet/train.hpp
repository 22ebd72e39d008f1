#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "orthonet/activation.hpp"
#include "orthonet/descent.hpp"
#include "orthonet/model.hpp"
#include "orthonet/orthogonality.hpp"
#include "orthonet/progress.hpp"
#include "orthonet/table.hpp"

namespace orthonet {

enum class LayerKind {
  dense,
  butterfly,  ///< O(N log N) rotations, then a gain and a bias on each output.
};

enum class HeadKind {
  projection,   ///< Least squares on the features, once they are exactly orthogonal.
  trained,      ///< The last layer as training left it.
  featurewise,  ///< The sum of the projections onto the features as training left them.
};

enum class Scaling {
  per_column,  ///< Each number is scaled on its own, and gets a learned embedding.
  shared,      ///< One scale for all, as suits pixels and other like-scaled numbers.
};

/// Overrules the guesses about columns, by name.
struct ColumnOptions {
  std::vector<std::string> ignore;
  std::vector<std::string> categorical;
  std::vector<std::string> numeric;  ///< Kept although they look like identifiers.
  std::optional<Scaling> scaling;
};

/// Whatever is left empty is chosen from the size and kind of the data; see docs/models.md.
struct TrainOptions {
  // What the model is. A warm start keeps these as they were.
  std::optional<Task> task;
  ColumnOptions columns;
  LayerKind layer = LayerKind::dense;
  /// The widths of the hidden layers; the last is the number of features. Left empty, a butterfly
  /// network ends in one narrow dense layer.
  std::vector<std::size_t> hidden;
  std::optional<Activation> activation;
  /// How many networks stand side by side, each validated on rows of its own.
  std::optional<std::size_t> networks;
  /// These rows are the first of many: keep the columns that are constant so far.
  bool more_rows_follow = false;

  // The loss, (1 - w) L - w measure.
  std::optional<double> orthogonality_weight;
  MeasureForm measure = MeasureForm::correlation;
  std::optional<double> label_smoothing;
  /// One for each row, or none. A row of weight 0 is left out altogether.
  std::vector<double> sample_weights;
  /// A factor on the rows of each label that is named.
  std::vector<std::pair<std::string, double>> class_weights;
  /// Give every class the same weight in all, before `class_weights`.
  bool balance_classes = false;

  // The descent.
  Solver solver = Solver::adam;
  Schedule schedule = Schedule::linear;
  std::optional<double> learning_rate;
  double momentum = 0;  ///< For SGD.
  std::optional<double> weight_decay;
  std::optional<double> dropout;  ///< Between hidden layers.
  std::optional<std::size_t> epochs;
  std::optional<std::size_t> batch_size;
  /// The share of the rows that each network holds out. With 0, the last epoch is kept.
  std::optional<double> validation_fraction;
  /// Stop after this many epochs without a lower validation loss; with 0, take them all.
  std::size_t patience = 0;
  std::uint64_t seed = 0;

  // The head.
  /// The projection, unless a classifier's trained head is clearly better, as it is on features
  /// that only a softmax can use.
  std::optional<HeadKind> head;
  /// As a share of the features' mean variance.
  std::optional<double> ridge;
  /// Whether to store the rotation onto the orthogonal features: by default, up to 512 of them.
  std::optional<bool> keep_rotation;

  /// Called after each epoch, within long ones, and while the head is solved on many rows.
  /// Cancelling keeps the best epoch so far, and solves the head on a sample of the rows.
  ProgressCallback on_progress;

  /// For rows that arrive in pieces: one pass at a constant rate, nothing held out, and the trained
  /// head, since a head solved on one piece would forget the others.
  static TrainOptions incremental();
};

/// The task that `train` assumes. Text is classified, and so are a few distinct whole numbers.
Task infer_task(const Table& targets);

/// Trains a model. A classifier has one column of targets, and its classes are that column's levels
/// in order, used or not, or else its distinct numbers. Rows without a target are left out.
///
/// One seed gives one model, whatever the number of threads. Bad arguments throw
/// std::invalid_argument, and divergence std::runtime_error.
Model train(const Inputs& inputs, const Table& targets, const TrainOptions& options = {});

/// A warm start: trains `model`'s networks further, on the same rows or others, under a new
/// schedule. With `TrainOptions::incremental()` it is scikit-learn's `partial_fit`.
Model train(const Model& model, const Inputs& inputs, const Table& targets,
            const TrainOptions& options = {});

/// `model` with its head solved on these rows instead: one pass, and no training. Of the options it
/// reads the weights, `ridge` and `keep_rotation`.
Model solve_head(const Model& model, const Inputs& inputs, const Table& targets,
                 const TrainOptions& options = {});

/// The names of the enumerations in this header and those it includes, spelled as in the code.
/// `parse_choice` throws std::invalid_argument, listing the names.
template <class Choice>
std::string_view choice_name(Choice choice);
template <class Choice>
Choice parse_choice(std::string_view name);

}  // namespace orthonet
