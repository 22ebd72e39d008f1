#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "orthonet/neuron.hpp"
#include "orthonet/transform.hpp"

// The experiment of Stasiak and Yatsymirskyy, "Fast Orthogonal Neural Networks", section 3.3.
namespace orthonet::paper {

/// One line of Tables 1 to 3. Means and standard deviations are over the starts that succeeded.
struct Line {
  double mean_epochs = 0;
  double epochs_deviation = 0;
  double mean_seconds = 0;
  double seconds_deviation = 0;
  std::size_t weights = 0;
};

struct Experiment {
  int table;
  std::string_view wiring;
  Neuron neuron;
  std::size_t size;
  Line published;
  /// Equation (13): what one butterfly's gradient and backpropagation cost.
  int multiplications;
  int additions;
};

/// The twelve lines, with the paper's results.
std::vector<Experiment> experiments();

struct Outcome {
  Line measured;
  std::size_t failed_starts = 0;
  std::vector<Transform> learned;  ///< From the starts that succeeded.
};

/// Trains on size / 2 random vectors and their DCTs by conjugate gradient until E < 1e-9, from
/// each of `starts` sets of weights that are uniform in [0, 1].
Outcome run(const Experiment& experiment, std::size_t starts, std::uint64_t seed);

}  // namespace orthonet::paper
