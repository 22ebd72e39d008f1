#include "transform/port.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <optional>

#include "transform/vector_graph.hpp"

namespace orthonet {
namespace {

using kernels::Port;

constexpr std::size_t kMaxLanes = std::size_t{1} << kernels::kMaxGroupBits;
using Lanes = std::array<std::uint32_t, kMaxLanes>;

// Finds the blocks of a port. A fast transform leaves its outputs in an order like bit reversal, so
// that neighbouring columns lie in the same lanes of a few slots, whose other lanes hold such runs
// too. The odd exception, such as a real spectrum's ends, is left to the chunks and strays.
class BlockFinder {
 public:
  BlockFinder(std::span<const Wire> wires, std::span<const std::uint32_t> places, std::size_t width)
      : wires_(wires),
        places_(places),
        width_(width),
        columns_(places.size() * width, kNone),
        is_moved_(wires.size()) {
    for (std::size_t c = 0; c < wires.size(); ++c) columns_[wires[c]] = static_cast<Wire>(c);
    for (std::size_t slot = 0; slot < places.size(); ++slot) {
      const auto own = std::span(columns_).subspan(slot * width, width);
      is_free_.push_back(std::ranges::count(own, kNone) == 0);
    }
  }

  /// Returns whether the blocks leave each column right.
  std::vector<bool> add_blocks(Port& port) && {
    for (std::size_t column = 0; column + width_ <= wires_.size();) {
      if (is_moved_[column]) {
        ++column;
        continue;
      }
      const std::optional<Draft> best =
          is_whole_slot(wires_, column, width_) ? std::nullopt : best_from(column);
      if (best) commit(*best, port);
      column += best ? 1 : width_;
    }
    return std::move(is_moved_);
  }

 private:
  struct Draft {
    std::uint32_t traded = 0;  // The bits of the lanes.
    std::vector<Slot> slots;
    std::vector<std::uint32_t> starts;  // The first column of each run.
    std::size_t gain = 0;               // The columns that it would be the first to move.
  };

  std::optional<Draft> best_from(std::size_t column) const {
    std::optional<Draft> best;
    const auto window = wires_.subspan(column, width_);
    for (std::uint32_t traded = 0; traded < width_; ++traded) {
      const std::size_t size = std::size_t{1} << std::popcount(traded);
      Draft draft{traded, slots_in(window, traded)};
      if (2 * draft.slots.size() <= size || draft.slots.size() > size) continue;
      for (Slot slot = 0; slot < places_.size() && draft.slots.size() < size; ++slot) {
        if (is_free_[slot] && std::ranges::count(draft.slots, slot) == 0)
          draft.slots.push_back(slot);
      }
      if (draft.slots.size() < size) continue;
      std::ranges::sort(draft.slots);
      for (std::size_t run = 0; run < size; ++run) place_run(draft, run);
      if (4 * draft.gain < 3 * size * width_) continue;
      if (!best || draft.gain * best->slots.size() > best->gain * size) best = std::move(draft);
    }
    return best;
  }

  // The free slots of the wires that agree with the middle one in the traded bits, if most do.
  std::vector<Slot> slots_in(std::span<const Wire> window, std::uint32_t traded) const {
    const auto agrees = [&](Wire wire) {
      return ((wire ^ window[width_ / 2]) & traded) == 0 && is_free_[wire / width_];
    };
    std::vector<Slot> slots;
    if (4 * static_cast<std::size_t>(std::ranges::count_if(window, agrees)) < 3 * width_) return {};
    for (const Wire wire : window) {
      const auto slot = static_cast<Slot>(wire / width_);
      if (agrees(wire) && std::ranges::count(slots, slot) == 0) slots.push_back(slot);
    }
    return slots;
  }

  // The column that each lane of a run's vector holds after the trade.
  Lanes columns_in(const Draft& draft, std::size_t run) const {
    Lanes columns{};
    for (std::size_t lane = 0; lane < width_; ++lane) {
      std::size_t source = 0, source_lane = lane & ~draft.traded, index = 0;
      for (std::size_t bit = 1; bit < width_; bit *= 2) {
        if ((draft.traded & bit) == 0) continue;
        if ((lane & bit) != 0) source |= std::size_t{1} << index;
        if ((run >> index++ & 1) != 0) source_lane |= bit;
      }
      columns[lane] = columns_[draft.slots[source] * width_ + source_lane];
    }
    return columns;
  }

  // Starts the run where it has the most of its columns.
  void place_run(Draft& draft, std::size_t run) const {
    Lanes storage = columns_in(draft, run);
    const auto columns = std::span(storage).first(width_);
    std::ranges::sort(columns);
    std::span<const std::uint32_t> best;
    for (std::size_t first = 0, end = 0; first < width_; ++first) {
      while (end < width_ && columns[end] < columns[first] + width_) ++end;
      if (end - first > best.size()) best = columns.subspan(first, end - first);
    }
    draft.starts.push_back(std::min(best[0], static_cast<Wire>(wires_.size() - width_)));
    draft.gain += std::ranges::count_if(best, [&](Wire column) { return !is_moved_[column]; });
  }

  void commit(const Draft& draft, Port& port) {
    std::vector<std::uint32_t> addresses;
    for (const Slot slot : draft.slots) {
      addresses.push_back(places_[slot]);
      is_free_[slot] = false;
    }
    Port::Block block{.places = places_at(addresses, width_, width_, port.lists),
                      .first_run = static_cast<std::uint32_t>(port.runs.size())};
    for (std::size_t bit = 1; bit < width_; bit *= 2) {
      if ((draft.traded & bit) != 0) block.lane_bits[block.bits++] = static_cast<std::uint8_t>(bit);
    }
    port.blocks.push_back(block);

    for (std::size_t run = 0; run < draft.starts.size(); ++run) {
      const std::uint32_t start = draft.starts[run];
      const Lanes columns = columns_in(draft, run);
      std::vector<std::int32_t> order(2 * width_);
      // The run overwrites all its columns, rightly or not.
      std::fill_n(is_moved_.begin() + start, width_, false);
      for (std::size_t lane = 0; lane < width_; ++lane) {
        const std::uint32_t offset = columns[lane] - start;
        if (offset >= width_) continue;
        order[offset] = static_cast<std::int32_t>(lane);
        order[width_ + lane] = static_cast<std::int32_t>(offset);
        is_moved_[columns[lane]] = true;
      }
      const auto [known, is_new] = orders_.try_emplace(order, port.orders.size());
      if (is_new) port.orders.insert(port.orders.end(), order.begin(), order.end());
      port.runs.push_back({start, known->second});
    }
  }

  std::span<const Wire> wires_;
  std::span<const std::uint32_t> places_;
  std::size_t width_;
  std::vector<std::uint32_t> columns_;  // For each wire.
  std::vector<bool> is_moved_;          // For each column.
  std::vector<bool> is_free_;           // For each slot: full, and in no block yet.
  std::map<std::vector<std::int32_t>, std::uint32_t> orders_;
};

}  // namespace

bool is_whole_slot(std::span<const Wire> wires, std::size_t column, std::size_t width) {
  if (column + width > wires.size() || wires[column] % width != 0) return false;
  for (std::size_t lane = 1; lane < width; ++lane) {
    if (wires[column + lane] != wires[column] + lane) return false;
  }
  return true;
}

kernels::Places places_at(std::span<const std::uint32_t> addresses, std::size_t last_lanes,
                          std::size_t lanes, std::vector<std::uint32_t>& lists) {
  kernels::Places places{.first = addresses[0]};
  bool follows_rule = last_lanes == lanes;
  for (std::size_t j = 1; j < addresses.size(); ++j) {
    std::uint32_t& flip = places.flips[std::countr_zero(j)];
    if (std::has_single_bit(j)) flip = addresses[j] ^ addresses[j - 1];
    follows_rule = follows_rule && addresses[j] == (addresses[j - 1] ^ flip);
  }
  if (follows_rule) return places;
  const auto first = static_cast<std::uint32_t>(lists.size());
  lists.insert(lists.end(), addresses.begin(), addresses.end());
  return {.first = first, .last_lanes = static_cast<std::uint32_t>(last_lanes)};
}

Port make_port(std::span<const Wire> wires, std::span<const std::uint32_t> places,
               std::size_t width, kernels::Layout layout) {
  Port port;
  std::vector<std::size_t> columns_in_slot(places.size());
  for (const Wire wire : wires) {
    ++columns_in_slot[wire / width];
    port.addresses.push_back(places[wire / width] + static_cast<std::uint32_t>(wire % width));
  }
  for (std::size_t slot = 0; slot < places.size(); ++slot) {
    if (columns_in_slot[slot] < width && places[slot] != kNone) port.blanks.push_back(places[slot]);
  }
  if (layout == kernels::Layout::across) return port;

  // A run might overwrite a column that a group has written.
  const std::vector<bool> is_moved = std::ranges::count(places, kNone) == 0
                                         ? BlockFinder(wires, places, width).add_blocks(port)
                                         : std::vector<bool>(wires.size());
  for (std::uint32_t column = 0; column < wires.size(); column += width) {
    if (places[wires[column] / width] == kNone) continue;
    const std::size_t before = port.strays.size();
    const std::size_t end = std::min(column + width, wires.size());
    for (std::uint32_t c = column; c < end; ++c) {
      if (!is_moved[c]) port.strays.push_back(c);
    }
    if (2 * (port.strays.size() - before) <= width || end < column + width) continue;
    port.strays.resize(before);
    port.chunks.push_back({column, is_whole_slot(wires, column, width)});
  }
  return port;
}

}  // namespace orthonet
