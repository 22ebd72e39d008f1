#pragma once

#include <cstddef>

#include "model/state.hpp"
#include "orthonet/train.hpp"

namespace orthonet {

/// Above this many features, whatever costs their square is done only on request.
inline constexpr std::size_t kManyFeatures = 512;

/// The settings of one run, with every default filled in.
struct Recipe {
  Solver solver = Solver::adam;
  Schedule schedule = Schedule::constant;
  double learning_rate = 0;
  double butterfly_pace = 1;  ///< Angles and gains are of size 1, and so need longer steps.
  double momentum = 0;
  double weight_decay = 0;
  double dropout = 0;
  double label_smoothing = 0;
  double orthogonality_weight = 0;
  MeasureForm measure = MeasureForm::covariance;
  std::size_t epochs = 1;
  std::size_t batch_size = 1;
  double validation_fraction = 0;
};

/// Throws std::invalid_argument, naming the option, unless every one is in range.
void validate(const TrainOptions& options);

Architecture choose_architecture(const Encoder& encoder, const TargetCode& target, std::size_t rows,
                                 const TrainOptions& options);
std::size_t choose_networks(const Encoder& encoder, std::size_t rows, const TrainOptions& options);
Recipe choose_recipe(const ModelState& model, std::size_t rows, const TrainOptions& options);

}  // namespace orthonet
