#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <new>
#include <span>
#include <stdexcept>
#include <type_traits>
#include <vector>

namespace orthonet {

/// The two types that the library computes in.
template <class T>
concept Real = std::same_as<T, float> || std::same_as<T, double>;

/// Rows of numbers that someone else owns. A row is contiguous, and rows start `stride` elements
/// apart. `MatrixView<const T>` only reads. Rows are samples throughout the library.
template <class T>
class MatrixView {
 public:
  MatrixView() = default;
  MatrixView(T* data, std::size_t rows, std::size_t cols) : MatrixView(data, rows, cols, cols) {}
  MatrixView(T* data, std::size_t rows, std::size_t cols, std::size_t stride)
      : data_(data), rows_(rows), cols_(cols), stride_(stride) {}

  operator MatrixView<const T>() const { return {data_, rows_, cols_, stride_}; }

  T* data() const { return data_; }
  std::size_t rows() const { return rows_; }
  std::size_t cols() const { return cols_; }
  std::size_t stride() const { return stride_; }
  bool empty() const { return rows_ == 0 || cols_ == 0; }

  T& operator()(std::size_t row, std::size_t col) const { return data_[row * stride_ + col]; }
  std::span<T> row(std::size_t index) const { return {data_ + index * stride_, cols_}; }

  /// `count` rows, starting at `first`.
  MatrixView slice(std::size_t first, std::size_t count) const {
    return {data_ + first * stride_, count, cols_, stride_};
  }
  /// `count` columns, starting at `first`.
  MatrixView columns(std::size_t first, std::size_t count) const {
    return {data_ + first, rows_, count, stride_};
  }

 private:
  T* data_ = nullptr;
  std::size_t rows_ = 0;
  std::size_t cols_ = 0;
  std::size_t stride_ = 0;
};

/// Allocates on cache-line boundaries, so that no SIMD load straddles two lines.
template <class T>
struct AlignedAllocator {
  using value_type = T;
  static constexpr std::align_val_t kAlignment{64};

  AlignedAllocator() = default;
  template <class U>
  AlignedAllocator(const AlignedAllocator<U>& /*other*/) {}

  T* allocate(std::size_t count) {
    return static_cast<T*>(::operator new(count * sizeof(T), kAlignment));
  }
  void deallocate(T* data, std::size_t /*count*/) { ::operator delete(data, kAlignment); }
  bool operator==(const AlignedAllocator&) const = default;
};

template <class T>
using AlignedVector = std::vector<T, AlignedAllocator<T>>;

/// A row-major matrix that owns its numbers. It converts to a view wherever one is wanted.
template <class T>
class Matrix {
 public:
  Matrix() = default;
  /// A matrix of zeros.
  Matrix(std::size_t rows, std::size_t cols) : rows_(rows), cols_(cols) {
    if (cols != 0 && rows > values_.max_size() / cols) {
      throw std::length_error("Matrix: too many elements");
    }
    values_.resize(rows * cols);
  }
  Matrix(std::initializer_list<std::initializer_list<T>> rows)
      : rows_(rows.size()), cols_(rows.size() == 0 ? 0 : rows.begin()->size()) {
    for (const auto& row : rows) {
      if (row.size() != cols_) throw std::invalid_argument("Matrix: rows differ in length");
      values_.insert(values_.end(), row);
    }
  }
  /// A copy of `source`, converted to T.
  template <class U>
  explicit Matrix(MatrixView<U> source) : Matrix(source.rows(), source.cols()) {
    for (std::size_t r = 0; r < rows_; ++r) {
      std::ranges::transform(source.row(r), row(r).begin(), [](U x) { return static_cast<T>(x); });
    }
  }

  static Matrix identity(std::size_t size) {
    Matrix result(size, size);
    for (std::size_t i = 0; i < size; ++i) result(i, i) = 1;
    return result;
  }

  MatrixView<T> view() { return {data(), rows_, cols_}; }
  MatrixView<const T> view() const { return {data(), rows_, cols_}; }
  operator MatrixView<T>() { return view(); }
  operator MatrixView<const T>() const { return view(); }

  T* data() { return values_.data(); }
  const T* data() const { return values_.data(); }
  std::size_t rows() const { return rows_; }
  std::size_t cols() const { return cols_; }
  bool empty() const { return values_.empty(); }

  T& operator()(std::size_t row, std::size_t col) { return values_[row * cols_ + col]; }
  const T& operator()(std::size_t row, std::size_t col) const { return values_[row * cols_ + col]; }
  std::span<T> row(std::size_t index) { return view().row(index); }
  std::span<const T> row(std::size_t index) const { return view().row(index); }
  /// Every element, row after row.
  std::span<T> values() { return values_; }
  std::span<const T> values() const { return values_; }

  Matrix transposed() const {
    Matrix result(cols_, rows_);
    for (std::size_t r = 0; r < rows_; ++r) {
      for (std::size_t c = 0; c < cols_; ++c) result(c, r) = (*this)(r, c);
    }
    return result;
  }

  bool operator==(const Matrix&) const = default;

 private:
  std::size_t rows_ = 0;
  std::size_t cols_ = 0;
  AlignedVector<T> values_;
};

}  // namespace orthonet
