#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "model/state.hpp"
#include "model/trainer.hpp"

// The experiments of Münzel, "The Influence of the Orthogonality of Feature Functions on Artificial
// Neural Networks", sections 3 to 5. docs/feature-experiments.md has the method and the results.
namespace orthonet::study {

/// The paper's network and descent: plain inputs, ReLU, SGD at a constant rate, and the loss
/// (1 - w) L - w measure with nothing added.
TrainOptions paper_options(std::vector<std::size_t> hidden, double learning_rate, double weight);

/// What is found after an epoch, on the test rows.
struct Observation {
  Report figures;                ///< Each head's accuracy, the measures, and processor seconds.
  std::vector<double> spectrum;  ///< The eigenvalues of the features' covariance, falling.
};

/// Labelled rows, of which the first are for training and the rest for testing.
class Problem {
 public:
  Problem(const Inputs& inputs, const Table& labels, std::size_t training_rows);

  /// Trains one network, and observes it after each of the rising `epochs`; 0 is the start.
  std::vector<Observation> follow(const TrainOptions& options,
                                  std::span<const std::size_t> epochs) const;

 private:
  Observation observe(Trainer& trainer) const;

  ModelState model_;  // Only its encoder and its classes.
  TrainingSet examples_;
  std::vector<RowIndex> training_;
  std::vector<RowIndex> test_;
};

/// A mean, and Student's 95% confidence interval for it.
struct Interval {
  double mean = 0;
  double low = 0;
  double high = 0;
};

/// Of two values or more.
Interval confidence_interval(std::span<const double> values);

}  // namespace orthonet::study
