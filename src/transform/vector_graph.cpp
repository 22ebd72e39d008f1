#include "transform/vector_graph.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/arithmetic.hpp"

namespace orthonet {

VectorGraph::VectorGraph(const Circuit& circuit, std::size_t width)
    : first_operation(divide_up(circuit.num_wires, width), kNone), next_link(circuit.links.size()) {
  const int shift = std::countr_zero(width);
  const std::size_t num_slots = first_operation.size();
  std::vector<std::uint32_t> last(num_slots, kNone);
  std::vector<std::uint32_t> first_in_stage(num_slots, kNone);
  std::size_t stage_begin = 0;  // In `operations`.

  const auto in_stage = [&](std::uint32_t id) { return id != kNone && id >= stage_begin; };
  const auto append = [&](Slot slot, std::uint32_t id) {
    if (last[slot] == kNone) {
      first_operation[slot] = id;
    } else {
      Operation& previous = operations[last[slot]];
      previous.next[slot == previous.slots[0] ? 0 : 1] = id;
    }
    last[slot] = id;
    if (!in_stage(first_in_stage[slot])) first_in_stage[slot] = id;
  };
  const auto find_or_add = [&](Slot low, Slot high, std::uint8_t lane_xor) {
    for (auto id = first_in_stage[low]; in_stage(id); id = operations[id].next_on(low)) {
      if (operations[id].partner_of(low) == high && operations[id].lane_xor == lane_xor) return id;
    }
    const auto id = static_cast<std::uint32_t>(operations.size());
    operations.push_back({{low, high}, {kNone, kNone}, kNone, lane_xor});
    append(low, id);
    if (high != low) append(high, id);
    return id;
  };

  std::uint32_t index = 0;
  for (const std::size_t stage_end : circuit.stage_ends) {
    stage_begin = operations.size();
    for (; index < stage_end; ++index) {
      const Circuit::Link& link = circuit.links[index];
      const auto [low, high] = std::minmax(link.first, link.second);
      const auto lane_xor = static_cast<std::uint8_t>((low ^ high) & (width - 1));
      const std::uint32_t id = find_or_add(low >> shift, high >> shift, lane_xor);
      next_link[index] = std::exchange(operations[id].first_link, index);
    }
  }
}

}  // namespace orthonet
