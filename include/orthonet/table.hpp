#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "orthonet/matrix.hpp"

namespace orthonet {

/// How to read 01/02/24. A date that starts with four digits or names its month needs no order.
enum class DateOrder { unknown, day_first, month_first, year_first };

/// One column of a table in memory. In every type, a NaN among the values is a missing cell.
struct Column {
  enum class Type {
    numbers,
    text,   ///< Each value is an index into `levels`.
    dates,  ///< Each value is in seconds since the start of 1970.
  };

  std::string name;
  Type type = Type::numbers;
  std::vector<double> values;
  std::vector<std::string> levels;
  /// Its place in the file that it came from, counting from 1; 0 if there was none.
  std::size_t position = 0;
  /// For text that spells dates, if the dates themselves do not show it.
  DateOrder date_order = DateOrder::unknown;

  static Column numbers(std::string name, std::vector<double> values);
  /// An empty cell is missing. The levels are sorted, as numbers if they all spell one.
  static Column text(std::string name, std::span<const std::string> cells);
};

/// Columns of one length.
using Table = std::vector<Column>;

/// The rows that a model is given, which someone else owns: a table, whose columns are matched by
/// name, or a matrix, whose columns are matched by position and are called "column 1" and so on.
class Inputs {
 public:
  /// Throws std::invalid_argument if the lengths differ or a text column has a bad index.
  Inputs(const Table& table);
  Inputs(MatrixView<const float> rows) : floats_(rows), rows_(rows.rows()), cols_(rows.cols()) {}
  Inputs(MatrixView<const double> rows) : doubles_(rows), rows_(rows.rows()), cols_(rows.cols()) {}
  template <Real T>
  Inputs(const Matrix<T>& rows) : Inputs(rows.view()) {}

  std::size_t rows() const { return rows_; }
  std::size_t cols() const { return cols_; }
  /// Null for a matrix.
  const Column* column(std::size_t col) const { return table_ ? &(*table_)[col] : nullptr; }
  std::string name(std::size_t col) const;

  double operator()(std::size_t row, std::size_t col) const {
    if (table_) return (*table_)[col].values[row];
    return floats_.data() ? floats_(row, col) : doubles_(row, col);
  }

 private:
  const Table* table_ = nullptr;
  MatrixView<const float> floats_;
  MatrixView<const double> doubles_;
  std::size_t rows_ = 0;
  std::size_t cols_ = 0;
};

}  // namespace orthonet
