#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "model/recipe.hpp"
#include "model/state.hpp"
#include "model/trainer.hpp"

namespace orthonet {

/// For each network, the rows that it holds out.
using Folds = std::vector<std::vector<RowIndex>>;

/// `count` folds that share no row. Each has the share `fraction` of every class, or of every range
/// of the first target.
Folds deal_folds(const Targets& targets, std::size_t count, double fraction, std::uint64_t seed);

/// Takes `model`'s networks through their epochs in step, and keeps the epoch that is best for all
/// together: their pooled validation loss is far steadier than each one's own. Adds to the history
/// and the report, and returns false if it was cancelled.
bool run_epochs(ModelState& model, const TrainingSet& examples, const Recipe& recipe,
                const Folds& folds, const TrainOptions& options);

}  // namespace orthonet
