#pragma once

#include <cstddef>
#include <list>
#include <string>
#include <string_view>
#include <vector>

namespace orthonet {

inline constexpr std::size_t kMaxColumns = std::size_t{1} << 22;

/// One row of a table. Its cells point into the reader, and last until the next row is read.
struct Record {
  std::size_t line = 0;                 ///< Where it starts, counting from 1.
  std::vector<std::string_view> cells;  ///< Without quotes or surrounding spaces.
  std::string_view text;                ///< As it stands in the file.
  std::list<std::string> unescaped;     ///< Holds the cells that had doubled quotes.

  /// The number of cells up to the last that is not empty.
  std::size_t filled_width() const;
  /// Whether it is empty or holds delimiters alone. A lone "" is a missing value, not a blank.
  bool is_blank() const;
  /// Whether it starts with "# ", "##" or a Markdown fence. Such a line is one cell, whatever it
  /// holds.
  bool is_comment() const;
};

enum class Split {
  done,
  open_quote,     ///< The text ends inside quotes.
  stray_quote,    ///< A quote runs over several lines and closes in the middle of a cell.
  too_many_cells  ///< More than kMaxColumns.
};

/// Splits the first record of `text`, whose lines all end in '\n', and leaves `record.line` alone.
/// The record and its line end take up `record.text.size() + 1` bytes. A delimiter of ' ' stands
/// for any run of spaces and tabs, and '\n' for none.
Split split_record(std::string_view text, char delimiter, Record& record);

}  // namespace orthonet
