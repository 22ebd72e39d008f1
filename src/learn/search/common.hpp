#pragma once

#include <cstddef>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "learn/examples.hpp"
#include "orthonet/matrix.hpp"
#include "orthonet/progress.hpp"
#include "orthonet/transform.hpp"

// What the searches for a wiring have in common.
namespace orthonet::search {

/// How large a network may be.
struct Budget {
  static constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();

  std::size_t stages = kUnlimited;
  std::size_t butterflies = kUnlimited;

  /// The limits that are given, or 2 N log2 N butterflies if neither is.
  static Budget of(std::size_t size, std::optional<std::size_t> stages,
                   std::optional<std::size_t> butterflies);
  bool allows(const Wiring& wiring) const;
};

/// Passes progress on, and remembers a cancellation for the phases that follow.
class Monitor {
 public:
  explicit Monitor(const ProgressCallback& callback) : callback_(callback) {}

  /// False once the job has been cancelled.
  bool proceed(const Progress& progress);
  /// For a descent, whose progress is reported under `phase`.
  ProgressCallback callback(std::string_view phase);
  bool cancelled() const { return cancelled_; }

 private:
  const ProgressCallback& callback_;
  bool cancelled_ = false;
};

/// Throws std::invalid_argument unless `keep` is empty or from 1 to `size`.
void require_keep(std::optional<std::size_t> keep, std::size_t size);

/// The iterations of a descent whose every step takes `size` rows through `butterflies`: as many as
/// were asked for, or else as many as take a fraction of a second.
std::size_t affordable_iterations(std::optional<std::size_t> asked, std::size_t size,
                                  std::size_t butterflies);

/// The indices of `values`, from the smallest value to the largest; ties keep their order.
std::vector<std::size_t> ascending_order(std::span<const double> values);

/// The same weights, with other ends and gains.
Transform rewired(const Transform& transform, Wiring wiring, Gains gains);

/// The transform whose output i is output `order[i]` of this one, under a new name.
Transform with_outputs(const Transform& transform, std::span<const std::size_t> order,
                       std::string name);

/// The transform with its gains multiplied by these. Gains that are all 1 are dropped.
Transform with_more_gains(const Transform& transform, Gains gains);

/// Multiply-adds for one row: two for each butterfly, and one for each output's scale.
std::size_t count_operations(std::size_t butterflies, std::size_t outputs);
std::size_t count_operations(const Transform& transform);

std::vector<double> diagonal_of(const Matrix<double>& matrix);

/// |value - reference| / |reference|.
double relative_error(const Matrix<double>& value, const Matrix<double>& reference);
/// A copy with no entry above 1 in size, so that fourth powers stay in range, and its divisor.
std::pair<Matrix<double>, double> scaled_to_unit(MatrixView<const double> matrix);

/// Calls `body(i, j)` for every i < j < size, in tiles, so that entries (i, j) and (j, i) of a
/// matrix are both near at hand.
template <class Body>
void for_pairs(std::size_t size, const Body& body) {
  constexpr std::size_t kTile = 8;
  for (std::size_t first = 0; first < size; first += kTile) {
    for (std::size_t j = first + 1; j < size; ++j) {
      for (std::size_t i = first; i < j && i < first + kTile; ++i) body(i, j);
    }
  }
}

}  // namespace orthonet::search
