#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "orthonet/matrix.hpp"
#include "orthonet/neuron.hpp"
#include "orthonet/optimize.hpp"
#include "orthonet/progress.hpp"
#include "orthonet/transform.hpp"
#include "orthonet/wiring.hpp"

namespace orthonet {

struct FitOptions {
  /// Left empty, the catalogue is tried and then, if the training rows determine the matrix, the
  /// search of `factorize`.
  std::optional<Wiring> wiring;
  /// Left empty, rotations are tried first, and freer neurons only if they fit much better.
  std::optional<Neuron> neuron;
  Optimizer optimizer = Optimizer::lbfgs;
  /// Learn the map from the targets back to the inputs, on the wiring's transpose.
  bool inverse = false;
  /// The share of the rows that is kept out of training, to measure the error on.
  double held_out = 0.2;
  /// The most iterations of one descent.
  std::size_t max_iterations = 1000;
  /// A relative error above this on the held-out rows is reported as a poor fit.
  double poor_error = 0.05;
  /// Chooses the held-out rows and any random starts.
  std::uint64_t seed = 0;
  ProgressCallback on_progress;
};

/// Learns a transform that takes each row of `inputs` to that row of `targets`, starting from
/// identity or random weights. There may be fewer rows than columns, and each output may have a
/// scale of its own, which becomes its gain.
///
/// The result's report holds "wiring", "neuron", "training_rows", "held_out_rows",
/// "training_error" and "held_out_error" (|output - target| / |target| over all such rows),
/// "iterations", "stopped", "poor_fit" and "verdict", a sentence for people.
Transform fit(MatrixView<const double> inputs, MatrixView<const double> targets,
              const FitOptions& options = {});

}  // namespace orthonet
