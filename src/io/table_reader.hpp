#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "io/cells.hpp"
#include "io/column_names.hpp"
#include "io/input_file.hpp"
#include "io/records.hpp"
#include "io/table_layout.hpp"
#include "io/text_buffer.hpp"
#include "orthonet/files.hpp"

namespace orthonet {

/// Streams the rows of delimited text, as people really save it, in constant memory.
///
///     TableReader table(InputFile(path), format);
///     for (Record row; table.next(row);) use(row.cells);
class TableReader {
 public:
  TableReader(InputFile file, const TableFormat& format);

  const InputFile& file() const { return text_.file(); }
  const TableLayout& layout() const { return layout_; }
  /// One for each cell of a row: "column 1" and so on if there is no header.
  const std::vector<std::string>& names() const { return layout_.names; }
  bool has_header() const { return layout_.has_header; }
  /// For `parse_number`.
  NumberFormat numbers() const { return layout_.numbers; }

  ColumnNames column_names() const {
    return {file().name(), names(), has_header(), layout_.first_column};
  }

  /// Reads a row, which has a cell of valid UTF-8 for each name. False at the end of the file.
  bool next(Record& record);

  /// "data.csv: line 7, column 3 ('age')", to start a message about a cell. `column` is from 0.
  std::string place(std::size_t line, std::size_t column) const;
  /// A sentence, naming the file, about each thing that was skipped or assumed so far.
  std::vector<std::string> notes() const;

  /// The loaded lines that `next` has yet to read, for a caller with a faster way to read some of
  /// them; empty only at the end of the file. The caller then passes over those that it took.
  std::string_view unread_lines();
  void pass_over(std::size_t bytes, std::size_t lines);

 private:
  bool split_next(Record& record);
  bool fits(const Record& record) const;
  void skip_to_line(std::size_t line);
  void settle_decimal_mark(const Record& record);

  TextBuffer text_;
  TableLayout layout_;
  std::size_t line_ = 1;
  std::size_t blank_rows_ = 0;
  std::size_t trailing_blank_rows_ = 0;
  std::size_t comment_lines_ = 0;
};

}  // namespace orthonet
