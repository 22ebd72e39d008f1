#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace orthonet {

/// The matrix [[a, b], [c, d]]. It takes the pair (x1, x2) to (a x1 + b x2, c x1 + d x2).
struct Block {
  double a = 1;
  double b = 0;
  double c = 0;
  double d = 1;

  Block transposed() const { return {a, c, b, d}; }
  bool operator==(const Block&) const = default;
};

/// How a trainable butterfly makes its block from its weights.
enum class Neuron {
  rotation,  ///< [[cos a, sin a], [-sin a, cos a]]: orthogonal whatever the angle.
  tangent,   ///< [[1, t], [-t, 1]]: the paper's P1.
  scaled,    ///< [[u, w], [-w, u]]: the paper's P2.
  general,   ///< Any block, row by row: the paper's P4.
};

std::string_view to_string(Neuron neuron);
/// Takes the names above and the paper's ("P1", "P2", "P4"); throws std::invalid_argument.
Neuron parse_neuron(std::string_view name);

std::size_t weights_per_butterfly(Neuron neuron);

}  // namespace orthonet
