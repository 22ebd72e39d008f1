#pragma once

#include <vector>

#include "orthonet/transform.hpp"

namespace orthonet {

/// Takes the values (a, b) of two wires to (a cos + b sin, b cos - a sin).
struct Rotation {
  Wire first = 0;
  Wire second = 0;
  double angle = 0;
};

/// An orthogonal transform as plain rotations on its own wires, whatever its blocks, scales and
/// gains, and then a sign on each output.
struct RotationForm {
  explicit RotationForm(const Transform& orthogonal);

  std::vector<Rotation> rotations;
  std::vector<double> output_signs;
};

}  // namespace orthonet
