#pragma once

#include <vector>

#include "model/learner.hpp"
#include "model/state.hpp"

namespace orthonet {

/// For each network, the rows that it holds out.
using Folds = std::vector<std::vector<RowIndex>>;

/// Gives `model`, whose networks are trained, its head, calibration and basis, and reports them.
void fit_head(const Examples& examples, const Folds& held_out, const TrainOptions& options,
              ModelState& model);

/// The same by projection on rows that no network has learned, in one pass.
void refit_head(const Examples& examples, const TrainOptions& options, ModelState& model);

}  // namespace orthonet
