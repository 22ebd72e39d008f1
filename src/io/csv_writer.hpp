#pragma once

#include <string>
#include <string_view>

#include "io/output_file.hpp"

namespace orthonet {

/// Writes a table cell by cell: with tabs if the name ends in .tsv, and with commas otherwise.
class CsvWriter {
 public:
  explicit CsvWriter(const std::string& path);

  /// Quotes where it must. Text that a spreadsheet would run as a formula gets a leading
  /// apostrophe; numbers and labels such as "-1" or "+" are never altered. A terminal is given no
  /// control characters.
  CsvWriter& text(std::string_view cell);
  CsvWriter& number(double value);
  CsvWriter& number(float value);
  void end_row();

  /// Without this call no file appears.
  void commit();

 private:
  CsvWriter& append(std::string_view cell);

  OutputFile file_;
  bool on_terminal_ = file_.is_terminal();
  char delimiter_;
  std::string buffer_;
  bool in_row_ = false;
};

char delimiter_for(const std::string& path);

}  // namespace orthonet
