#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "learn/search/rotation_network.hpp"
#include "orthonet/matrix.hpp"

// The searches on a matrix keep its columns as rows, one for each wire. A rotation of two such rows
// takes that rotation off the input side of the matrix.
namespace orthonet::search {

void rotate(Matrix<double>& wires, const Rotation& rotation);

/// The rotation of two vectors a and b that leaves them most nearly on different places, which is
/// the one that minimises the sum of a^2 b^2. With z = a + ib, it makes the sum of z^4 positive.
class Separation {
 public:
  /// From the sums of a^4 + b^4, of a^2 b^2 and of a^3 b - a b^3.
  Separation(double fourth_powers, double squares, double skew)
      : real_(fourth_powers - 6 * squares),
        imaginary_(4 * skew),
        modulus_(std::sqrt(real_ * real_ + imaginary_ * imaginary_)),
        bound_(fourth_powers + 2 * squares) {}
  static Separation of(std::span<const double> a, std::span<const double> b);

  double angle() const { return std::atan2(imaginary_, real_) / 4; }
  /// What it takes from the sum of a^2 b^2.
  double gain() const {
    return (real_ > 0 ? imaginary_ * imaginary_ / (modulus_ + real_) : modulus_ - real_) / 8;
  }
  /// The gain over what is left, which is only rounding or noise if a butterfly mixed the two.
  double clarity() const {
    return bound_ > 0 ? 8 * gain() / std::max(bound_ - modulus_, 1e-14 * bound_) : 0;
  }

 private:
  double real_;  // Of the sum of z^4.
  double imaginary_;
  double modulus_;
  double bound_;  // The sum of |z|^4.
};

}  // namespace orthonet::search
