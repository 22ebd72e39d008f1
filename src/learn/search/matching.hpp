#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "orthonet/matrix.hpp"
#include "orthonet/wiring.hpp"

namespace orthonet::search {

struct Pair {
  Wire first = 0;
  Wire second = 0;
  double score = 0;
};

/// Pairing i with j scores row(i)[j]^2 weights[i] weights[j]. A weight of 0 leaves a wire out.
struct PairScores {
  std::function<std::span<const double>(std::size_t)> row;
  std::vector<double> weights;

  /// The squares of a symmetric matrix, which must outlive the result.
  static PairScores of(MatrixView<const double> matrix);
  double operator()(std::size_t i, std::size_t j) const;
};

/// The disjoint pairs that come of taking the best one that is left, over and over: best first,
/// the lower wire first in each, and none with a score of 0. It reads O(N) rows.
std::vector<Pair> greedy_matching(const PairScores& scores);

/// Swaps partners where that closes a square with the `previous` stage and loses little score:
/// after a-b and c-d, the plan runs a-c and b-d without leaving the registers.
void prefer_squares(std::vector<Pair>& pairs, std::span<const Pair> previous,
                    const PairScores& scores);

}  // namespace orthonet::search
