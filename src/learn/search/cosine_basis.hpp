#pragma once

#include <cstddef>

#include "learn/search/odd_cosine.hpp"
#include "orthonet/matrix.hpp"

// The DCT-II of a picture of any shape, where the catalogue has only powers of two. A signal is a
// picture of height 1.
namespace orthonet::search {

/// Q A Q' for the exact DCT Q.
Matrix<double> turned_by_dct(MatrixView<const double> symmetric, std::size_t height);

/// The DCT as a network, which is fast only if the sides' prime factors are small.
Transform exact_dct(std::size_t height, std::size_t width);
NetworkSize dct_size(std::size_t height, std::size_t width);

/// A stand-in for the DCT of any shape, which aims for `stages` and always fits in about 2 log2 N.
/// A side whose DCT is too deep is cut in two pieces whose bases overlap smoothly, as in the MDCT.
/// A plain cut would cost a smooth signal ten times as much coding gain.
Transform lapped_dct(std::size_t height, std::size_t width, std::size_t stages);

}  // namespace orthonet::search
