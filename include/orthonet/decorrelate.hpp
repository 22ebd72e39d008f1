#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "orthonet/matrix.hpp"
#include "orthonet/moments.hpp"
#include "orthonet/progress.hpp"
#include "orthonet/transform.hpp"

namespace orthonet {

/// The moments of a stream of rows, of which about a quarter are set aside to judge candidates on.
/// Neighbouring rows of a signal or a picture are alike, so those rows lie in long runs: one
/// quarter, chosen by the seed, of the rows from each power of two to the next.
class SplitMoments {
 public:
  explicit SplitMoments(std::size_t size, std::uint64_t seed = 0);

  /// Adds finite rows; otherwise throws std::invalid_argument and changes nothing.
  void update(MatrixView<const float> rows);
  void update(MatrixView<const double> rows);

  const Moments& training() const { return training_; }
  const Moments& held_out() const { return held_out_; }

 private:
  template <class T>
  void add_rows(MatrixView<const T> rows);
  bool holds_out(std::size_t row) const;

  Moments training_;
  Moments held_out_;
  std::size_t held_quarter_;
  std::size_t rows_seen_ = 0;
};

struct DecorrelateOptions {
  /// The most stages; left empty, 2 ceil(log2 N).
  std::optional<std::size_t> stages;
  /// Keep only this many outputs, and only the butterflies that they need.
  std::optional<std::size_t> keep;
  /// {height, width} if each row is a picture. Left empty, a square one is considered as well.
  std::vector<std::size_t> shape;
  /// This share of the mean variance is added to every variance in the coding gain, so that
  /// directions with next to no energy do not dominate it.
  double noise_floor = 1e-3;
  /// The lead over the DCT, in dB, that a learned network needs. Data drift, and a small lead on
  /// one stretch of a signal is lost on the next. Left empty, it is 4% of the DCT's gain, up to
  /// 0.5.
  std::optional<double> dct_margin;
  /// The most iterations of each descent on the angles; left empty, fewer the larger N is.
  std::optional<std::size_t> max_iterations;
  /// Chooses the rows that are set aside, where rows are given.
  std::uint64_t seed = 0;
  ProgressCallback on_progress;
};

/// A fast PCA: finds the wiring and the angles of an orthogonal transform with a high coding gain,
/// 10 log10 of the arithmetic over the geometric mean of its outputs' variances. The outputs come
/// by falling variance. The transform does not subtract the mean.
///
/// Networks are grown from nothing and from the catalogue. The one that does best on the rows set
/// aside is then tuned on all rows; the DCT is returned unless it is clearly beaten.
///
/// The report holds "wiring", "rows", "stages", "butterflies", "cancelled" and "verdict"; then
/// "coding_gain_db", "measure", "energy_kept" (by the first "energy_outputs" outputs) and
/// "operations", each also with the prefixes "dct_" and, up to N = 2048, "pca_"; "dct", which is
/// that of a signal or of a picture, whichever is better; and, if enough rows were set aside,
/// "held_out_rows", "held_out_coding_gain_db" and
/// "held_out_dct_coding_gain_db". Bad arguments throw std::invalid_argument.
Transform decorrelate(MatrixView<const float> rows, const DecorrelateOptions& options = {});
Transform decorrelate(MatrixView<const double> rows, const DecorrelateOptions& options = {});
Transform decorrelate(const SplitMoments& moments, const DecorrelateOptions& options = {});
/// With no rows set aside, each candidate is charged the gain that its angles would find in noise.
Transform decorrelate(const Moments& moments, const DecorrelateOptions& options = {});

}  // namespace orthonet
