#include "cuda/tables.hpp"

#include <algorithm>
#include <bit>
#include <span>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "core/arithmetic.hpp"
#include "core/checks.hpp"

namespace orthonet::cuda {
namespace {

static_assert(kernels::kMaxGroupBits >= kGroupBits);
static_assert(kernels::kMaxGroupSteps * Step::kCodeBits <= 64);

Index narrow(std::size_t value) {
  if (value >= kNoColumn) fail<std::length_error>("the network is too large to plan for a GPU");
  return static_cast<Index>(value);
}

// The column and the scale of each wire, where a pass begins or ends.
using Boundary = std::vector<Tap>;

Boundary outer_boundary(std::span<const Wire> wires, std::span<const double> scales,
                        std::size_t num_wires) {
  Boundary boundary(num_wires);
  for (Index j = 0; j < wires.size(); ++j) {
    boundary[wires[j]] = {.column = j, .scale = static_cast<float>(scales[j])};
  }
  return boundary;
}

Boundary boundary_before(std::span<const Piece> pieces, std::size_t num_wires) {
  Boundary boundary(num_wires);
  Index column = 0;
  for (const Piece& piece : pieces) {
    for (const Wire wire : piece.wires) boundary[wire].column = column++;
  }
  return boundary;
}

class TableWriter {
 public:
  TableWriter(const Network& network, const Budget& budget, Tables& tables)
      : network_(network),
        circuit_(network.circuit),
        budget_(budget),
        schedule_(circuit_, 1, kGroupBits),
        places_(circuit_.num_wires),
        tables_(tables) {}

  void run() {
    tables_.fixed_blocks = circuit_.fixed_blocks;
    tables_.fixed_blocks.emplace_back();  // The identity, for the pairs that a step leaves idle.
    const std::size_t size = circuit_.num_wires;
    const std::vector<std::vector<Piece>> passes = partition(schedule_, size, budget_);
    Boundary before = outer_boundary(circuit_.inputs, network_.input_scales, size);
    for (std::size_t i = 0; i < passes.size(); ++i) {
      Boundary after = i + 1 < passes.size()
                           ? boundary_before(passes[i + 1], size)
                           : outer_boundary(circuit_.outputs, circuit_.output_scales, size);
      tables_.passes.push_back({.first_part = narrow(tables_.parts.size()),
                                .num_parts = narrow(passes[i].size()),
                                .first_reading = narrow(tables_.readings.size())});
      for (const Piece& piece : passes[i]) add_part(piece, before, after);
      pass().num_readings = narrow(tables_.readings.size()) - pass().first_reading;
      before = std::move(after);
    }
  }

 private:
  Tables::Pass& pass() { return tables_.passes.back(); }
  Part& part() { return tables_.parts.back(); }

  void add_part(const Piece& piece, const Boundary& before, const Boundary& after) {
    for (Index rank = 0; rank < piece.wires.size(); ++rank) {
      places_[piece.wires[rank]] = place_of(rank);
    }
    tables_.parts.push_back({.num_wires = narrow(piece.wires.size()),
                             .first_round = narrow(tables_.rounds.size()),
                             .num_rounds = narrow(piece.rounds.size()),
                             .first_sum = pass().num_sums,
                             .input = add_port(piece.wires, before),
                             .output = add_port(piece.wires, after)});
    for (const std::vector<Index>& ids : piece.rounds) add_round(ids);
    pass().num_sums = narrow(std::size_t{pass().num_sums} + part().num_sums);
    const std::size_t bytes = part().num_places() * budget_.bytes_per_wire +
                              round_up(part().num_sums * sizeof(float), sizeof(Quad));
    pass().bytes_per_quad = std::max(pass().bytes_per_quad, bytes);
  }

  Port add_port(std::span<const Wire> wires, const Boundary& boundary) {
    std::vector<Tap> taps;
    for (const Wire wire : wires) {
      taps.push_back({boundary[wire].column, places_[wire], boundary[wire].scale});
    }
    std::ranges::sort(taps, {}, [](const Tap& tap) { return std::pair(tap.column, tap.place); });
    const auto blanks = std::ranges::find(taps, kNoColumn, &Tap::column);
    Port port{taps[0].column, narrow(blanks - taps.begin()), blanks == taps.end()};
    for (Index rank = 0; rank < taps.size(); ++rank) {
      port.straight = port.straight && taps[rank] == port.straight_tap(rank);
    }
    if (port.straight) return port;
    port.first = narrow(tables_.taps.size());
    tables_.taps.insert(tables_.taps.end(), taps.begin(), taps.end());
    return port;
  }

  void add_round(std::span<const Index> ids) {
    std::vector<std::pair<Group, Index>> groups;
    Index most_steps = 0;
    for (const Index id : ids) {
      groups.emplace_back(group_of(schedule_.groups[id]), id);
      most_steps = std::max(most_steps, groups.back().first.num_steps);
    }
    // The threads of a warp then have the same steps, and do not diverge.
    std::ranges::sort(groups, {}, [&](const std::pair<Group, Index>& entry) {
      const Wire wire = schedule_.slots_of(schedule_.groups[entry.second])[0];
      return std::tuple(entry.first.num_steps, entry.first.step_codes, wire);
    });

    Round round{.first_group = narrow(tables_.groups.size()),
                .num_groups = narrow(ids.size()),
                .first_coefficient = narrow(tables_.num_coefficients)};
    tables_.num_coefficients += ids.size() * most_steps * kGroupPairs;
    narrow(2 * tables_.num_coefficients);
    for (Index index = 0; index < groups.size(); ++index) {
      auto& [group, id] = groups[index];
      const kernels::Group& scheduled = schedule_.groups[id];
      group.first_sum = part().num_sums;
      part().num_sums += narrow(budget_.sums_of(scheduled));
      round.trains = round.trains || scheduled.num_training_steps > 0;
      add_sites(round, index, group, scheduled.first_step);
      tables_.groups.push_back(group);
    }
    tables_.rounds.push_back(round);
    pass().widest_round = std::max(pass().widest_round, round.num_groups);
  }

  Group group_of(const kernels::Group& scheduled) const {
    const std::span<const Slot> wires = schedule_.slots_of(scheduled);
    Group group{.num_steps = scheduled.num_steps};
    for (Index j = 0; j < kGroupWires; ++j) {
      group.places[j / 2] |= places_[wires[j < wires.size() ? j : 0]] << j % 2 * 16;
    }
    for (Index index = 0; index < group.num_steps; ++index) {
      const Index id = scheduled.first_step + index;
      const Step step{
          .bit = static_cast<Index>(std::countr_zero(schedule_.steps[id].vector_xor)),
          .compact = std::ranges::all_of(schedule_.placements_of(id),
                                         [&](const auto& at) { return is_compact(at.link); }),
          .trains = schedule_.steps[id].trains};
      group.step_codes |= step.code() << index * Step::kCodeBits;
    }
    return group;
  }

  bool is_compact(std::size_t link) const {
    if (circuit_.links[link].trains && network_.neuron == Neuron::general) return false;
    const auto [a, b, c, d] = network_.fixed_factor(link);
    return a == d && b == -c;
  }

  // The backward pass takes the steps last to first, so their sums lie in that order.
  void add_sites(const Round& round, Index index, const Group& group, Index first_step) {
    std::size_t first_sum = std::size_t{part().first_sum} + group.first_sum;
    for (Index s = group.num_steps; s-- > 0;) {
      const Step step = group.step(s);
      const auto placements = schedule_.placements_of(first_step + s);
      for (Index pair = 0; pair < kGroupPairs; ++pair) {
        Site site = site_of(placements, low_wire(pair, step.bit));
        site.compact = step.compact;
        site.offset = step.compact ? 2 * round.coefficient(index, s, pair / 2) + pair % 2
                                   : 2 * round.coefficient(index, s, pair);
        tables_.sites.push_back(site);
        if (!site.trains || budget_.sums_per_pair == 0) continue;
        site.offset = narrow(first_sum + pair * budget_.sums_per_pair);
        tables_.readings.push_back(site);
      }
      if (step.trains) first_sum += kGroupPairs * budget_.sums_per_pair;
    }
  }

  Site site_of(std::span<const GroupSchedule::Placement> placements, Index low) const {
    for (const GroupSchedule::Placement& at : placements) {
      if (at.first != low && at.second != low) continue;
      const auto [first, second] = circuit_.scales_of(at.link);
      return {.block = circuit_.links[at.link].index,
              .scales = {static_cast<float>(first), static_cast<float>(second)},
              .trains = circuit_.links[at.link].trains,
              .swapped = at.second == low};
    }
    return {.block = narrow(circuit_.fixed_blocks.size())};
  }

  const Network& network_;
  const Circuit& circuit_;
  const Budget& budget_;
  GroupSchedule schedule_;
  std::vector<Index> places_;  // Of each wire, in the part that is being written.
  Tables& tables_;
};

}  // namespace

Tables::Tables(const Network& network, const Budget& budget) {
  TableWriter(network, budget, *this).run();
}

}  // namespace orthonet::cuda
