#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "features/calibration.hpp"
#include "model/encoder.hpp"
#include "model/network.hpp"
#include "model/targets.hpp"
#include "optimize/descent.hpp"
#include "orthonet/head.hpp"
#include "orthonet/model.hpp"

namespace orthonet {

/// Everything behind a Model.
struct ModelState {
  Encoder encoder;
  TargetCode target;
  Architecture architecture;
  std::vector<Network> networks;

  Matrix<float> head;  ///< A row for each feature of each network.
  std::vector<float> intercept;
  Calibration calibration;
  FeatureBasis basis;  ///< Its mean and directions are empty unless the rotation is kept.

  /// Deals the validation rows. A warm start keeps it, so that it holds out the same ones.
  std::uint64_t validation_seed = 0;
  std::vector<Epoch> history;
  Report report;
  /// The optimiser's memory for each network, for a warm start. It is not saved.
  std::vector<StochasticDescent> descents;

  std::size_t num_features() const { return networks.size() * architecture.num_features(); }
  std::size_t num_weights() const;
  /// The networks' features side by side, and the head's scores for them.
  void features(MatrixView<const float> encoded, MatrixView<float> result) const;
  void scores(MatrixView<const float> features, MatrixView<double> result) const;
};

/// The rows that one task takes through a model.
inline constexpr std::size_t kInferenceRows = 192;

}  // namespace orthonet
