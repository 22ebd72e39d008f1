#include "cuda/partition.hpp"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

namespace orthonet::cuda {
namespace {

using Level = std::vector<Index>;

// Each group runs as early as the groups before it on its wires allow.
std::vector<Level> levels_of(const GroupSchedule& schedule, std::size_t num_wires) {
  std::vector<Level> levels;
  std::vector<std::size_t> depths(num_wires);
  for (Index id = 0; id < schedule.groups.size(); ++id) {
    const std::span<const Slot> wires = schedule.slots_of(schedule.groups[id]);
    std::size_t depth = 0;
    for (const Wire wire : wires) depth = std::max(depth, depths[wire]);
    for (const Wire wire : wires) depths[wire] = depth + 1;
    if (depth == levels.size()) levels.emplace_back();
    levels[depth].push_back(id);
  }
  return levels;
}

// The sets of wires that groups have joined, each named by its lowest wire, and their bytes.
class Components {
 public:
  Components(std::size_t num_wires, const Budget& budget)
      : parents_(num_wires), bytes_(num_wires, budget.bytes_per_wire), largest_(bytes_[0]) {
    std::iota(parents_.begin(), parents_.end(), Wire{0});
  }

  Wire find(Wire wire) {
    while (parents_[wire] != wire) wire = parents_[wire] = parents_[parents_[wire]];
    return wire;
  }

  void join(std::span<const Wire> wires, std::size_t extra_bytes) {
    for (const Wire wire : wires) {
      const auto [low, high] = std::minmax({find(wires[0]), find(wire)});
      if (low == high) continue;
      parents_[high] = low;
      bytes_[low] += bytes_[high];
    }
    largest_ = std::max(largest_, bytes_[find(wires[0])] += extra_bytes);
  }

  std::size_t num_wires() const { return parents_.size(); }
  std::size_t bytes(Wire root) const { return bytes_[root]; }
  std::size_t largest() const { return largest_; }

 private:
  std::vector<Wire> parents_;
  std::vector<std::size_t> bytes_;
  std::size_t largest_;
};

// Components share a piece with their neighbours, so that a block's columns come in long runs.
std::vector<Piece> pack(const GroupSchedule& schedule, std::span<const Level> levels,
                        Components& components, std::size_t capacity) {
  std::vector<Piece> pieces;
  std::vector<std::size_t> piece_of(components.num_wires());
  std::size_t room = 0;
  for (Wire wire = 0; wire < piece_of.size(); ++wire) {
    const Wire root = components.find(wire);
    if (root == wire) {
      if (components.bytes(root) > room) {
        pieces.emplace_back().rounds.resize(levels.size());
        room = capacity;
      }
      room -= components.bytes(root);
    }
    piece_of[wire] = root == wire ? pieces.size() - 1 : piece_of[root];
    pieces[piece_of[wire]].wires.push_back(wire);
  }
  for (std::size_t depth = 0; depth < levels.size(); ++depth) {
    for (const Index id : levels[depth]) {
      pieces[piece_of[schedule.slots_of(schedule.groups[id])[0]]].rounds[depth].push_back(id);
    }
  }
  for (Piece& piece : pieces) std::erase(piece.rounds, Level{});
  return pieces;
}

}  // namespace

std::vector<std::vector<Piece>> partition(const GroupSchedule& schedule, std::size_t num_wires,
                                          const Budget& budget) {
  // A part's places are rounded up to fill the banks, and its sums to fill a quad.
  const std::size_t limit = budget.max_bytes - kQuadBanks * budget.bytes_per_wire;
  const std::vector<Level> levels = levels_of(schedule, num_wires);
  std::vector<std::vector<Piece>> passes;
  std::span<const Level> rest = levels;
  do {
    Components components(num_wires, budget);
    std::size_t depth = 0;
    for (; depth < std::min(rest.size(), budget.max_rounds); ++depth) {
      Components deeper = components;
      for (const Index id : rest[depth]) {
        const kernels::Group& group = schedule.groups[id];
        deeper.join(schedule.slots_of(group), budget.sums_of(group) * sizeof(float));
      }
      if (depth > 0 && deeper.largest() > limit) break;
      components = std::move(deeper);
    }
    const std::size_t capacity =
        std::max(components.largest(), std::min(budget.preferred_bytes, limit));
    passes.push_back(pack(schedule, rest.first(depth), components, capacity));
    rest = rest.subspan(depth);
  } while (!rest.empty());
  return passes;
}

}  // namespace orthonet::cuda
