// New transforms from old ones: the transpose, the inverse, composition and pruning.
#include "transform/algebra.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>
#include <utility>

#include "core/checks.hpp"
#include "transform/circuit.hpp"
#include "transform/neuron_math.hpp"

namespace orthonet {
namespace {

constexpr double kOrthogonalityTolerance = 1e-12;

// Follows the length of each wire's row of the matrix so far. The rows stay orthogonal to each
// other as long as each block, scaled by the lengths that enter it, has orthogonal rows.
bool has_orthonormal_rows(const Circuit& circuit, std::span<const Block> blocks) {
  std::vector<double> lengths(circuit.num_wires, 1.0);
  for (std::size_t i = 0; i < circuit.links.size(); ++i) {
    const Circuit::Link& link = circuit.links[i];
    const auto [a, b, c, d] = circuit.block(link, blocks);
    const double first = lengths[link.first] * circuit.scales_of(i)[0];
    const double second = lengths[link.second] * circuit.scales_of(i)[1];
    const double top = a * a * first * first + b * b * second * second;
    const double bottom = c * c * first * first + d * d * second * second;
    lengths[link.first] = std::sqrt(top);
    lengths[link.second] = std::sqrt(bottom);
    const double overlap = a * c * first * first + b * d * second * second;
    if (!(std::abs(overlap) <= kOrthogonalityTolerance * std::sqrt(top * bottom))) return false;
  }
  for (std::size_t j = 0; j < circuit.outputs.size(); ++j) {
    const double length = lengths[circuit.outputs[j]] * std::abs(circuit.output_scales[j]);
    if (!(std::abs(length - 1) <= kOrthogonalityTolerance)) return false;
  }
  return true;
}

bool is_orthogonal_with(const Transform& transform, const Gains& gains) {
  const Wiring& wiring = transform.wiring();
  return std::max(wiring.inputs.size(), wiring.outputs.size()) == wiring.num_wires &&
         has_orthonormal_rows(Circuit(wiring, gains),
                              blocks_of(transform.neuron(), transform.weights()));
}

// `kind` names the factors in the message.
std::vector<double> reciprocals(std::vector<double> factors, std::string_view kind) {
  for (std::size_t i = 0; i < factors.size(); ++i) {
    if (!std::isfinite(1 / factors[i])) {
      fail<std::domain_error>("the transform has no inverse: {} {} is {}", kind, i, factors[i]);
    }
    factors[i] = 1 / factors[i];
  }
  return factors;
}

// The transpose of the inverse.
Block inverse_transpose(const Block& block, std::size_t stage, std::size_t pair) {
  const auto [a, b, c, d] = block;
  const double determinant = a * d - b * c;
  if (is_singular(block)) {
    fail<std::domain_error>(
        "the transform has no inverse: the block [[{}, {}], [{}, {}]] of stage {}, pair {} is "
        "singular",
        a, b, c, d, stage, pair);
  }
  return {d / determinant, -c / determinant, -b / determinant, a / determinant};
}

// The narrowest neuron that has the blocks of both transforms.
Neuron common_neuron(const Transform& first, const Transform& second) {
  if (first.weights().empty()) return second.neuron();
  if (second.weights().empty() || first.neuron() == second.neuron()) return first.neuron();
  return std::max({first.neuron(), second.neuron(), Neuron::scaled});
}

std::vector<double> weights_as(Neuron neuron, const Transform& transform) {
  const std::span<const double> weights = transform.weights();
  if (neuron == transform.neuron()) return {weights.begin(), weights.end()};
  return weights_of(neuron, blocks_of(transform.neuron(), weights));
}

// Appends `next`'s stages to `wiring`, in which its wire w is `places[w]`.
void append_stages(Wiring& wiring, const Wiring& next, std::span<const Wire> places) {
  const auto first_block = static_cast<std::uint32_t>(wiring.fixed_blocks.size());
  wiring.fixed_blocks.insert(wiring.fixed_blocks.end(), next.fixed_blocks.begin(),
                             next.fixed_blocks.end());
  for (const Stage& stage : next.stages) {
    Stage& moved = wiring.stages.emplace_back();
    for (const Butterfly& old : stage.butterflies) {
      moved.butterflies.push_back({places[old.first], places[old.second],
                                   old.trainable() ? old.block : first_block + old.block});
    }
    if (!stage.scales.empty()) moved.scales.assign(wiring.num_wires, 1.0);
    for (std::size_t w = 0; w < stage.scales.size(); ++w) moved.scales[places[w]] = stage.scales[w];
  }
}

double gain_at(const std::vector<double>& gains, std::size_t index) {
  return gains.empty() ? 1 : gains[index];
}

}  // namespace

bool Transform::is_orthogonal() const {
  return is_orthogonal_with(*this, gains());
}

Transform Transform::transposed() const {
  const std::size_t count = weights_per_butterfly(neuron());
  std::vector<double> reversed;
  reversed.reserve(weights().size());
  for (std::size_t end = weights().size(); end > 0; end -= count) {
    const std::span<const double> own = weights().subspan(end - count, count);
    reversed.insert(reversed.end(), own.begin(), own.end());
    // On the exchanged pair, the transpose of [[a, b], [c, d]] is [[d, b], [c, a]].
    if (neuron() == Neuron::general) std::swap(reversed.back(), reversed[reversed.size() - count]);
  }
  return {wiring().transposed(), neuron(), std::move(reversed), {gains().outputs, gains().inputs}};
}

// Replaces each block by the transpose of its inverse, and transposes the whole network.
Transform make_inverse(const Transform& transform) {
  if (transform.is_orthogonal()) return transform.transposed();
  Wiring wiring = transform.wiring();
  const bool square = std::min(wiring.inputs.size(), wiring.outputs.size()) == wiring.num_wires;
  if (!square && !is_orthogonal_with(transform, {})) {
    fail<std::domain_error>(
        "the transform has no inverse: it has {} inputs and {} outputs on {} wires, and is not "
        "orthogonal",
        wiring.inputs.size(), wiring.outputs.size(), wiring.num_wires);
  }

  std::vector<Block> blocks = blocks_of(transform.neuron(), transform.weights());
  auto block = blocks.begin();
  for (std::size_t index = 0; index < wiring.stages.size(); ++index) {
    Stage& stage = wiring.stages[index];
    for (std::size_t pair = 0; pair < stage.butterflies.size(); ++pair) {
      const Butterfly& butterfly = stage.butterflies[pair];
      if (butterfly.trainable()) {
        *block = inverse_transpose(*block, index, pair);
        ++block;
      } else {
        wiring.fixed_blocks[butterfly.block] =
            inverse_transpose(transform.wiring().fixed_blocks[butterfly.block], index, pair);
      }
    }
    stage.scales = reciprocals(stage.scales, fmt::format("in stage {}, the scale of wire", index));
  }
  const Neuron neuron = transform.neuron() == Neuron::tangent ? Neuron::scaled : transform.neuron();
  Gains gains{reciprocals(transform.gains().inputs, "the gain of input"),
              reciprocals(transform.gains().outputs, "the gain of output")};
  return Transform(std::move(wiring), neuron, weights_of(neuron, blocks), std::move(gains))
      .transposed();
}

Transform Transform::then(const Transform& next) const {
  if (next.num_inputs() != num_outputs()) {
    fail("cannot compose: the first transform has {} outputs and the second takes {} inputs",
         num_outputs(), next.num_inputs());
  }
  Wiring joined = wiring();
  joined.name += " then " + next.wiring().name;
  joined.num_wires = std::max(joined.num_wires, next.wiring().num_wires);
  for (Stage& stage : joined.stages) {
    if (!stage.scales.empty()) stage.scales.resize(joined.num_wires, 1.0);
  }

  // The second network's inputs continue the first's outputs. Its other wires take over wires that
  // are no longer needed, which the junction clears.
  constexpr Wire kUnplaced = std::numeric_limits<Wire>::max();
  std::vector<Wire> places(next.wiring().num_wires, kUnplaced);
  std::vector<double> junction(joined.num_wires, 1.0);
  std::vector<bool> taken(joined.num_wires);
  for (std::size_t j = 0; j < num_outputs(); ++j) {
    const Wire wire = places[next.wiring().inputs[j]] = joined.outputs[j];
    junction[wire] = gain_at(gains().outputs, j) * gain_at(next.gains().inputs, j);
    taken[wire] = true;
  }
  Wire spare = 0;
  for (Wire& place : places) {
    if (place != kUnplaced) continue;
    while (taken[spare]) ++spare;
    junction[place = spare++] = 0;
  }
  if (std::ranges::any_of(junction, [](double factor) { return factor != 1; })) {
    joined.stages.push_back({.scales = std::move(junction)});
  }
  append_stages(joined, next.wiring(), places);
  joined.outputs.clear();
  for (const Wire wire : next.wiring().outputs) joined.outputs.push_back(places[wire]);

  const Neuron common = common_neuron(*this, next);
  std::vector<double> all = weights_as(common, *this);
  const std::vector<double> more = weights_as(common, next);
  all.insert(all.end(), more.begin(), more.end());
  return {std::move(joined), common, std::move(all), {gains().inputs, next.gains().outputs}};
}

Transform Transform::truncated(std::size_t count) const {
  if (count == 0 || count > num_outputs()) {
    fail("cannot keep {} outputs of a transform that has {}", count, num_outputs());
  }
  Wiring pruned = wiring();
  pruned.outputs.resize(count);
  Gains kept_gains = gains();
  if (!kept_gains.outputs.empty()) kept_gains.outputs.resize(count);

  std::vector<bool> needed(pruned.num_wires);
  for (const Wire wire : pruned.outputs) needed[wire] = true;
  const auto own = static_cast<std::ptrdiff_t>(weights_per_butterfly(neuron()));
  auto weight = weights().rbegin();
  std::vector<double> kept_weights;  // Last to first, like `kept`.
  for (Stage& stage : std::views::reverse(pruned.stages)) {
    std::vector<Butterfly> kept;
    for (const Butterfly& pair : std::views::reverse(stage.butterflies)) {
      if (needed[pair.first] || needed[pair.second]) {
        needed[pair.first] = needed[pair.second] = true;
        kept.push_back(pair);
        if (pair.trainable()) kept_weights.insert(kept_weights.end(), weight, weight + own);
      }
      if (pair.trainable()) weight += own;
    }
    stage.butterflies.assign(kept.rbegin(), kept.rend());
  }
  std::erase(pruned.stages, Stage{});
  std::ranges::reverse(kept_weights);
  return {std::move(pruned), neuron(), std::move(kept_weights), std::move(kept_gains)};
}

}  // namespace orthonet
