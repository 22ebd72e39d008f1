#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "learn/search/common.hpp"

// The textbook transforms that a search tries: the catalogue where the size is a power of two, and
// the DCT and its inverse elsewhere.
namespace orthonet::search {

/// A textbook transform of a signal (a height of 1) or of a picture.
struct KnownShape {
  std::string_view name;
  std::size_t height = 1;
  std::size_t width = 1;

  Transform make() const;
  /// Such as "dct2" or "dct2 8x8".
  std::string label() const;
};

/// Those of this shape. The budget only spares the making of a DCT with a large prime factor; the
/// caller still has to check what it makes.
std::vector<KnownShape> known_of_shape(std::size_t height, std::size_t width, Budget budget);

/// Those of every shape with `size` numbers, signals first.
std::vector<KnownShape> known_of_size(std::size_t size, Budget budget);

/// The heights that rows of `size` numbers may have: 1, then that of `shape` or of a square.
/// Throws std::invalid_argument if `shape` does not fit.
std::vector<std::size_t> likely_heights(std::size_t size, std::span<const std::size_t> shape);

}  // namespace orthonet::search
