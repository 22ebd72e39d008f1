#include "transform/routing.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "core/arithmetic.hpp"
#include "core/checks.hpp"
#include "transform/port.hpp"

namespace orthonet {
namespace {

using kernels::Group;
using kernels::Layout;
using kernels::Products;

constexpr std::size_t kCacheLine = 64;
constexpr std::size_t kCacheSets = 64;
// In longer rows, a group's vectors lie a multiple of a page apart, in one set of the cache.
constexpr std::size_t kLongestRowAsTile = 16 << 10;

// Hands out the vectors of a slice. A group's vectors lie a power of two apart, which would put
// them all in one set of the cache; so the high bits of a line's number are XORed onto the low
// ones.
class SliceSpace {
 public:
  explicit SliceSpace(const TileShape& shape) : shape_(shape) {}

  std::uint32_t allocate() {
    const std::size_t bytes = count_++ * shape_.lanes * shape_.element_bytes;
    std::size_t folded = 0;
    for (std::size_t high = bytes / kCacheLine / kCacheSets; high > 0; high /= kCacheSets) {
      folded ^= high % kCacheSets;
    }
    const std::size_t offset = (bytes ^ folded * kCacheLine) / shape_.element_bytes;
    if (offset > std::numeric_limits<std::int32_t>::max()) {
      fail<std::length_error>("the network is too large to plan");
    }
    end_ = std::max(end_, offset + shape_.lanes);
    return static_cast<std::uint32_t>(offset);
  }

  /// So that the next `vectors` follow the rule of kernels::Places.
  void align(std::size_t vectors) { count_ = round_up(count_, vectors); }

  /// An odd number of lines, so that the slices of a tile also fall in different sets.
  std::size_t size() const {
    const std::size_t per_line = kCacheLine / shape_.element_bytes;
    return (divide_up(end_, per_line) | 1) * per_line;
  }

 private:
  TileShape shape_;
  std::size_t count_ = 0;
  std::size_t end_ = 0;
};

// Which slots a group can find in the caller's rows. Each must lie in the columns of its own wires:
// then working in place can overwrite nothing that is still to be read.
class RowSlots {
 public:
  RowSlots(std::span<const Wire> wires, std::size_t num_wires, std::size_t width)
      : width_(width), lanes_(divide_up(num_wires, width)) {
    std::vector<bool> is_disordered(lanes_.size());
    for (std::size_t column = 0; column < wires.size(); ++column) {
      ++lanes_[wires[column] / width];
      if (wires[column] == column) continue;
      is_disordered[wires[column] / width] = is_disordered[column / width] = true;
    }
    for (std::size_t slot = 0; slot < lanes_.size(); ++slot) {
      if (is_disordered[slot]) lanes_[slot] = 0;
    }
  }

  /// Only a group's last slot may be cut short.
  bool hold(std::span<const Slot> slots) const {
    const auto is_whole = [&](Slot slot) { return lanes_[slot] == width_; };
    return std::ranges::all_of(slots.first(slots.size() - 1), is_whole) && lanes_[slots.back()] > 0;
  }
  bool hold_all_whole() const {
    return std::ranges::all_of(lanes_, [&](std::size_t lanes) { return lanes == width_; });
  }
  std::size_t lanes_of(Slot slot) const { return lanes_[slot]; }

 private:
  std::size_t width_;
  std::vector<std::uint8_t> lanes_;
};

}  // namespace

void mark_ends(const Circuit& circuit, Layout layout, GroupSchedule& schedule) {
  const bool along = layout == Layout::along;
  const RowSlots inputs(circuit.inputs, circuit.num_wires, schedule.width);
  const RowSlots outputs(circuit.outputs, circuit.num_wires, schedule.width);
  std::vector<bool> used;
  // A bit for each of the group's slots that has not been met yet.
  const auto meet = [&](const Group& group) {
    std::uint16_t fresh = 0;
    const std::span<const Slot> slots = schedule.slots_of(group);
    for (std::size_t j = 0; j < slots.size(); ++j) {
      if (!used[slots[j]]) fresh |= 1U << j;
      used[slots[j]] = true;
    }
    return fresh;
  };
  used.assign(circuit.num_wires, false);
  for (Group& group : schedule.groups) {
    const bool is_first = std::popcount(meet(group)) == 1 << group.bits;
    group.reads_rows = is_first && along && inputs.hold(schedule.slots_of(group));
  }
  used.assign(circuit.num_wires, false);
  for (auto group = schedule.groups.rbegin(); group != schedule.groups.rend(); ++group) {
    group->last_uses = meet(*group);
    group->writes_rows = group->is_last() && along && outputs.hold(schedule.slots_of(*group));
  }
}

kernels::Routing route(const Circuit& circuit, const GroupSchedule& schedule,
                       const TileShape& shape, Products products) {
  const std::size_t width = schedule.width;
  const RowSlots inputs(circuit.inputs, circuit.num_wires, width);
  const RowSlots outputs(circuit.outputs, circuit.num_wires, width);
  kernels::Routing routing;
  routing.works_in_output = products == Products::none && shape.layout == Layout::along &&
                            inputs.hold_all_whole() && outputs.hold_all_whole() &&
                            circuit.num_wires * shape.element_bytes <= kLongestRowAsTile;

  SliceSpace space(shape);
  std::vector<std::uint32_t> places(divide_up(circuit.num_wires, width));
  for (Slot slot = 0; slot < places.size(); ++slot) {
    places[slot] = routing.works_in_output ? static_cast<Wire>(slot * width) : space.allocate();
  }
  // In the tile, or else in the rows.
  const auto places_of = [&](std::span<const Slot> slots, const RowSlots* rows) {
    std::array<std::uint32_t, std::size_t{1} << kernels::kMaxGroupBits> addresses{};
    std::ranges::transform(slots, addresses.begin(), [&](Slot slot) {
      return rows != nullptr ? static_cast<Wire>(slot * width) : places[slot];
    });
    const std::size_t last_lanes = rows != nullptr ? rows->lanes_of(slots.back()) : shape.lanes;
    return places_at(std::span(addresses).first(slots.size()), last_lanes, shape.lanes,
                     routing.lists);
  };

  std::vector<std::uint32_t> first_places = places;
  for (const Group& group : schedule.groups) {
    const std::span<const Slot> slots = schedule.slots_of(group);
    routing.sources.push_back(places_of(slots, group.reads_rows ? &inputs : nullptr));
    // Products::block needs the inputs of every group to survive.
    const bool moves = products == Products::block && !group.reads_rows && !group.writes_rows;
    if (moves) space.align(slots.size());
    for (const Slot slot : slots) {
      if (group.reads_rows) first_places[slot] = kNone;
      if (group.writes_rows) places[slot] = kNone;
      if (moves) places[slot] = space.allocate();
    }
    routing.destinations.push_back(places_of(slots, group.writes_rows ? &outputs : nullptr));
  }
  routing.slice_size = space.size();
  if (products == Products::angle) {
    routing.errors_offset = routing.slice_size;
    routing.slice_size += routing.errors_offset + kCacheLine / shape.element_bytes;
  }
  routing.input = make_port(circuit.inputs, first_places, width, shape.layout);
  routing.output = make_port(circuit.outputs, places, width, shape.layout);
  return routing;
}

}  // namespace orthonet
