#pragma once

#include <cstddef>

#include "orthonet/transform.hpp"

namespace orthonet::search {

struct NetworkSize {
  std::size_t stages = 0;  ///< Enough; a network may take fewer.
  std::size_t butterflies = 0;
};

/// The DCT-II of an odd number of points, as rotations with signs as the gains of the outputs. A
/// prime factor p takes about p / 2 stages, so it is fast only if all of them are small.
Transform odd_dct(std::size_t size);
NetworkSize odd_dct_size(std::size_t size);

}  // namespace orthonet::search
