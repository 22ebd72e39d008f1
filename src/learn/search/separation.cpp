#include "learn/search/separation.hpp"

#include "kernels/pivots.hpp"

namespace orthonet::search {

void rotate(Matrix<double>& wires, const Rotation& rotation) {
  rotate_rows(wires.row(rotation.first), wires.row(rotation.second), std::cos(rotation.angle),
              std::sin(rotation.angle));
}

Separation Separation::of(std::span<const double> a, std::span<const double> b) {
  double fourth_powers = 0;
  double squares = 0;
  double skew = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const double aa = a[i] * a[i];
    const double bb = b[i] * b[i];
    fourth_powers += aa * aa + bb * bb;
    squares += aa * bb;
    skew += a[i] * b[i] * (aa - bb);
  }
  return {fourth_powers, squares, skew};
}

}  // namespace orthonet::search
