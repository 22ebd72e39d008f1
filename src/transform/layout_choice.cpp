#include "transform/layout_choice.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "core/arithmetic.hpp"
#include "transform/vector_graph.hpp"

namespace orthonet {
namespace {

using kernels::Layout;

// Cycles, measured with AVX-512 on a Sapphire Rapids. Only their ratios matter, and only where the
// two layouts are close, so that a wrong choice costs little.
constexpr double kAlongRow = 4;
constexpr double kAlongStep = 1.0;  // For each vector.
constexpr double kAlongShuffledStep = 1.5;
constexpr double kScatteredColumn = 0.8;
constexpr double kAcrossStep = 0.9;
constexpr double kTransposedColumn = 3.3;
constexpr double kAlongBackward = 4;

// A slice of the across layout holds many rows, and so leaves each cache much sooner. Its sums
// are as much larger again as there are stages, which the backward pass feels.
struct CacheLevel {
  std::size_t slice_bytes;
  double forward;
  double backward;
};
constexpr std::array<CacheLevel, 4> kCacheLevels{
    {{8 << 10, 1, 4}, {32 << 10, 1.05, 7}, {1 << 20, 1.25, 9}, {SIZE_MAX, 3, 9}}};

// Columns that are not next to their neighbour's wire must be copied one at a time.
std::size_t count_scattered(std::span<const Wire> wires, std::size_t lanes) {
  std::size_t count = wires.size() % lanes;
  for (std::size_t column = 0; column + lanes <= wires.size(); column += lanes) {
    if (!is_whole_slot(wires, column, lanes)) count += lanes;
  }
  return count;
}

}  // namespace

LayoutChoice::LayoutChoice(const Circuit& circuit, std::size_t lanes, std::size_t element_bytes)
    : lanes_(lanes) {
  const VectorGraph graph(circuit, lanes);
  const std::size_t scattered =
      count_scattered(circuit.inputs, lanes) + count_scattered(circuit.outputs, lanes);
  along_row_ = kAlongRow + kScatteredColumn * static_cast<double>(scattered);
  for (const VectorGraph::Operation& operation : graph.operations) {
    const double vectors = operation.slots[0] == operation.slots[1] ? 1 : 2;
    along_row_ += vectors * (operation.lane_xor == 0 ? kAlongStep : kAlongShuffledStep);
  }

  const CacheLevel& cache = *std::ranges::lower_bound(
      kCacheLevels, circuit.num_wires * lanes * element_bytes, {}, &CacheLevel::slice_bytes);
  const std::size_t columns = circuit.inputs.size() + circuit.outputs.size();
  across_slice_ = cache.forward * (kAcrossStep * static_cast<double>(2 * circuit.links.size()) +
                                   kTransposedColumn * static_cast<double>(columns));
  across_backward_ = cache.backward;
}

Layout LayoutChoice::best(std::size_t rows, Pass pass) const {
  return cost(Layout::along, rows, pass) <= cost(Layout::across, rows, pass) ? Layout::along
                                                                             : Layout::across;
}

double LayoutChoice::cost(Layout layout, std::size_t rows, Pass pass) const {
  if (layout == Layout::along)
    return (pass == Pass::backward ? kAlongBackward : 1) * along_row_ * static_cast<double>(rows);
  return (pass == Pass::backward ? across_backward_ : 1) * across_slice_ *
         static_cast<double>(divide_up(rows, lanes_));
}

}  // namespace orthonet
