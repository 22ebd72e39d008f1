// On an odd number of points the DCT-II is the real Fourier transform, but for order and signs.
// That splits along the factors of the size, down to a dense block for each prime.
#include "learn/search/odd_cosine.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <ranges>
#include <tuple>
#include <utility>

#include "learn/search/rotation_network.hpp"
#include "learn/search/separation.hpp"
#include "transform/network_builder.hpp"

namespace orthonet::search {
namespace {

constexpr double kEighthTurn = std::numbers::pi / 4;

double turns(std::size_t numerator, std::size_t denominator) {
  return 2 * std::numbers::pi * static_cast<double>(numerator % denominator) /
         static_cast<double>(denominator);
}

// All powers of the smallest prime factor, since coprime parts need no twiddles between them; or
// one of them, if there is no other factor. A prime gives itself.
std::size_t outer_factor(std::size_t size) {
  std::size_t prime = 3;
  while (size % prime != 0) prime += 2;
  std::size_t power = prime;
  while (size / power % prime == 0) power *= prime;
  return power == size ? prime : power;
}

// The complex sum of x(j) exp(2 pi i j k / n), for k up to n / 2, has its real part in place k and
// its imaginary part in place n - k.
struct Spectrum {
  Signals parts;

  std::pair<Signal, Signal> get(std::size_t k) const {
    const std::size_t mirror = parts.size() - k;
    return k < mirror ? std::pair(parts[k], parts[mirror]) : std::pair(parts[mirror], -parts[k]);
  }

  void set(std::size_t k, std::pair<Signal, Signal> value) {
    const std::size_t mirror = parts.size() - k;
    parts[std::min(k, mirror)] = value.first;
    parts[std::max(k, mirror)] = k < mirror ? value.second : -value.second;
  }
};

class FourierBuilder {
 public:
  explicit FourierBuilder(RotationNetwork& network) : network_(network) {}

  Spectrum transform(const Signals& x) {
    if (x.size() == 1) return {x};
    const std::size_t outer = outer_factor(x.size());
    return outer == x.size() ? of_prime(x) : of_product(x, outer, x.size() / outer);
  }

 private:
  void turn(Signal a, Signal b, double angle) {
    network_.add({a.wire, b.wire, angle * a.factor * b.factor});
  }

  // Any orthogonal n x n matrix, in n stages. The order of elimination is that of Clements et al.
  // (Optica, 2016): the diagonals below the main one are cleared in turn, from the input and from
  // the output side.
  Signals multiply(Matrix<double> matrix, Signals x) {
    const auto n = static_cast<Wire>(matrix.rows());
    std::vector<Rotation> on_outputs;
    for (Wire diagonal = 0; diagonal + 1 < n; ++diagonal) {
      if (diagonal % 2 == 1) {
        for (Wire column = 0, row = n - 1 - diagonal; row < n; ++column, ++row) {
          on_outputs.push_back(
              {row - 1, row, std::atan2(matrix(row, column), matrix(row - 1, column))});
          rotate(matrix, on_outputs.back());
        }
        continue;
      }
      Matrix<double> columns = matrix.transposed();
      for (Wire step = 0; step <= diagonal; ++step) {
        const Wire row = n - 1 - step;
        const Wire column = diagonal - step;
        const double angle = std::atan2(-columns(column, row), columns(column + 1, row));
        rotate(columns, {column, column + 1, angle});
        turn(x[column], x[column + 1], angle);
      }
      matrix = columns.transposed();
    }
    for (Wire i = 0; i < n; ++i) x[i] = matrix(i, i) < 0 ? -x[i] : x[i];
    for (const Rotation& r : on_outputs | std::views::reverse)
      turn(x[r.first], x[r.second], -r.angle);
    return x;
  }

  // After a fold, the real parts need only the sums and the imaginary parts only the differences.
  Spectrum of_prime(const Signals& x) {
    const std::size_t size = x.size();
    const std::size_t half = size / 2;
    Signals sums{x[0]};
    Signals differences;
    for (std::size_t j = 1; j <= half; ++j) {
      turn(x[j], x[size - j], kEighthTurn);
      sums.push_back(x[j]);
      differences.push_back(-x[size - j]);
    }
    const auto weight = [](std::size_t index) { return index == 0 ? 1 : std::numbers::sqrt2; };
    Matrix<double> cosines(half + 1, half + 1);
    Matrix<double> sines(half, half);
    for (std::size_t k = 0; k <= half; ++k) {
      for (std::size_t j = 0; j <= half; ++j) {
        const double scale = weight(k) * weight(j) / std::sqrt(static_cast<double>(size));
        cosines(k, j) = scale * std::cos(turns(j * k, size));
        if (j * k > 0) sines(k - 1, j - 1) = scale * std::sin(turns(j * k, size));
      }
    }
    Spectrum result{multiply(std::move(cosines), std::move(sums))};
    const Signals imaginary = multiply(std::move(sines), std::move(differences));
    result.parts.insert(result.parts.end(), imaginary.rbegin(), imaginary.rend());
    return result;
  }

  // The transform of real + i imaginary, from those of its two parts.
  std::vector<std::pair<Signal, Signal>> of_complex(const Signals& real, const Signals& imaginary) {
    const std::size_t size = real.size();
    const Signals u = transform(real).parts;
    const Signals v = transform(imaginary).parts;
    std::vector<std::pair<Signal, Signal>> result(size, {u[0], v[0]});
    for (std::size_t k = 1; k <= size / 2; ++k) {
      turn(u[k], v[size - k], kEighthTurn);
      turn(v[k], u[size - k], kEighthTurn);
      result[k] = {-v[size - k], v[k]};
      result[size - k] = {u[k], -u[size - k]};
    }
    return result;
  }

  // Good and Thomas's indexing if the factors are coprime, and otherwise Cooley and Tukey's.
  Spectrum of_product(const Signals& x, std::size_t outer, std::size_t inner) {
    const std::size_t size = x.size();
    const bool coprime = std::gcd(outer, inner) == 1;
    const auto outer_index = [&](std::size_t k) { return coprime ? k % outer : k / inner; };
    std::vector<Spectrum> lines;
    Signals means;
    for (std::size_t line = 0; line < outer; ++line) {
      Signals points;
      for (std::size_t j = 0; j < inner; ++j) {
        points.push_back(x[(outer * j + (coprime ? inner : 1) * line) % size]);
      }
      means.push_back(lines.emplace_back(transform(points)).parts[0]);
    }
    const Spectrum of_means = transform(means);
    Spectrum result{Signals(size, of_means.parts[0])};
    for (std::size_t k = inner; k <= size / 2; k += inner)
      result.set(k, of_means.get(outer_index(k)));
    for (std::size_t residue = 1; residue <= inner / 2; ++residue) {
      Signals real(outer);
      Signals imaginary(outer);
      for (std::size_t line = 0; line < outer; ++line) {
        std::tie(real[line], imaginary[line]) = lines[line].get(residue);
        if (!coprime && line > 0) turn(real[line], imaginary[line], -turns(line * residue, size));
      }
      const auto values = of_complex(real, imaginary);
      for (std::size_t k = residue; k < size; k += inner) result.set(k, values[outer_index(k)]);
    }
    return result;
  }

  RotationNetwork& network_;
};

}  // namespace

// Output k sums x(j) cos(2 pi u k / 4n), where u is 2j + 1 or its negative, whichever is 1
// modulo 4. As 4 and n are coprime, that angle is nk quarter turns and the angle of point u / 4
// modulo n.
Transform odd_dct(std::size_t size) {
  const std::size_t quarter = ((size % 4 == 1 ? 3 * size : size) + 1) / 4;
  Signals points(size);
  for (Wire j = 0; j < size; ++j) {
    points[(j % 2 == 0 ? quarter + j / 2 : quarter + size - (j + 1) / 2) % size] = {j};
  }
  RotationNetwork network(size);
  const Spectrum spectrum = FourierBuilder(network).transform(points);
  Wiring wiring = network.wiring();
  std::vector<double> signs;
  for (std::size_t k = 0; k < size; ++k) {
    Signal output = spectrum.parts[0];
    if (k > 0) {
      const auto [real, imaginary] = spectrum.get(k);
      output = std::array{real, -imaginary, -real, imaginary}[size * k % 4];
    }
    wiring.outputs[k] = output.wire;
    signs.push_back(output.factor);
  }
  return {std::move(wiring), Neuron::rotation, network.angles(), {.outputs = std::move(signs)}};
}

NetworkSize odd_dct_size(std::size_t size) {
  if (size <= 3) return {size - 1, size - 1};
  const std::size_t outer = outer_factor(size);
  if (outer == size) return {2 + size / 2, size / 2 * (size / 2 + 1)};
  const std::size_t inner = size / outer;
  const std::size_t between = std::gcd(outer, inner) == 1 ? 1 : 2;
  const NetworkSize first = odd_dct_size(inner);
  const NetworkSize second = odd_dct_size(outer);
  return {
      first.stages + second.stages + between,
      outer * first.butterflies + inner * second.butterflies + inner / 2 * (outer - 1) * between};
}

}  // namespace orthonet::search
