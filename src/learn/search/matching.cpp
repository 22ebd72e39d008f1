#include "learn/search/matching.hpp"

#include <algorithm>
#include <limits>

#include "kernels/pivots.hpp"

namespace orthonet::search {
namespace {

constexpr Wire kAlone = std::numeric_limits<Wire>::max();

std::vector<Wire> partners_of(std::span<const Pair> pairs, std::size_t size) {
  std::vector<Wire> partners(size, kAlone);
  for (const Pair& pair : pairs) {
    partners[pair.first] = pair.second;
    partners[pair.second] = pair.first;
  }
  return partners;
}

void sort_best_first(std::vector<Pair>& pairs) {
  std::ranges::stable_sort(pairs, std::greater{}, &Pair::score);
}

}  // namespace

PairScores PairScores::of(MatrixView<const double> matrix) {
  return {[matrix](std::size_t i) { return matrix.row(i); }, std::vector<double>(matrix.rows(), 1)};
}

double PairScores::operator()(std::size_t i, std::size_t j) const {
  const double entry = row(i)[j];
  return entry * entry * weights[i] * weights[j];
}

// Going from each wire to its best partner, the scores rise until two wires prefer each other, and
// such a pair is in the greedy matching. So no list of all pairs is ever sorted.
std::vector<Pair> greedy_matching(const PairScores& scores) {
  std::vector<double> free = scores.weights;
  std::vector<Pair> pairs;
  std::vector<Pivot> chain;  // Each wire, and its score with the one before.
  for (std::size_t start = 0; start < free.size(); ++start) {
    if (free[start] == 0) continue;
    chain.push_back({start, 0});
    while (!chain.empty()) {
      const Pivot last = chain.back();
      free[last.index] = 0;
      Pivot next = find_pivot(scores.row(last.index), free);
      next.score *= scores.weights[last.index];
      if (next.score > last.score) {
        chain.push_back(next);
        continue;
      }
      chain.pop_back();
      if (chain.empty()) break;
      const auto [low, high] = std::minmax(last.index, chain.back().index);
      pairs.push_back({static_cast<Wire>(low), static_cast<Wire>(high), last.score});
      chain.pop_back();
    }
  }
  sort_best_first(pairs);
  return pairs;
}

void prefer_squares(std::vector<Pair>& pairs, std::span<const Pair> previous,
                    const PairScores& scores) {
  constexpr double kShareToKeep = 0.7;
  const std::size_t size = scores.weights.size();
  const std::vector<Wire> before = partners_of(previous, size);
  std::vector<Wire> now = partners_of(pairs, size);
  const auto score = [&](Wire i, Wire j) { return i == kAlone || j == kAlone ? 0 : scores(i, j); };
  for (const Pair& pair : pairs) {
    const Wire b = before[pair.first];
    const Wire d = before[pair.second];
    if (now[pair.first] != pair.second || b == kAlone || d == kAlone || now[b] == d) continue;
    const Wire x = now[b];
    const Wire y = now[d];
    if (score(b, d) + score(x, y) <= kShareToKeep * (score(b, x) + score(d, y))) continue;
    now[b] = d;
    now[d] = b;
    if (x != kAlone) now[x] = y;
    if (y != kAlone) now[y] = x;
  }
  pairs.clear();
  for (Wire i = 0; i < size; ++i) {
    if (i < now[i] && score(i, now[i]) > 0) pairs.push_back({i, now[i], score(i, now[i])});
  }
  sort_best_first(pairs);
}

}  // namespace orthonet::search
