#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/cell_meaning.hpp"
#include "io/row_reader.hpp"
#include "io/table_reader.hpp"
#include "orthonet/table.hpp"

namespace orthonet {

/// Reads a table or an array, a block of rows at a time, and gives each block's columns.
class ColumnReader {
 public:
  static constexpr std::size_t kAllRows = std::numeric_limits<std::size_t>::max();

  ColumnReader(const std::string& path, const TableFormat& format);

  const std::string& file_name() const { return file_name_; }
  const std::vector<std::string>& names() const { return names_; }
  ColumnNames column_names() const;
  bool has_header() const { return text_ && text_->has_header(); }
  bool is_array() const { return !text_; }

  /// Moves to the next block, and returns its number of rows: 0 at the end of the file.
  std::size_t read(std::size_t max_rows = kAllRows);

  Column column(std::size_t index, ReadAs how);
  /// A column's cells as the file spells them, until the next call.
  std::vector<std::string_view> cells(std::size_t index);
  /// The block of an array, without a copy.
  Inputs matrix() const;

  std::vector<std::string> notes() const;
  double fraction_read() const;

 private:
  DateOrder date_order_;
  std::string file_name_;
  std::vector<std::string> names_;
  std::vector<std::string> notes_;

  std::optional<TableReader> text_;
  std::vector<std::string> packed_;  // Each column's cells, end to end.
  std::vector<std::size_t> lines_;

  std::unique_ptr<RowReader> array_;
  Matrix<float> floats_;
  Matrix<double> doubles_;
};

}  // namespace orthonet
