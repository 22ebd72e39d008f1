#pragma once

#include <cstddef>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "io/cells.hpp"
#include "io/records.hpp"
#include "orthonet/files.hpp"

namespace orthonet {

/// The first records of a file under one delimiter.
struct TableSample {
  char delimiter = '\n';
  /// Without blank rows and comments. A line that does not split has no cells.
  std::deque<Record> records;
  std::deque<Record> comments;
  /// The usual number of cells.
  std::size_t width = 0;
};

/// Splits `text` by the delimiter that `format` gives, or else by the one that explains it best.
TableSample find_delimiter(std::string_view text, std::size_t first_line, const TableFormat& format,
                           const std::string& file_name, std::vector<std::string>& notes);

[[noreturn]] void fail_too_wide(const std::string& file_name, std::size_t line);
[[noreturn]] void fail_doubtful_mark(const std::string& file_name, std::size_t line,
                                     std::string_view cell);

NumberFormat find_number_format(const TableSample& sample, const TableFormat& format,
                                const std::string& file_name, std::vector<std::string>& notes);

}  // namespace orthonet
