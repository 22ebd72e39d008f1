#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "io/cells.hpp"
#include "orthonet/files.hpp"

namespace orthonet {

/// Where a table's cells are and how they are spelled.
struct TableLayout {
  char delimiter = ',';  ///< As `split_record` takes it.
  NumberFormat numbers;
  std::size_t first_data_line = 1;
  std::size_t width = 0;         ///< The cells in a row, less empty ones at its end.
  std::size_t first_column = 0;  ///< Cells before this one are margin, or a data frame's index.
  bool has_index = false;
  bool has_header = false;
  std::vector<std::string> names;  ///< From `first_column` on; "column 1" and so on if unnamed.
  std::vector<std::string> notes;
};

/// Works out what `format` leaves open from `sample`: whole lines of the file, from `first_line`
/// on. Where two readings are plausible it throws, naming the flag that chooses between them.
TableLayout find_layout(std::string_view sample, std::size_t first_line, const TableFormat& format,
                        const std::string& file_name);

[[noreturn]] void fail_not_utf8(const std::string& file_name, std::size_t line);

}  // namespace orthonet
