#include "transform/routing.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <numeric>
#include <span>
#include <vector>

#include "core/arithmetic.hpp"
#include "core/checks.hpp"

namespace orthonet {
namespace {

using kernels::Group;
using kernels::Layout;
using kernels::Port;

constexpr std::size_t kCacheLine = 64;

// Hands out the vectors of a slice. A group's vectors lie a power of two apart, which would put
// them all in one set of the cache; so a line is skipped after every 64, and after every 64^2.
class SliceSpace {
 public:
  explicit SliceSpace(const TileShape& shape) : shape_(shape) {}

  std::uint32_t allocate() { return offset_of(count_++); }

  // An odd number of lines, so that the slices of a tile also fall in different sets.
  std::size_t size() const {
    const std::size_t per_line = kCacheLine / shape_.element_bytes;
    return (divide_up(offset_of(count_), per_line) | 1) * per_line;
  }

 private:
  std::uint32_t offset_of(std::size_t vector) const {
    const std::size_t bytes = vector * shape_.lanes * shape_.element_bytes;
    const std::size_t line = bytes / kCacheLine;
    const std::size_t skipped = (line / 64 + line / 4096) * kCacheLine;
    const std::size_t offset = (bytes + skipped) / shape_.element_bytes;
    if (offset > std::numeric_limits<std::int32_t>::max()) {
      fail<std::length_error>("the network is too large to plan");
    }
    return static_cast<std::uint32_t>(offset);
  }

  TileShape shape_;
  std::size_t count_ = 0;
};

// Whether a group can use the caller's rows for these slots. Each must lie in the columns of its
// own wires: then working in place can overwrite nothing that is still to be read.
bool lie_in_rows(std::span<const Slot> slots, std::span<const Wire> wires, std::size_t width) {
  return std::ranges::all_of(slots, [&](Slot slot) {
    return is_whole_slot(wires, slot * width, width) && wires[slot * width] == slot * width;
  });
}

// `places` has the address of each slot, or kNone if a group reads or writes it in the rows.
Port make_port(std::span<const Wire> wires, std::span<const std::uint32_t> places,
               std::size_t width, Layout layout) {
  Port port;
  std::vector<std::size_t> columns_in_slot(places.size());
  for (std::size_t column = 0; column < wires.size(); ++column) {
    const std::size_t slot = wires[column] / width;
    ++columns_in_slot[slot];
    port.addresses.push_back(places[slot] + static_cast<std::uint32_t>(wires[column] % width));
    if (layout == Layout::along && column % width == 0 && places[slot] != kNone) {
      port.chunks.push_back(
          {static_cast<std::uint32_t>(column), is_whole_slot(wires, column, width)});
    }
  }
  for (std::size_t slot = 0; slot < places.size(); ++slot) {
    if (columns_in_slot[slot] < width) port.blanks.push_back(places[slot]);
  }
  return port;
}

}  // namespace

bool is_whole_slot(std::span<const Wire> wires, std::size_t column, std::size_t width) {
  if (column + width > wires.size() || wires[column] % width != 0) return false;
  for (std::size_t lane = 1; lane < width; ++lane) {
    if (wires[column + lane] != wires[column] + lane) return false;
  }
  return true;
}

void mark_ends(const Circuit& circuit, Layout layout, GroupSchedule& schedule) {
  const bool along = layout == Layout::along;
  std::vector<bool> used;
  const auto first_to_use = [&](const Group& group) {
    bool first = true;
    for (const Slot slot : schedule.slots_of(group)) {
      first = first && !used[slot];
      used[slot] = true;
    }
    return first;
  };
  used.assign(circuit.num_wires, false);
  for (Group& group : schedule.groups) {
    group.reads_rows = first_to_use(group) && along &&
                       lie_in_rows(schedule.slots_of(group), circuit.inputs, schedule.width);
  }
  used.assign(circuit.num_wires, false);
  for (auto group = schedule.groups.rbegin(); group != schedule.groups.rend(); ++group) {
    group->is_last = first_to_use(*group);
    group->writes_rows = group->is_last && along &&
                         lie_in_rows(schedule.slots_of(*group), circuit.outputs, schedule.width);
  }
}

kernels::Routing route(const Circuit& circuit, const GroupSchedule& schedule,
                       const TileShape& shape, Pass pass) {
  std::vector<Slot> slots(divide_up(circuit.num_wires, schedule.width));
  std::iota(slots.begin(), slots.end(), Slot{0});
  const auto column_of = [&](Slot slot) {
    return static_cast<std::uint32_t>(slot * schedule.width);
  };
  kernels::Routing routing;
  routing.works_in_output = pass == Pass::forward && shape.layout == Layout::along &&
                            lie_in_rows(slots, circuit.inputs, schedule.width) &&
                            lie_in_rows(slots, circuit.outputs, schedule.width);

  SliceSpace space(shape);
  std::vector<std::uint32_t> places(slots.size());
  for (const Slot slot : slots)
    places[slot] = routing.works_in_output ? column_of(slot) : space.allocate();
  std::vector<std::uint32_t> first_places = places;
  for (const Group& group : schedule.groups) {
    for (const Slot slot : schedule.slots_of(group)) {
      routing.sources.push_back(group.reads_rows ? column_of(slot) : places[slot]);
      if (group.reads_rows) first_places[slot] = kNone;
      if (group.writes_rows) {
        places[slot] = kNone;
      } else if (pass == Pass::backward && !group.reads_rows) {
        places[slot] = space.allocate();
      }
      routing.destinations.push_back(group.writes_rows ? column_of(slot) : places[slot]);
    }
  }
  routing.slice_size = space.size();
  routing.input = make_port(circuit.inputs, first_places, schedule.width, shape.layout);
  routing.output = make_port(circuit.outputs, places, schedule.width, shape.layout);
  return routing;
}

}  // namespace orthonet
