#include "orthonet/wiring.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <span>
#include <utility>

#include "core/checks.hpp"

namespace orthonet {
namespace {

void validate_size(std::size_t size) {
  if (size == 0 || size > kMaxWires) {
    fail("a wiring has 1 to {} wires, not {}", kMaxWires, size);
  }
}

void validate_ends(std::span<const Wire> wires, std::size_t num_wires, std::string_view what) {
  if (wires.empty()) fail("the wiring has no {}s", what);
  std::vector<bool> taken(num_wires);
  for (std::size_t j = 0; j < wires.size(); ++j) {
    if (wires[j] >= num_wires) {
      fail("{} {} is on wire {}, but the wires are 0 to {}", what, j, wires[j], num_wires - 1);
    }
    if (taken[wires[j]]) fail("{} {} is on wire {}, as an earlier one is", what, j, wires[j]);
    taken[wires[j]] = true;
  }
}

// `last_stage` has, for each wire, the last stage that used it, counted from 1.
void validate_stage(const Wiring& wiring, std::size_t index, std::span<std::size_t> last_stage) {
  const Stage& stage = wiring.stages[index];
  for (std::size_t pair = 0; pair < stage.butterflies.size(); ++pair) {
    const Butterfly& butterfly = stage.butterflies[pair];
    for (const Wire wire : {butterfly.first, butterfly.second}) {
      if (wire >= wiring.num_wires) {
        fail("stage {}, pair {}: there is no wire {}; the wires are 0 to {}", index, pair, wire,
             wiring.num_wires - 1);
      }
      if (std::exchange(last_stage[wire], index + 1) == index + 1) {
        fail("stage {}, pair {}: wire {} is used twice in the stage", index, pair, wire);
      }
    }
    if (!butterfly.trainable() && butterfly.block >= wiring.fixed_blocks.size()) {
      fail("stage {}, pair {}: there is no fixed block {}", index, pair, butterfly.block);
    }
  }
  if (!stage.scales.empty() && stage.scales.size() != wiring.num_wires) {
    fail("stage {} has {} scales for {} wires", index, stage.scales.size(), wiring.num_wires);
  }
  for (std::size_t wire = 0; wire < stage.scales.size(); ++wire) {
    if (!std::isfinite(stage.scales[wire])) {
      fail("stage {}: the scale of wire {} is {}", index, wire, stage.scales[wire]);
    }
  }
}

}  // namespace

Wiring Wiring::straight(std::size_t size, std::string name) {
  validate_size(size);
  std::vector<Wire> wires(size);
  std::iota(wires.begin(), wires.end(), Wire{0});
  return {.name = std::move(name), .num_wires = size, .inputs = wires, .outputs = wires};
}

std::size_t Wiring::num_butterflies() const {
  std::size_t count = 0;
  for (const Stage& stage : stages) count += stage.butterflies.size();
  return count;
}

std::size_t Wiring::num_trainable() const {
  std::size_t count = 0;
  for (const Stage& stage : stages) {
    count += std::ranges::count_if(stage.butterflies, &Butterfly::trainable);
  }
  return count;
}

Wiring Wiring::transposed() const {
  Wiring result{.name = name, .num_wires = num_wires, .inputs = outputs, .outputs = inputs};
  for (const Block& block : fixed_blocks) result.fixed_blocks.push_back(block.transposed());
  // Scales follow their stage's butterflies, so each set moves to the stage that now precedes them.
  for (const Stage& stage : std::views::reverse(stages)) {
    if (!stage.scales.empty()) {
      if (result.stages.empty() || !result.stages.back().scales.empty())
        result.stages.emplace_back();
      result.stages.back().scales = stage.scales;
    }
    if (stage.butterflies.empty()) continue;
    // Exchanging a trainable pair transposes a rotation, so its weight need not change.
    Stage& reversed = result.stages.emplace_back();
    reversed.butterflies.assign(stage.butterflies.rbegin(), stage.butterflies.rend());
    for (Butterfly& butterfly : reversed.butterflies) {
      if (butterfly.trainable()) std::swap(butterfly.first, butterfly.second);
    }
  }
  return result;
}

void Wiring::validate() const {
  validate_size(num_wires);
  if (num_butterflies() > kMaxButterflies) {
    fail("a wiring has at most {} butterflies, not {}", kMaxButterflies, num_butterflies());
  }
  validate_ends(inputs, num_wires, "input");
  validate_ends(outputs, num_wires, "output");
  for (std::size_t i = 0; i < fixed_blocks.size(); ++i) {
    const auto [a, b, c, d] = fixed_blocks[i];
    for (const double entry : {a, b, c, d}) {
      if (!std::isfinite(entry)) fail("fixed block {} holds {}", i, entry);
    }
  }
  std::vector<std::size_t> last_stage(num_wires);
  for (std::size_t index = 0; index < stages.size(); ++index) {
    validate_stage(*this, index, last_stage);
  }
}

}  // namespace orthonet
