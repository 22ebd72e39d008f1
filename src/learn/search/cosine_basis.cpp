#include "learn/search/cosine_basis.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

#include "kernels/product.hpp"
#include "learn/search/jacobi.hpp"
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

NetworkSize line_size(std::size_t size) {
  if (size == 2) return {1, 1};
  if (size % 2 == 1) return odd_dct_size(size);
  const NetworkSize half = line_size(size / 2);
  return {2 + half.stages, size - 1 + 2 * half.butterflies};
}

// The even size nearest to a half that leaves both pieces an exact transform in `stages`. Failing
// that it is a power of two, and the rest is cut again.
std::size_t first_piece(std::size_t size, std::size_t stages) {
  for (std::size_t smaller = size / 2; 5 * smaller >= size; --smaller) {
    for (const std::size_t first : {size - smaller, smaller}) {
      if (first % 2 == 0 && 2 + line_size(first / 2).stages <= stages &&
          line_size(size - first).stages <= stages) {
        return first;
      }
    }
  }
  return std::bit_floor(2 * size / 3);
}

// Each line and each piece starts a stage of its own, and `finish` packs them together.
class CosineBuilder {
 public:
  CosineBuilder(std::size_t height, std::size_t width)
      : builder_(height * width, "dct2"), grid_(builder_.inputs()), width_(width) {}

  void transform_rows(std::size_t stages) { transform_lines(width_, 1, width_, stages); }
  void transform_columns(std::size_t stages) {
    transform_lines(grid_.size() / width_, width_, 1, stages);
  }

  Transform finish() && {
    const Transform loose = std::move(builder_).finish(grid_);
    const RotationNetwork packed(loose);
    Wiring wiring = packed.wiring();
    wiring.outputs = loose.wiring().outputs;
    return {std::move(wiring),
            Neuron::rotation,
            packed.angles(),
            {.outputs = RotationForm(loose).output_signs}};
  }

 private:
  void transform_lines(std::size_t size, std::size_t step, std::size_t line_step,
                       std::size_t stages) {
    Signals line(size);
    for (std::size_t index = 0; index < grid_.size() / size; ++index) {
      for (std::size_t i = 0; i < size; ++i) line[i] = grid_[index * line_step + i * step];
      line = lapped(line, stages);
      for (std::size_t i = 0; i < size; ++i) grid_[index * line_step + i * step] = line[i];
    }
  }

  Signals dct2(const Signals& x) {
    return algorithms::dct2_from_odd(builder_, x, odd_dct(x.size() >> std::countr_zero(x.size())));
  }

  // Of an even size: rotations, a DCT-II and a DST-II of half the size, and sums and differences.
  Signals dct4(Signals x) {
    const std::size_t half = x.size() / 2;
    const std::size_t first_stage = builder_.depth();
    Signals cosines(half);
    Signals sines(half);
    for (std::size_t j = 0; j < half; ++j) {
      const double share = static_cast<double>(2 * j + 1) / static_cast<double>(8 * half);
      builder_.rotate(first_stage, cosines[j] = x[j], sines[j] = x[2 * half - 1 - j],
                      std::numbers::pi * share);
      if (j % 2 == 1) sines[j] = -sines[j];
    }
    cosines = dct2(cosines);
    sines = dct2(sines);
    const std::size_t last_stage = builder_.depth();
    x.front() = cosines[0];
    x.back() = -sines[0];
    for (std::size_t k = 1; k < half; ++k) {
      builder_.add_and_subtract(last_stage, x[2 * k] = cosines[k], x[2 * k - 1] = sines[half - k],
                                1 / std::numbers::sqrt2);
    }
    return x;
  }

  // A sine window folds the samples around the cut, so that the first piece ends odd, as the basis
  // of the DCT-IV does, and the second starts even, as that of the DCT-II does.
  Signals lapped(const Signals& x, std::size_t stages) {
    if (x.size() <= 4 || stages == 0 || line_size(x.size()).stages <= stages) return dct2(x);
    const auto cut = x.begin() + static_cast<std::ptrdiff_t>(first_piece(x.size(), stages - 1));
    Signals first(x.begin(), cut);
    Signals second(cut, x.end());
    const std::size_t overlap = std::min(first.size(), second.size());
    const std::size_t stage = builder_.depth();
    for (std::size_t i = 0; i < overlap; ++i) {
      const double share = (static_cast<double>(i) + 0.5) / static_cast<double>(overlap);
      builder_.rotate(stage, second[i], first[first.size() - 1 - i],
                      std::numbers::pi / 4 * (1 - share));
    }
    Signals y = dct4(std::move(first));
    std::ranges::copy(lapped(second, stages - 1), std::back_inserter(y));
    return y;
  }

  NetworkBuilder builder_;
  Signals grid_;
  std::size_t width_;
};

}  // namespace

Matrix<double> turned_by_dct(MatrixView<const double> symmetric, std::size_t height) {
  const std::size_t width = symmetric.rows() / height;
  if (std::has_single_bit(symmetric.rows())) {
    return turned(Transform::known("dct2", height, width), symmetric);
  }
  const Matrix<double> down = dense_dct(height);
  const Matrix<double> across = dense_dct(width);
  return apply_separable(apply_separable(symmetric, down, across).transposed(), down, across);
}

Transform exact_dct(std::size_t height, std::size_t width) {
  return lapped_dct(height, width, dct_size(height, width).stages);
}

NetworkSize dct_size(std::size_t height, std::size_t width) {
  const NetworkSize down = line_size(height);
  const NetworkSize across = line_size(width);
  return {down.stages + across.stages, width * down.butterflies + height * across.butterflies};
}

Transform lapped_dct(std::size_t height, std::size_t width, std::size_t stages) {
  // Each side gets its share of the stages, and what the other does not need.
  const std::size_t bits = std::bit_width(height - 1);
  const std::size_t share =
      stages * bits / std::max<std::size_t>(1, bits + std::bit_width(width - 1));
  const std::size_t spare = stages - std::min(stages, line_size(width).stages);
  const std::size_t down = std::min(std::max(share, spare), line_size(height).stages);
  CosineBuilder builder(height, width);
  builder.transform_rows(stages - down);
  builder.transform_columns(down);
  return std::move(builder).finish();
}

}  // namespace orthonet::search
