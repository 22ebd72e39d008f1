#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <span>
#include <utility>
#include <vector>

#include "orthonet/matrix.hpp"

namespace orthonet {

/// Seeded random numbers that are the same with every standard library, which the standard
/// promises of its engines but not of its distributions.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }
  /// In [low, high).
  double uniform(double low = 0, double high = 1) {
    return low + (high - low) * (static_cast<double>(bits() >> 11) * 0x1p-53);
  }
  /// In [0, bound). The remainder's bias is below bound / 2^64.
  std::size_t below(std::size_t bound) { return bits() % bound; }
  double normal();

  template <class T>
  void shuffle(std::span<T> items) {
    for (std::size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[below(i)]);
  }
  std::vector<std::size_t> permutation(std::size_t size);

  std::vector<double> uniform_vector(std::size_t size, double low, double high);
  Matrix<double> uniform_matrix(std::size_t rows, std::size_t cols, double low, double high);
  Matrix<double> normal_matrix(std::size_t rows, std::size_t cols);

 private:
  std::mt19937_64 engine_;
};

}  // namespace orthonet
