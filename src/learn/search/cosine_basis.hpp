#pragma once

#include <cstddef>

#include "learn/search/rotation_network.hpp"
#include "orthonet/matrix.hpp"

// The DCT-II of a picture of any shape, where the catalogue has only powers of two. A signal is a
// picture of height 1.
namespace orthonet::search {

/// Q A Q' for the exact DCT Q.
Matrix<double> turned_by_dct(MatrixView<const double> symmetric, std::size_t height);

/// The DCT as a network. Its recursion halves each side down to its odd factor m, which then takes
/// about m / 2 stages, so it is fast only if m is small.
RotationNetwork exact_dct(std::size_t height, std::size_t width);
/// A number of stages that is enough for `exact_dct`, and its number of butterflies.
std::size_t dct_stages(std::size_t height, std::size_t width);
std::size_t dct_butterflies(std::size_t height, std::size_t width);

/// Each side cut into powers of two, as 28 into 16, 8 and 4, with a DCT on each piece.
RotationNetwork piecewise_dct(std::size_t height, std::size_t width);

}  // namespace orthonet::search
