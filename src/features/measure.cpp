#include "features/measure.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/checks.hpp"
#include "kernels/product.hpp"
#include "orthonet/moments.hpp"

namespace orthonet {
namespace {

double ratio(double top, double bottom) {
  return bottom == 0 ? 0 : top / bottom;
}

// Sums the columns of f(row, column), an order that the compiler can vectorise.
template <class T, class Term>
void sum_columns(std::size_t rows, std::span<T> sums, const Term& term) {
  std::ranges::fill(sums, T{0});
  for (std::size_t r = 0; r < rows; ++r) {
    for (std::size_t c = 0; c < sums.size(); ++c) sums[c] += term(r, c);
  }
}

template <class T>
Orthogonality measure_rows(MatrixView<const T> features) {
  if (features.rows() >= features.cols()) {
    Moments moments(features.cols());
    moments.update(features);
    return orthogonality_of_covariance(moments.scatter());
  }
  require_finite(features, "the data");
  const Matrix<double> wide(features);
  BatchMeasure<double> measure(wide.rows(), wide.cols());
  Orthogonality result;
  result.correlation = measure.evaluate(wide, MeasureForm::correlation);
  result.covariance = measure.evaluate(wide, MeasureForm::covariance);
  result.effective_rank = measure.effective_rank();
  result.dead = measure.dead();
  return result;
}

template <class T>
double measure_with_gradient(MatrixView<const T> features, MatrixView<T> gradient,
                             MeasureForm form) {
  if (gradient.rows() != features.rows() || gradient.cols() != features.cols()) {
    fail("orthogonality: the features are {}x{}, but the gradient is {}x{}", features.rows(),
         features.cols(), gradient.rows(), gradient.cols());
  }
  BatchMeasure<T> measure(features.rows(), features.cols());
  const double value = measure.evaluate(features, form);
  measure.gradient(1, gradient);
  return value;
}

}  // namespace

template <Real T>
BatchMeasure<T>::BatchMeasure(std::size_t max_rows, std::size_t cols)
    : centred_(max_rows, cols),
      gram_(std::min(max_rows, cols), std::min(max_rows, cols)),
      scales_(cols),
      lengths_(cols),
      pull_(cols) {}

template <Real T>
MatrixView<T> BatchMeasure<T>::gram() {
  const std::size_t size = std::min(rows_, centred_.cols());
  return {gram_.data(), size, size};
}

// Centres the columns and divides each by its largest size, so that no square leaves T's range.
template <Real T>
void BatchMeasure<T>::centre(MatrixView<const T> features) {
  const MatrixView<T> z = centred();
  const std::span<T> shifts(pull_);
  sum_columns(rows_, shifts, [&](std::size_t r, std::size_t c) {
    return z(r, c) = features(r, c) - features(0, c);
  });
  for (T& shift : shifts) shift /= static_cast<T>(rows_);
  std::ranges::fill(scales_, T{0});
  for (std::size_t r = 0; r < rows_; ++r) {
    for (std::size_t c = 0; c < z.cols(); ++c) {
      z(r, c) -= shifts[c];
      scales_[c] = std::max(scales_[c], std::abs(z(r, c)));
    }
  }
  if (form_ == MeasureForm::covariance) std::ranges::fill(scales_, std::ranges::max(scales_));
  for (T& scale : scales_) scale = scale < std::numeric_limits<T>::min() ? 0 : 1 / scale;
  sum_columns(rows_, std::span(lengths_), [&](std::size_t r, std::size_t c) {
    const T value = z(r, c) *= scales_[c];
    return value * value;
  });
}

template <Real T>
double BatchMeasure<T>::evaluate(MatrixView<const T> features, MeasureForm form) {
  rows_ = features.rows();
  form_ = form;
  diagonal_ = total_ = 0;
  if (features.empty()) return 0;
  centre(features);
  const MatrixView<T> z = centred();
  if (form == MeasureForm::correlation) {
    for (std::size_t c = 0; c < z.cols(); ++c) {
      pull_[c] = lengths_[c] == 0 ? 0 : 1 / std::sqrt(lengths_[c]);
      scales_[c] *= pull_[c];
      lengths_[c] = lengths_[c] == 0 ? 0 : 1;
    }
    for (std::size_t r = 0; r < rows_; ++r) {
      for (std::size_t c = 0; c < z.cols(); ++c) z(r, c) *= pull_[c];
    }
  }
  const MatrixView<T> square = gram();
  if (rows_ >= z.cols()) {
    multiply(transposed(z), z, square);
  } else {
    multiply(z, transposed(z), square);
  }
  const std::span<T> sums = std::span(pull_).first(square.cols());
  sum_columns(square.rows(), sums,
              [&](std::size_t r, std::size_t c) { return square(r, c) * square(r, c); });
  for (const double sum : sums) total_ += sum;
  for (const double length : lengths_) diagonal_ += length * length;
  return ratio(diagonal_, total_);
}

// The columns of Z Z' Z sum to zero already, so the centring adds nothing to the gradient.
template <Real T>
void BatchMeasure<T>::gradient(double factor, MatrixView<T> result) {
  if (result.empty()) return;
  const MatrixView<T> z = centred();
  if (rows_ >= z.cols()) {
    multiply(z, gram(), result);
  } else {
    multiply(gram(), z, result);
  }
  const double measure = ratio(diagonal_, total_);
  if (form_ == MeasureForm::correlation) {
    // Scaling to length 1 removes each column's component along itself.
    sum_columns(rows_, std::span(pull_),
                [&](std::size_t r, std::size_t c) { return z(r, c) * result(r, c); });
  } else {
    for (std::size_t c = 0; c < z.cols(); ++c) pull_[c] = ratio(lengths_[c], measure);
  }
  const auto common = static_cast<T>(ratio(4 * factor * measure, total_));
  for (std::size_t r = 0; r < rows_; ++r) {
    for (std::size_t c = 0; c < z.cols(); ++c) {
      result(r, c) = common * scales_[c] * (pull_[c] * z(r, c) - result(r, c));
    }
  }
}

template <Real T>
std::size_t BatchMeasure<T>::dead() const {
  return std::ranges::count(lengths_, T{0});
}

template <Real T>
double BatchMeasure<T>::effective_rank() const {
  double trace = 0;
  for (const double length : lengths_) trace += length;
  return ratio(trace * trace, total_);
}

template class BatchMeasure<float>;
template class BatchMeasure<double>;

Orthogonality orthogonality_of_covariance(MatrixView<const double> covariance) {
  const std::size_t size = covariance.rows();
  if (covariance.cols() != size) {
    fail("orthogonality: a covariance is square, not {}x{}", size, covariance.cols());
  }
  require_finite(covariance, "the covariance");
  Orthogonality result;
  double largest = 0;
  std::vector<double> inverse_deviations(size);
  for (std::size_t i = 0; i < size; ++i) {
    largest = std::max(largest, covariance(i, i));
    if (covariance(i, i) > 0) inverse_deviations[i] = 1 / std::sqrt(covariance(i, i));
    result.dead += covariance(i, i) <= 0;
  }
  double trace = 0, diagonal = 0, total = 0, correlations = 0;
  for (std::size_t i = 0; i < size; ++i) {
    const double variance = ratio(covariance(i, i), largest);
    trace += variance;
    diagonal += variance * variance;
    for (std::size_t j = 0; j < size; ++j) {
      total += std::pow(ratio(covariance(i, j), largest), 2);
      correlations += std::pow(covariance(i, j) * inverse_deviations[i] * inverse_deviations[j], 2);
    }
  }
  result.covariance = ratio(diagonal, total);
  result.correlation = std::min(1.0, ratio(static_cast<double>(size - result.dead), correlations));
  result.effective_rank = ratio(trace * trace, total);
  return result;
}

Orthogonality orthogonality(MatrixView<const float> features) {
  return measure_rows(features);
}

Orthogonality orthogonality(MatrixView<const double> features) {
  return measure_rows(features);
}

double orthogonality_gradient(MatrixView<const float> features, MatrixView<float> gradient,
                              MeasureForm form) {
  return measure_with_gradient(features, gradient, form);
}

double orthogonality_gradient(MatrixView<const double> features, MatrixView<double> gradient,
                              MeasureForm form) {
  return measure_with_gradient(features, gradient, form);
}

}  // namespace orthonet
