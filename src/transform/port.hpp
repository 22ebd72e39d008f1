#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/program.hpp"
#include "orthonet/wiring.hpp"

namespace orthonet {

/// Whether the `width` columns from `column` on are the lanes of one slot, in order.
bool is_whole_slot(std::span<const Wire> wires, std::size_t column, std::size_t width);

/// Adds the addresses to `lists` if they follow no rule, or if the last vector is cut short.
kernels::Places places_at(std::span<const std::uint32_t> addresses, std::size_t last_lanes,
                          std::size_t lanes, std::vector<std::uint32_t>& lists);

/// Plans the quickest way between the columns, which lie on `wires`, and the tile. `places` has the
/// address of each slot, or kNone if a group reads or writes it in the rows.
kernels::Port make_port(std::span<const Wire> wires, std::span<const std::uint32_t> places,
                        std::size_t width, kernels::Layout layout);

}  // namespace orthonet
