#include "transform/schedule.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <tuple>
#include <utility>

#include "transform/fusion.hpp"

namespace orthonet {
namespace {

using Cluster = Fusion::Cluster;

// Clusters of one level are independent, so those of one shape can lie side by side in one group.
// That fills the registers even where nothing fuses, and shares the cost of choosing each step.
using Bundle = std::span<const Cluster>;

std::vector<Bundle> bundle(Fusion& found, int max_bits) {
  std::ranges::sort(found.clusters, [&](const Cluster& a, const Cluster& b) {
    return std::tie(a.level, a.shape, found.slots[a.first_slot]) <
           std::tie(b.level, b.shape, found.slots[b.first_slot]);
  });
  std::vector<Bundle> bundles;
  for (Bundle rest = found.clusters; !rest.empty(); rest = rest.subspan(bundles.back().size())) {
    const std::size_t room =
        std::min(rest.size(), std::size_t{1} << (max_bits - rest[0].shape.bits));
    std::size_t alike = 1;
    while (alike < room && rest[alike].level == rest[0].level &&
           rest[alike].shape == rest[0].shape) {
      ++alike;
    }
    bundles.push_back(rest.first(std::bit_floor(alike)));
  }
  return bundles;
}

template <class Visitor>
void for_each_slot(const Fusion& found, Bundle bundle, const Visitor& visit) {
  for (const Cluster& cluster : bundle) {
    for (std::size_t j = 0; j < cluster.shape.size(); ++j)
      visit(found.slots[cluster.first_slot + j]);
  }
}

// Runs a bundle as soon as it is ready, while its slots are still in the cache. On a butterfly
// this is the order of the recursive FFT, which suits a cache of any size.
std::vector<std::uint32_t> depth_first_order(const Fusion& found, std::span<const Bundle> bundles,
                                             std::size_t num_slots) {
  // The bundles that follow bundle `id` on its slots end at followers_end[id], last bundle first.
  std::vector<std::uint32_t> followers;
  std::vector<std::size_t> followers_end(bundles.size() + 1);
  std::vector<std::uint32_t> unmet(bundles.size());
  std::vector<std::uint32_t> next_user(num_slots, kNone);
  for (auto id = static_cast<std::uint32_t>(bundles.size()); id-- > 0;) {
    for_each_slot(found, bundles[id], [&](Slot slot) {
      const std::uint32_t follower = std::exchange(next_user[slot], id);
      if (follower == kNone) return;
      followers.push_back(follower);
      ++unmet[follower];
    });
    followers_end[id] = followers.size();
  }

  std::vector<std::uint32_t> ready;
  for (auto id = static_cast<std::uint32_t>(bundles.size()); id-- > 0;) {
    if (unmet[id] == 0) ready.push_back(id);
  }
  std::vector<std::uint32_t> order;
  while (!ready.empty()) {
    const std::uint32_t id = ready.back();
    ready.pop_back();
    order.push_back(id);
    const std::size_t already = ready.size();
    for (std::size_t i = followers_end[id + 1]; i < followers_end[id]; ++i) {
      if (--unmet[followers[i]] == 0) ready.push_back(followers[i]);
    }
    std::ranges::sort(std::span(ready).subspan(already), std::greater{});
  }
  return order;
}

// Appends the placements of one move of a cluster whose first vector is `base` in its group.
void place(const Circuit& circuit, const VectorGraph& graph, const Fusion& found,
           const Cluster& cluster, std::size_t move, std::size_t base, GroupSchedule& schedule) {
  const std::size_t size = cluster.shape.size();
  const std::size_t vector_xor = cluster.shape.moves[move].vector_xor;
  const int shift = std::countr_zero(schedule.width);
  for (std::size_t j = 0; j < size; ++j) {
    const std::uint32_t id = found.operations[cluster.first_operation + move * size + j];
    if (id == kNone || (j & vector_xor) != 0) continue;
    const auto lane_of = [&](Wire wire) {
      const bool here = wire >> shift == found.slots[cluster.first_slot + j];
      const std::size_t vector = base + (here ? j : j ^ vector_xor);
      return static_cast<std::uint16_t>(vector << shift | (wire & (schedule.width - 1)));
    };
    for (auto i = graph.operations[id].first_link; i != kNone; i = graph.next_link[i]) {
      const Circuit::Link& link = circuit.links[i];
      schedule.placements.push_back({i, lane_of(link.first), lane_of(link.second)});
      schedule.steps.back().trains |= link.trains;
    }
  }
}

}  // namespace

GroupSchedule::GroupSchedule(const Circuit& circuit, std::size_t wires_per_vector, int max_bits)
    : width(wires_per_vector) {
  const VectorGraph graph(circuit, width);
  Fusion found = fuse(graph, max_bits);
  const std::vector<Bundle> bundles = bundle(found, max_bits);
  placements.reserve(circuit.links.size());
  for (const std::uint32_t id : depth_first_order(found, bundles, graph.first_operation.size())) {
    const Bundle members = bundles[id];
    const Shape& shape = members[0].shape;
    groups.push_back(
        {.first_address = static_cast<std::uint32_t>(slots.size()),
         .first_step = static_cast<std::uint32_t>(steps.size()),
         .bits = static_cast<std::uint8_t>(shape.bits + std::countr_zero(members.size())),
         .num_steps = shape.num_moves});
    for_each_slot(found, members, [&](Slot slot) { slots.push_back(slot); });
    for (std::size_t move = 0; move < shape.num_moves; ++move) {
      steps.push_back({shape.moves[move].vector_xor, shape.moves[move].lane_xor});
      for (std::size_t i = 0; i < members.size(); ++i) {
        place(circuit, graph, found, members[i], move, i * shape.size(), *this);
      }
      step_begins.push_back(placements.size());
      if (steps.back().trains) ++groups.back().num_training_steps;
    }
  }
}

}  // namespace orthonet
