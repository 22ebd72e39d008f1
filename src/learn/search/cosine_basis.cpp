#include "learn/search/cosine_basis.hpp"

#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>
#include <ranges>

#include "kernels/product.hpp"
#include "learn/search/common.hpp"
#include "learn/search/jacobi.hpp"
#include "learn/search/separation.hpp"
#include "transform/algorithms.hpp"

namespace orthonet::search {
namespace {

Matrix<double> dense_dct(std::size_t size) {
  const auto n = static_cast<double>(size);
  Matrix<double> matrix(size, size);
  for (std::size_t k = 0; k < size; ++k) {
    for (std::size_t j = 0; j < size; ++j) {
      const auto phase = static_cast<double>((2 * j + 1) * k % (4 * size));
      matrix(k, j) = std::sqrt((k == 0 ? 1 : 2) / n) * std::cos(std::numbers::pi * phase / (2 * n));
    }
  }
  return matrix;
}

// Transforms each row of `pictures`.
Matrix<double> apply_separable(MatrixView<const double> pictures, const Matrix<double>& down,
                               const Matrix<double>& across) {
  if (down.rows() == 1) return product(pictures, transposed(across));
  Matrix<double> result(pictures.rows(), pictures.cols());
  Matrix<double> halfway(down.rows(), across.rows());
  for (std::size_t r = 0; r < pictures.rows(); ++r) {
    const MatrixView<const double> picture(pictures.row(r).data(), down.rows(), across.rows());
    multiply(picture, transposed(across), halfway);
    multiply(down, halfway, {result.row(r).data(), down.rows(), across.rows()});
  }
  return result;
}

RotationNetwork separable(const RotationNetwork& down, const RotationNetwork& across) {
  RotationNetwork network(down.size() * across.size());
  const auto add_lines = [&](const RotationNetwork& line, std::size_t step, std::size_t line_step) {
    std::vector<Wire> wires(line.size());
    for (std::size_t index = 0; index < network.size() / line.size(); ++index) {
      for (std::size_t i = 0; i < wires.size(); ++i) {
        wires[i] = static_cast<Wire>(index * line_step + i * step);
      }
      network.add(line, wires);
    }
  };
  add_lines(across, 1, across.size());
  add_lines(down, across.size(), 1);
  return network;
}

RotationNetwork piecewise_line(std::size_t size) {
  RotationNetwork network(size);
  for (std::size_t first = 0; first < size;) {
    std::vector<Wire> wires(std::bit_floor(size - first));
    std::iota(wires.begin(), wires.end(), static_cast<Wire>(first));
    network.add(RotationNetwork(Transform::known("dct2", wires.size())), wires);
    first += wires.size();
  }
  return network;
}

// Adds any orthogonal n x n matrix, on the wires from `first` on, in n stages; returns the signs
// that its outputs then need. The order of elimination is that of Clements et al. (Optica, 2016):
// the diagonals below the main one are cleared in turn, from the input and the output side.
std::vector<double> add_orthogonal(RotationNetwork& network, Matrix<double> matrix, Wire first) {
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
      network.add({first + column, first + column + 1, angle});
    }
    matrix = columns.transposed();
  }
  std::vector<double> signs = diagonal_of(matrix);
  for (double& sign : signs) sign = sign < 0 ? -1 : 1;
  for (const Rotation& r : on_outputs | std::views::reverse) {
    network.add({first + r.first, first + r.second, -r.angle * signs[r.first] * signs[r.second]});
  }
  return signs;
}

// After a fold about the centre, the even outputs need only the sums and the odd only the
// differences.
Transform odd_dct(std::size_t size) {
  RotationNetwork network(size);
  Matrix<double> columns = dense_dct(size).transposed();
  for (Wire i = 0; i < size / 2; ++i) {
    const Rotation fold{i, static_cast<Wire>(size - 1 - i), std::numbers::pi / 4};
    network.add(fold);
    rotate(columns, fold);
  }
  std::vector<Wire> outputs(size);
  std::vector<double> signs(size);
  for (const Wire parity : {0U, 1U}) {
    const auto first = static_cast<Wire>(parity * (size + 1) / 2);
    const std::size_t count = (size + 1 - parity) / 2;
    Matrix<double> block(count, count);
    for (std::size_t k = 0; k < count; ++k) {
      for (std::size_t j = 0; j < count; ++j) block(k, j) = columns(first + j, 2 * k + parity);
    }
    const std::vector<double> block_signs = add_orthogonal(network, std::move(block), first);
    for (Wire k = 0; k < count; ++k) {
      outputs[2 * k + parity] = first + k;
      signs[2 * k + parity] = block_signs[k];
    }
  }
  Wiring wiring = network.wiring();
  wiring.outputs = std::move(outputs);
  return {std::move(wiring), Neuron::rotation, network.angles(), {.outputs = std::move(signs)}};
}

RotationNetwork exact_line(std::size_t size) {
  NetworkBuilder builder(size, "dct2");
  const Transform odd = odd_dct(size >> std::countr_zero(size));
  const Signals outputs = algorithms::dct2_from_odd(builder, builder.inputs(), odd);
  return RotationNetwork(std::move(builder).finish(outputs));
}

std::size_t line_stages(std::size_t size) {
  if (size <= 3) return size - 1;
  return size % 2 == 1 ? 1 + (size + 1) / 2 : 2 + line_stages(size / 2);
}

std::size_t line_butterflies(std::size_t size) {
  return size % 2 == 1 ? size / 2 * (size / 2 + 1) : size - 1 + 2 * line_butterflies(size / 2);
}

}  // namespace

Matrix<double> turned_by_dct(MatrixView<const double> symmetric, std::size_t height) {
  const std::size_t width = symmetric.rows() / height;
  if (!known_of_shape(height, width).empty()) {
    return turned(KnownShape{"dct2", height, width}.make(), symmetric);
  }
  const Matrix<double> down = dense_dct(height);
  const Matrix<double> across = dense_dct(width);
  return apply_separable(apply_separable(symmetric, down, across).transposed(), down, across);
}

RotationNetwork exact_dct(std::size_t height, std::size_t width) {
  return separable(exact_line(height), exact_line(width));
}

std::size_t dct_stages(std::size_t height, std::size_t width) {
  return line_stages(height) + line_stages(width);
}

std::size_t dct_butterflies(std::size_t height, std::size_t width) {
  return height * line_butterflies(width) + width * line_butterflies(height);
}

RotationNetwork piecewise_dct(std::size_t height, std::size_t width) {
  return separable(piecewise_line(height), piecewise_line(width));
}

}  // namespace orthonet::search
