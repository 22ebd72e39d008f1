#include "transform/layout_choice.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "core/arithmetic.hpp"
#include "transform/port.hpp"
#include "transform/vector_graph.hpp"

namespace orthonet {
namespace {

using kernels::Layout;

// Cycles, measured with AVX-512 on a Zen 5. Only their ratios matter, and only where the layouts
// are close, so that a wrong choice costs little.
constexpr double kAlongStage = 3;   // For each row, because of the small groups.
constexpr double kAlongStep = 0.9;  // For each vector.
constexpr double kAlongShuffledStep = 1.35;
constexpr double kTradedVector = 4;
constexpr double kScatteredColumn = 1.3;
constexpr double kAcrossStep = 0.9;
constexpr double kTranspositionRound = 1.3;  // For each column.
constexpr double kAlongBackward = 3.5;
constexpr double kPackedShare = 0.9;  // Of the estimate, since packed groups are always full.

// Short rows are packed until this many vectors hold them, but a group takes only so many copies.
constexpr std::size_t kPackedVectors = 64;
constexpr std::size_t kMostCopies = std::size_t{1} << kernels::kMaxGroupBits;

// A slice of the across layout holds many rows, and so leaves each cache much sooner. Its sums
// are as much larger again as there are stages, which the backward pass feels.
struct CacheLevel {
  std::size_t slice_bytes;
  double forward;
  double backward;
};
constexpr std::array<CacheLevel, 4> kCacheLevels{
    {{8 << 10, 1, 3.5}, {32 << 10, 1.05, 5}, {1 << 20, 1.3, 6}, {SIZE_MAX, 3, 6}}};

double port_cost(std::span<const Wire> wires, std::size_t num_wires, std::size_t lanes) {
  const std::vector<std::uint32_t> places(divide_up(num_wires, lanes));
  const kernels::Port port = make_port(wires, places, lanes, Layout::along);
  const std::size_t chunks =
      std::ranges::count(port.chunks, false, &kernels::Port::Chunk::contiguous);
  return kTradedVector * static_cast<double>(port.runs.size()) +
         kScatteredColumn * static_cast<double>(chunks * lanes + port.strays.size());
}

double along_cost(const Circuit& circuit, std::size_t lanes) {
  double cost = kAlongStage * static_cast<double>(circuit.stage_ends.size() + 1) +
                port_cost(circuit.inputs, circuit.num_wires, lanes) +
                port_cost(circuit.outputs, circuit.num_wires, lanes);
  const VectorGraph graph(circuit, lanes);
  for (const VectorGraph::Operation& operation : graph.operations) {
    const double vectors = operation.slots[0] == operation.slots[1] ? 1 : 2;
    cost += vectors * (operation.lane_xor == 0 ? kAlongStep : kAlongShuffledStep);
  }
  return cost;
}

}  // namespace

LayoutChoice::LayoutChoice(const Circuit& circuit, std::size_t lanes, std::size_t element_bytes)
    : lanes_(lanes), along_row_(along_cost(circuit, lanes)) {
  const CacheLevel& cache = *std::ranges::lower_bound(
      kCacheLevels, circuit.num_wires * lanes * element_bytes, {}, &CacheLevel::slice_bytes);
  const std::size_t columns = circuit.inputs.size() + circuit.outputs.size();
  const std::size_t rounds = lanes < 8 ? 3 : 4;
  across_slice_ = cache.forward * (kAcrossStep * static_cast<double>(2 * circuit.links.size()) +
                                   kTranspositionRound * static_cast<double>(rounds * columns));
  across_backward_ = cache.backward;

  // With any other width an idle lane's partner may be in another row, and 0 times its NaN is NaN.
  const std::size_t wires = circuit.num_wires;
  if (!std::has_single_bit(wires) || 4 * wires > kPackedVectors * lanes) return;
  const std::size_t per_vector = divide_up(lanes, wires);
  const std::size_t copies = std::min(kPackedVectors * lanes / wires, kMostCopies * per_vector);
  const double stages = kAlongStage * static_cast<double>(circuit.stage_ends.size() + 1);
  packed_row_ =
      (along_cost(circuit.repeated(per_vector), lanes) - stages) / static_cast<double>(per_vector) +
      stages / static_cast<double>(copies);
  if (kPackedShare * packed_row_ * static_cast<double>(lanes) < across_slice_)
    packed_rows_ = copies;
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
