#pragma once

#include <cstddef>
#include <span>

// The two loops that a greedy search for rotations spends its time in.
namespace orthonet {

/// Takes (a, b) to (cosine a + sine b, cosine b - sine a), element by element.
void rotate_rows(std::span<double> a, std::span<double> b, double cosine, double sine);

struct Pivot {
  std::size_t index = 0;
  double score = 0;
};

/// The first place where row^2 * weights is largest. If it is nowhere positive, the score is 0.
Pivot find_pivot(std::span<const double> row, std::span<const double> weights);

/// Likewise for row^2 * (1 + `bonus` g^2 / (g^2 + 32 row^2)), where g is `diagonal` less `own`. The
/// fraction is near 1 if the rotation that removes the entry is a small one, and 0 at 45 degrees.
Pivot find_gentle_pivot(std::span<const double> row, std::span<const double> diagonal, double own,
                        double bonus);

}  // namespace orthonet
