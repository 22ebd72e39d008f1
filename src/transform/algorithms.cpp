#include "transform/algorithms.hpp"

#include <algorithm>
#include <bit>
#include <numbers>
#include <utility>

namespace orthonet::algorithms {
namespace {

using std::numbers::pi;
constexpr double kRootHalf = std::numbers::sqrt2 / 2;

std::size_t levels(std::size_t size) {
  return std::countr_zero(size);
}

// No double is the root of a half. Levels take the two nearest in turn, or the errors would add up.
double root_half(std::size_t size) {
  return levels(size) % 2 == 1 ? kRootHalf : 0.5 / kRootHalf;
}

double pi_times(std::size_t numerator, std::size_t denominator) {
  return pi * static_cast<double>(numerator) / static_cast<double>(denominator);
}

// The even and the odd points, of `width` signals each.
std::pair<Signals, Signals> decimate(const Signals& x, std::size_t width = 1) {
  std::pair<Signals, Signals> halves;
  for (std::size_t i = 0; i < x.size(); ++i) {
    (i / width % 2 == 0 ? halves.first : halves.second).push_back(x[i]);
  }
  return halves;
}

Signals alternated(Signals x) {
  for (std::size_t n = 1; n < x.size(); n += 2) x[n] = -x[n];
  return x;
}

// A sine transform is the cosine transform of the alternated signal, read backwards.
Signals sine_from(Algorithm cosine, NetworkBuilder& network, const Signals& x, std::size_t first) {
  Signals y = cosine(network, alternated(x), first);
  std::ranges::reverse(y);
  return y;
}

// A network of trainable rotations, with signs as the gains of its outputs.
Signals embed(const Transform& part, NetworkBuilder& network, const Signals& x, std::size_t first) {
  Signals wires(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) wires[part.wiring().inputs[i]] = x[i];
  auto angle = part.weights().begin();
  for (const Stage& stage : part.wiring().stages) {
    for (const Butterfly& pair : stage.butterflies) {
      network.rotate(first, wires[pair.first], wires[pair.second], *angle++);
    }
    ++first;
  }
  Signals y;
  for (const Wire wire : part.wiring().outputs) y.push_back(wires[wire]);
  for (std::size_t k = 0; k < part.gains().outputs.size(); ++k)
    y[k].factor *= part.gains().outputs[k];
  return y;
}

// The paper's two-stage recursion: additions on the way down, rotations on the way up. The DCT-IV
// follows the same one, with its frequencies moved by a half.
struct CosineRecursion {
  enum class Kind { dct2, unnormalised_dct2, dct4 };

  NetworkBuilder& network;
  Kind kind;
  std::size_t last_addition;       // A stage; the rotations that make 2^m outputs come m after it.
  const Transform* odd = nullptr;  // Where the recursion ends, unless that is at one point.

  Signals operator()(const Signals& x) const {
    const std::size_t size = x.size();
    if (size % 2 == 1) return odd == nullptr ? x : embed(*odd, network, x, last_addition + 1);
    // Equation (3).
    auto [a, b] = decimate(x);
    for (std::size_t n = 0; n < size / 2; ++n) {
      network.add_and_subtract(last_addition + 1 - levels(size), a[n], b[n],
                               kind == Kind::unnormalised_dct2 ? 1 : root_half(size));
    }
    a = (*this)(a);
    b = (*this)(alternated(std::move(b)));
    return kind == Kind::dct4 ? join_dct4(a, b) : join_dct2(a, b);
  }

  // Equation (2).
  Signals join_dct2(const Signals& a, const Signals& b) const {
    const std::size_t half = a.size();
    const std::size_t odd_stages = odd == nullptr ? 0 : odd->wiring().stages.size() + 1;
    const std::size_t stage = last_addition + odd_stages + levels(half);
    Signals y(2 * half);
    y[0] = a[0];
    y[half] = b[0];
    if (kind == Kind::unnormalised_dct2) network.multiply(stage, y[half], kRootHalf);
    for (std::size_t k = 1; k < half; ++k) {
      network.rotate(stage, y[k] = a[k], y[2 * half - k] = b[half - k], pi_times(k, 4 * half));
    }
    return y;
  }

  Signals join_dct4(const Signals& a, const Signals& b) const {
    const std::size_t half = a.size();
    const std::size_t stage = last_addition + 1 + levels(half);
    Signals y(2 * half);
    for (std::size_t k = 0; k < half; ++k) {
      network.rotate(stage, y[k] = a[k], y[2 * half - 1 - k] = b[half - 1 - k],
                     pi_times(2 * k + 1, 8 * half));
    }
    return y;
  }
};

Signals cosine(CosineRecursion::Kind kind, NetworkBuilder& network, const Signals& x,
               std::size_t first) {
  return CosineRecursion{network, kind, first + levels(x.size()) - 1}(x);
}

// Multiplies re + i im by exp(-i angle). A half turn is only a change of sign, which leaves the
// trainable angle nearer to the identity that learning starts from.
void twiddle(NetworkBuilder& network, std::size_t stage, Signal& re, Signal& im, double angle) {
  if (angle > pi / 2) {
    re = -re;
    im = -im;
    angle -= pi;
  }
  network.rotate(stage, re, im, angle);
}

// (a, b) becomes (a + b, a - b) / sqrt(2), by a trainable butterfly.
void average_and_difference(NetworkBuilder& network, std::size_t stage, Signal& a, Signal& b) {
  network.rotate(stage, a, b, pi / 4);
  b = -b;
}

}  // namespace

Signals dct2(NetworkBuilder& network, const Signals& x, std::size_t first) {
  return cosine(CosineRecursion::Kind::dct2, network, x, first);
}

Signals dct2_from_odd(NetworkBuilder& network, const Signals& x, const Transform& odd) {
  const std::size_t last_addition = network.depth() + levels(x.size()) - 1;
  return CosineRecursion{network, CosineRecursion::Kind::dct2, last_addition, &odd}(x);
}

Signals fct2(NetworkBuilder& network, const Signals& x, std::size_t first) {
  return cosine(CosineRecursion::Kind::unnormalised_dct2, network, x, first);
}

Signals dct4(NetworkBuilder& network, const Signals& x, std::size_t first) {
  return cosine(CosineRecursion::Kind::dct4, network, x, first);
}

Signals dst2(NetworkBuilder& network, const Signals& x, std::size_t first) {
  return sine_from(dct2, network, x, first);
}

Signals dst4(NetworkBuilder& network, const Signals& x, std::size_t first) {
  return sine_from(dct4, network, x, first);
}

Signals dft(NetworkBuilder& network, const Signals& x, std::size_t first) {
  const std::size_t points = x.size() / 2;
  if (points == 1) return x;
  auto [even, odd] = decimate(x, 2);
  even = dft(network, even, first);
  odd = dft(network, odd, first);
  const std::size_t stage = first + 2 * (levels(points) - 1);
  for (std::size_t k = 1; k < points / 2; ++k) {
    twiddle(network, stage, odd[2 * k], odd[2 * k + 1], pi_times(2 * k, points));
  }
  for (std::size_t i = 0; i < points; ++i) {
    network.add_and_subtract(stage + 1, even[i], odd[i], root_half(points));
  }
  even.insert(even.end(), odd.begin(), odd.end());
  return even;
}

Signals rfft(NetworkBuilder& network, const Signals& x, std::size_t first) {
  const std::size_t size = x.size();
  if (size == 1) return x;
  auto [even, odd] = decimate(x);
  even = rfft(network, even, first);
  odd = rfft(network, odd, first);
  const std::size_t stage = first + 2 * (levels(size) - 1);
  const std::size_t half = size / 2;
  Signals y(size);
  network.add_and_subtract(stage + 1, y.front() = even[0], y.back() = odd[0], root_half(size));
  if (size == 2) return y;
  // X(N/4) = E(N/4) - i O(N/4), both of which are real.
  y[half - 1] = even.back();
  y[half] = -odd.back();
  // X(k) = E(k) + w^k O(k), and X(N/2 - k) is the conjugate of E(k) - w^k O(k).
  for (std::size_t k = 1; k < size / 4; ++k) {
    const std::size_t re = 2 * k - 1;
    const std::size_t mirror = size - 2 * k - 1;
    twiddle(network, stage, odd[re], odd[re + 1], pi_times(2 * k, size));
    for (const std::size_t part : {0, 1}) {
      network.add_and_subtract(stage + 1, y[re + part] = even[re + part],
                               y[mirror + part] = odd[re + part], root_half(size));
    }
    y[mirror + 1] = -y[mirror + 1];
  }
  return y;
}

// H(k) = E(k) + O(k) cos(a) + O(N/2 - k) sin(a), for a = 2 pi k / N. H(N/2 + k) subtracts instead.
Signals hartley(NetworkBuilder& network, const Signals& x, std::size_t first) {
  const std::size_t half = x.size() / 2;
  if (half == 0) return x;
  auto [even, odd] = decimate(x);
  even = hartley(network, even, first);
  odd = hartley(network, odd, first);
  const std::size_t stage = first + 2 * levels(half);
  for (std::size_t k = 1; k < half / 2; ++k) {
    network.rotate(stage, odd[k], odd[half - k], pi_times(k, half));
    odd[half - k] = -odd[half - k];
  }
  for (std::size_t k = 0; k < half; ++k) {
    network.add_and_subtract(stage + 1, even[k], odd[k], root_half(x.size()));
  }
  even.insert(even.end(), odd.begin(), odd.end());
  return even;
}

Signals hadamard(NetworkBuilder& network, const Signals& x, std::size_t first) {
  Signals y = x;
  for (std::size_t distance = 1; distance < x.size(); distance *= 2) {
    for (std::size_t i = 0; i < x.size(); ++i) {
      if ((i & distance) != 0) continue;
      average_and_difference(network, first + levels(distance), y[i], y[i + distance]);
    }
  }
  return y;
}

Signals haar(NetworkBuilder& network, const Signals& x, std::size_t first) {
  if (x.size() == 1) return x;
  auto [averages, details] = decimate(x);
  for (std::size_t n = 0; n < averages.size(); ++n) {
    average_and_difference(network, first, averages[n], details[n]);
  }
  Signals y = haar(network, averages, first + 1);
  y.insert(y.end(), details.begin(), details.end());
  return y;
}

}  // namespace orthonet::algorithms
