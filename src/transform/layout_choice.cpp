#include "transform/layout_choice.hpp"

#include <limits>
#include <span>

#include "core/arithmetic.hpp"
#include "transform/vector_graph.hpp"

namespace orthonet {
namespace {

using kernels::Layout;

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
  double vectors = 0;
  for (const VectorGraph::Operation& operation : graph.operations) {
    vectors +=
        (operation.slots[0] == operation.slots[1] ? 1 : 2) * (operation.lane_xor != 0 ? 1.5 : 1);
  }
  along_row_ = 20 + vectors +
               1.0 * static_cast<double>(count_scattered(circuit.inputs, lanes) +
                                         count_scattered(circuit.outputs, lanes));
  const double spill = circuit.num_wires * lanes * element_bytes > 40000 ? 1.5 : 1;
  across_slice_ =
      spill * (2.0 * static_cast<double>(circuit.links.size()) +
               4.0 * static_cast<double>(circuit.inputs.size() + circuit.outputs.size()));
}

Layout LayoutChoice::best(std::size_t rows, Pass pass) const {
  return cost(Layout::along, rows, pass) <= cost(Layout::across, rows, pass) ? Layout::along
                                                                             : Layout::across;
}

double LayoutChoice::cost(Layout layout, std::size_t rows, Pass pass) const {
  if (layout == Layout::along)
    return (pass == Pass::backward ? 4 : 1) * along_row_ * static_cast<double>(rows);
  return (pass == Pass::backward ? 6 : 1) * across_slice_ *
         static_cast<double>(divide_up(rows, lanes_));
}

}  // namespace orthonet
