#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "core/random.hpp"
#include "learn/descent.hpp"
#include "learn/examples.hpp"
#include "orthonet/fit.hpp"

namespace orthonet {

/// A transform, and its relative error on the rows that it was fitted to.
struct Candidate {
  Transform transform;
  double error;
  FreeGains gains = FreeGains::outputs;

  /// As close as examples that were stored in float32 can tell.
  bool is_exact() const { return error < 1e-6; }
};

/// The steps of one call of `fit`. It searches on a small whitened sketch of the training rows,
/// where each descent is quick and well conditioned, and refines on the rows themselves. After a
/// cancellation every step returns at once with what it has.
class Fitter {
 public:
  Fitter(const RowPairs& training, const FitOptions& options, Random& random);

  /// On the sketch: the best of several descents from identity and random weights.
  Candidate search(const Wiring& wiring, Neuron neuron);
  /// On the sketch: with the best gains for these weights, and with the weights free too.
  Candidate score(const Transform& transform);
  Candidate improve(const Transform& start, FreeGains gains = FreeGains::outputs);

  /// On the training rows. It adds input gains or frees the neurons only if that fits much better,
  /// and drops gains that make no difference.
  Candidate finish(const Candidate& found);
  /// On the training rows read from targets to inputs, from the inverse of `forward`.
  Candidate finish_inverse(const Transform& forward, const RowPairs& reversed);

  void cancel() { stopped_ = StopReason::cancelled; }
  bool cancelled() const { return stopped_ == StopReason::cancelled; }
  StopReason stopped() const { return stopped_; }
  std::size_t iterations() const { return iterations_; }

 private:
  enum class Stage { score, warm_up, search, refine };

  Candidate run(Stage stage, const Transform& start, const RowPairs& examples, FreeGains gains,
                std::vector<double> output_sizes = {});
  Candidate descend_from(const Transform& start, std::size_t attempt);
  Candidate with_fewest_gains(const Candidate& candidate);
  double expected_error(const Candidate& candidate) const;

  const RowPairs& training_;
  const FitOptions& options_;
  Random& random_;
  RowPairs sketch_;
  std::vector<double> target_sizes_;  // The length of each column of the sketch's targets.
  std::size_t iterations_ = 0;
  StopReason stopped_ = StopReason::target_reached;
};

}  // namespace orthonet
