// The first stage of a butterfly sends one wire of each pair to one half of the outputs, and the
// other wire to the other half. Let S be +1 on the first half and -1 on the second. For the matrix
// M, M' S M is then zero but for a reflection on each pair, which gives the pairs and their angles;
// and the pairs give S. Every entry of M has a say in each step, so neither tiny entries nor noise
// mislead it, and pairs that tie, as in a Hadamard matrix, are chosen to agree on one S. What is
// left is two butterflies of half the size.

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "kernels/product.hpp"
#include "learn/search/factor_methods.hpp"
#include "learn/search/matching.hpp"
#include "learn/search/separation.hpp"
#include "transform/network_builder.hpp"

namespace orthonet::search {
namespace {

// One stage taken off a block, which has a row for each wire and a column for each output.
struct Split {
  std::vector<Rotation> rotations;  // By first wire. The first wires go to the first half.
  std::vector<double> sides;        // S.
  Matrix<double> rotated;
  double leak = 1;  // The share of the energy that is on the wrong half.
};

// S as far as one pair shows it: near 0 where both rows are too small to tell.
std::vector<double> sides_from_seed(const Matrix<double>& block, Pair seed, double noise) {
  const double angle = Separation::of(block.row(seed.first), block.row(seed.second)).angle();
  std::vector<double> sides(block.cols());
  for (std::size_t c = 0; c < sides.size(); ++c) {
    const double a = block(seed.first, c);
    const double b = block(seed.second, c);
    const double first = std::pow(std::cos(angle) * a + std::sin(angle) * b, 2);
    const double total = a * a + b * b;
    sides[c] = (2 * first - total) / (total + 4 * noise * noise + 1e-30);
  }
  return sides;
}

Matrix<double> signed_gram(const Matrix<double>& block, std::span<const double> sides) {
  Matrix<double> flipped = block;
  for (std::size_t r = 0; r < block.rows(); ++r) {
    std::ranges::transform(block.row(r), sides, flipped.row(r).begin(), std::multiplies{});
  }
  Matrix<double> gram(block.rows(), block.rows());
  multiply(flipped, transposed(block), gram, {.upper_only = true});
  mirror_upper(gram.view());
  return gram;
}

// A pair whose angle is lost in the noise may be matched wrongly at no cost, provided that its two
// wires are bound for different halves.
std::vector<Pair> pair_all(const Matrix<double>& gram) {
  Matrix<double> strength(gram.rows(), gram.rows());
  std::vector<double> diagonal(gram.rows());
  for (std::size_t i = 0; i < gram.rows(); ++i) diagonal[i] = gram(i, i);
  for (std::size_t i = 0; i < gram.rows(); ++i) {
    for (std::size_t j = 0; j < gram.rows(); ++j) {
      strength(i, j) = diagonal[i] * diagonal[j] > 0.5 ? 1e-100 : std::abs(gram(i, j)) + 1e-50;
    }
  }
  std::vector<Pair> pairs = greedy_matching(PairScores::of(strength));
  std::ranges::sort(pairs, {}, &Pair::first);
  return pairs;
}

// From S to the pairs, and back to a better S.
Split alternate(const Matrix<double>& block, std::span<const double> sides) {
  const std::size_t size = block.rows();
  const Matrix<double> gram = signed_gram(block, sides);
  Split split{.sides = std::vector<double>(size), .rotated = block};
  std::vector<double> votes(size);
  for (const auto [i, j, score] : pair_all(gram)) {
    const double gap = gram(i, i) - gram(j, j);
    split.rotations.push_back({i, j, std::atan2(2 * gram(i, j), gap) / 2});
    rotate(split.rotated, split.rotations.back());
    const double trust = std::pow(gap * gap + 4 * gram(i, j) * gram(i, j), 2);
    for (std::size_t c = 0; c < size; ++c) {
      votes[c] += trust * (std::pow(split.rotated(i, c), 2) - std::pow(split.rotated(j, c), 2));
    }
  }
  const std::vector<std::size_t> order = ascending_order(votes);
  for (std::size_t rank = 0; rank < size; ++rank)
    split.sides[order[rank]] = rank < size / 2 ? -1 : 1;

  double lost = 0;
  for (const Rotation& pair : split.rotations) {
    for (std::size_t c = 0; c < size; ++c) {
      lost += std::pow(split.rotated(split.sides[c] > 0 ? pair.second : pair.first, c), 2);
    }
  }
  split.leak = lost / static_cast<double>(size);
  return split;
}

class Peeler {
 public:
  explicit Peeler(const FactorTask& task)
      : task_(task),
        size_(task.target.core.rows()),
        noise_(task.target.defect / std::sqrt(2.0 * static_cast<double>(size_))),
        stages_(std::bit_width(size_) - 1),
        first_pairs_(stages_.size()),
        labels_(size_),
        output_wires_(size_),
        signs_(size_) {}

  std::optional<Transform> run() {
    std::vector<Wire> all(size_);
    std::iota(all.begin(), all.end(), Wire{0});
    if (!peel(task_.target.core.transposed(), all, all, 0, 0)) return std::nullopt;

    // Bit s of a wire's label is the half that it took at stage s, so pairs differ in that bit.
    std::vector<Rotation> rotations;
    for (auto& stage : stages_) {
      std::ranges::sort(stage, {}, [&](const Rotation& r) { return labels_[r.first]; });
      for (const Rotation& r : stage)
        rotations.push_back({labels_[r.first], labels_[r.second], r.angle});
    }
    // A whole butterfly fuses best, so it is thinned only where that saves much, as for Haar's.
    const Transform thinned = assemble(rotations, 5 * noise_ + 1e-12);
    return 2 * thinned.wiring().num_butterflies() < rotations.size() ? thinned
                                                                     : assemble(rotations, -1);
  }

 private:
  // Rotations within `tolerance` of a quarter turn only exchange their wires and signs.
  Transform assemble(std::span<const Rotation> rotations, double tolerance) const {
    RotationNetwork network(size_);
    Signals wires;
    for (Wire wire = 0; wire < size_; ++wire) wires.push_back({wire});
    for (const auto& [first, second, angle] : rotations) {
      Signal& a = wires[first];
      Signal& b = wires[second];
      int turns = 0;
      if (std::abs(std::remquo(angle, std::numbers::pi / 2, &turns)) > tolerance) {
        network.add({a.wire, b.wire, angle * a.factor * b.factor});
        continue;
      }
      for (turns &= 3; turns > 0; --turns) a = std::exchange(b, -a);
    }
    Wiring wiring = network.wiring();
    wiring.name = "butterfly";
    wiring.inputs = labels_;
    std::vector<double> signs = signs_;
    for (std::size_t j = 0; j < size_; ++j) {
      wiring.outputs[j] = wires[output_wires_[j]].wire;
      signs[j] *= wires[output_wires_[j]].factor;
    }
    return {std::move(wiring), Neuron::rotation, network.angles(), {.outputs = std::move(signs)}};
  }

  // The clearest of the pairs that the first block of this stage had, so that ties fall alike in
  // all blocks, and then the clearest partners of a few random wires.
  std::vector<Pair> seeds(const Matrix<double>& block, std::size_t stage) {
    const auto scored = [&](Wire i, Wire j) {
      return Pair{i, j, Separation::of(block.row(i), block.row(j)).clarity()};
    };
    std::vector<Pair> seeds;
    std::vector<std::size_t> wires = task_.random.permutation(block.rows());
    wires.resize(std::min<std::size_t>(wires.size(), 8));
    for (const std::size_t i : wires) {
      Pair& best = seeds.emplace_back(Pair{.score = -1});
      for (Wire j = 0; j < block.rows(); ++j) {
        if (j != i)
          best = std::ranges::max(best, scored(static_cast<Wire>(i), j), {}, &Pair::score);
      }
    }
    std::ranges::stable_sort(seeds, std::greater{}, &Pair::score);
    if (!first_pairs_[stage].empty()) {
      Pair& best = *seeds.insert(seeds.begin(), Pair{.score = -1});
      for (const Rotation& r : first_pairs_[stage]) {
        best = std::ranges::max(best, scored(r.first, r.second), {}, &Pair::score);
      }
    }
    return seeds;
  }

  Split split_from(const Matrix<double>& block, Pair seed) const {
    constexpr int kMostRounds = 12;
    Split split = alternate(block, sides_from_seed(block, seed, noise_));
    for (int round = 1; round < kMostRounds && split.leak > kRounding; ++round) {
      Split next = alternate(block, split.sides);
      const bool is_settled = next.sides == split.sides || next.leak > 0.98 * split.leak;
      if (next.leak < split.leak) split = std::move(next);
      if (is_settled) break;
    }
    return split;
  }

  Split best_split(const Matrix<double>& block, std::size_t stage) {
    constexpr std::size_t kMostSeeds = 4;
    const double leak_of_noise = noise_ * noise_ * static_cast<double>(block.rows()) / 2;
    std::vector<Pair> starts = seeds(block, stage);
    starts.resize(std::min(starts.size(), kMostSeeds));
    Split best = split_from(block, starts[0]);
    for (const Pair& seed : std::span(starts).subspan(1)) {
      // Small blocks have few entries, and so their noise varies more.
      const double slack = 1.1 + 8 / static_cast<double>(block.rows());
      if (best.leak <= slack * leak_of_noise + kRounding || seed.score < 1) break;
      Split next = split_from(block, seed);
      if (next.leak < 0.9 * best.leak) best = std::move(next);
    }
    return best;
  }

  // The block's rows are `inputs` and its columns `outputs`. False if it is no butterfly.
  bool peel(const Matrix<double>& block, std::span<const Wire> inputs,
            std::span<const Wire> outputs, std::size_t stage, Wire label) {
    const std::size_t size = block.rows();
    if (size == 1) {
      labels_[inputs[0]] = output_wires_[outputs[0]] = label;
      signs_[outputs[0]] = block(0, 0) < 0 ? -1 : 1;
      ++outputs_done_;
      return true;
    }
    if (size >= 64 && !task_.monitor.proceed({"peeling", outputs_done_, size_})) return false;
    const Split split = best_split(block, stage);
    if (split.leak > kHopelessLeak) return false;
    if (first_pairs_[stage].empty()) first_pairs_[stage] = split.rotations;
    for (const Rotation& r : split.rotations) {
      stages_[stage].push_back({inputs[r.first], inputs[r.second], r.angle});
    }

    for (const Wire half : {0U, 1U}) {
      std::vector<std::size_t> columns;
      std::vector<Wire> half_outputs;
      for (std::size_t c = 0; c < size; ++c) {
        if ((split.sides[c] < 0) != (half == 1)) continue;
        columns.push_back(c);
        half_outputs.push_back(outputs[c]);
      }
      Matrix<double> part(size / 2, size / 2);
      std::vector<Wire> half_inputs;
      for (std::size_t r = 0; r < size / 2; ++r) {
        const Wire row = half == 0 ? split.rotations[r].first : split.rotations[r].second;
        half_inputs.push_back(inputs[row]);
        for (std::size_t c = 0; c < size / 2; ++c) part(r, c) = split.rotated(row, columns[c]);
      }
      if (!peel(part, half_inputs, half_outputs, stage + 1, label | half << stage)) return false;
    }
    return true;
  }

  static constexpr double kRounding = 1e-26;
  static constexpr double kHopelessLeak = 0.2;

  const FactorTask& task_;
  std::size_t size_;
  double noise_;                                    // In each entry.
  std::vector<std::vector<Rotation>> stages_;       // On wires numbered as the inputs.
  std::vector<std::vector<Rotation>> first_pairs_;  // On the rows of each stage's first block.
  std::vector<Wire> labels_;
  std::vector<Wire> output_wires_;
  std::vector<double> signs_;
  std::size_t outputs_done_ = 0;
};

}  // namespace

std::vector<Transform> peel_butterfly(const FactorTask& task) {
  const Matrix<double>& matrix = task.target.core;
  if (matrix.rows() != matrix.cols() || !std::has_single_bit(matrix.rows())) return {};
  const std::optional<Transform> found = Peeler(task).run();
  if (!found || !task.budget.allows(found->wiring())) return {};
  return {*found};
}

}  // namespace orthonet::search
