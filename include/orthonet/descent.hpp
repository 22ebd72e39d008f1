#pragma once

namespace orthonet {

/// How a batch's gradient moves the weights.
enum class Solver {
  adam,
  sgd,  ///< As in Münzel's paper, unless it is given momentum.
};

/// How the learning rate changes over a run. The falling ones first rise for a twentieth of it.
enum class Schedule { constant, linear, cosine };

}  // namespace orthonet
