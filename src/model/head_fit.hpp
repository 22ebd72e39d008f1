#pragma once

#include "model/run.hpp"

namespace orthonet {

/// Gives `model`, whose networks are trained, its head, calibration and basis, and reports them.
void fit_head(const TrainingSet& examples, const Folds& held_out, const TrainOptions& options,
              ModelState& model);

/// The same by projection on rows that no network has learned, in one pass.
void refit_head(const TrainingSet& examples, const TrainOptions& options, ModelState& model);

}  // namespace orthonet
