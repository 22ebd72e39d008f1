#pragma once

#include <string>

#include "orthonet/transform.hpp"

namespace orthonet {

/// The flow graph as an SVG document: wires run from left to right, and each butterfly is a
/// crossing. A small graph also shows its weights, scales and gains. Throws std::invalid_argument
/// for a graph of more than 1024 wires or 65,536 butterflies and scales, which no page can show.
std::string to_svg(const Transform& transform);

}  // namespace orthonet
