#pragma once

// The catalogue's transforms, entry by entry from their definitions.

#include <bit>
#include <cmath>
#include <numbers>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "orthonet/matrix.hpp"

namespace orthonet::test {

/// Calls `entry(k, n)` for row k and column n.
template <class Entry>
Matrix<double> apply_entries(const Matrix<double>& x, const Entry& entry) {
  Matrix<double> y(x.rows(), x.cols());
  for (std::size_t k = 0; k < x.cols(); ++k) {
    for (std::size_t n = 0; n < x.cols(); ++n) {
      const double value = entry(k, n);
      for (std::size_t r = 0; r < x.rows(); ++r) y(r, k) += value * x(r, n);
    }
  }
  return y;
}

/// The named transform of each row of `x`.
inline Matrix<double> textbook(std::string_view name, const Matrix<double>& x) {
  using Index = std::size_t;
  const Index size = name == "dft" ? x.cols() / 2 : x.cols();
  // Angles are whole multiples of pi / 4N, which keeps large ones exact.
  std::vector<double> table(8 * size);
  for (Index i = 0; i < table.size(); ++i) {
    table[i] = std::cos(std::numbers::pi * static_cast<double>(i) / static_cast<double>(4 * size));
  }
  const auto cos = [&](Index i) { return table[i % table.size()]; };
  const auto sin = [&](Index i) { return cos(i + 6 * size); };
  const double one = 1 / std::sqrt(static_cast<double>(size));
  const double two = std::numbers::sqrt2 * one;

  const auto dct2 = [&](Index k, Index n) {
    return (k == 0 ? one : two) * cos(2 * k * (2 * n + 1));
  };
  const auto dst2 = [&](Index k, Index n) {
    return (k + 1 == size ? one : two) * sin(2 * (k + 1) * (2 * n + 1));
  };
  const auto with = [&](const auto& entry) { return apply_entries(x, entry); };
  if (name == "dct2") return with(dct2);
  if (name == "dst2") return with(dst2);
  if (name == "dct3") return with([&](Index k, Index n) { return dct2(n, k); });
  if (name == "dst3") return with([&](Index k, Index n) { return dst2(n, k); });
  if (name == "dct4")
    return with([&](Index k, Index n) { return two * cos((2 * k + 1) * (2 * n + 1)); });
  if (name == "dst4")
    return with([&](Index k, Index n) { return two * sin((2 * k + 1) * (2 * n + 1)); });
  if (name == "fct2" || name == "mfct2")
    return with([&](Index k, Index n) { return cos(2 * k * (2 * n + 1)); });
  if (name == "hartley") {
    return with([&](Index k, Index n) { return one * (cos(8 * k * n) + sin(8 * k * n)); });
  }
  if (name == "rfft") {
    return with([&](Index k, Index n) {
      const Index angle = 8 * ((k + 1) / 2) * n;
      if (k == 0 || k + 1 == size) return one * cos(angle);
      return two * (k % 2 == 1 ? cos(angle) : -sin(angle));
    });
  }
  if (name == "dft") {
    return with([&](Index k, Index n) {
      const Index angle = 8 * (k / 2) * (n / 2);
      if (k % 2 == n % 2) return one * cos(angle);
      return one * (k % 2 == 0 ? sin(angle) : -sin(angle));
    });
  }
  if (name == "hadamard") {
    return with([&](Index k, Index n) { return std::popcount(k & n) % 2 == 0 ? one : -one; });
  }
  if (name == "haar") {
    return with([&](Index k, Index n) {
      if (k == 0) return one;
      const Index span = size / std::bit_floor(k);
      if (n / span != k - std::bit_floor(k)) return 0.0;
      return (n % span < span / 2 ? 1 : -1) / std::sqrt(static_cast<double>(span));
    });
  }
  throw std::invalid_argument("no definition of this transform");
}

}  // namespace orthonet::test
