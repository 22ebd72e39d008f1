#include "io/csv_writer.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "io/cells.hpp"

namespace orthonet {
namespace {

constexpr std::size_t kFlushBytes = std::size_t{1} << 16;

/// Whether a spreadsheet would evaluate `cell`. Signs alone, as in "+" or "--", stay text there.
bool is_formula(std::string_view cell) {
  cell.remove_prefix(std::min(cell.find_first_not_of(" \t\r\n"), cell.size()));
  if (cell.empty() || std::string_view("=+-@").find(cell.front()) == std::string_view::npos) {
    return false;
  }
  if (cell.find_first_not_of("=+-@/<> ") == std::string_view::npos) return false;
  return !parse_number(cell, {'.', true}) && !parse_number(cell, {',', true});
}

}  // namespace

char delimiter_for(const std::string& path) {
  return ends_with_ignoring_case(path, ".tsv") ? '\t' : ',';
}

CsvWriter::CsvWriter(const std::string& path) : file_(path), delimiter_(delimiter_for(path)) {}

CsvWriter& CsvWriter::append(std::string_view cell) {
  if (in_row_) buffer_ += delimiter_;
  buffer_ += cell;
  in_row_ = true;
  return *this;
}

CsvWriter& CsvWriter::text(std::string_view cell) {
  const std::string shown = on_terminal_ ? printable(cell) : "";
  if (on_terminal_) cell = shown;
  const std::string_view guard = is_formula(cell) ? "'" : "";
  // Other delimiters are quoted too, since a spreadsheet may split at them. So is the start of a
  // row that would pass for a blank line or a comment.
  const bool needs_quotes = cell.find_first_of(",;\t\"\r\n") != std::string_view::npos ||
                            (!in_row_ && (cell.empty() || cell.front() == '#'));
  append(needs_quotes ? "\"" : "");
  buffer_ += guard;
  for (const char c : cell) buffer_.append(c == '"' ? 2 : 1, c);
  if (needs_quotes) buffer_ += '"';
  return *this;
}

CsvWriter& CsvWriter::number(double value) {
  char digits[kMaxNumberLength];
  return append({digits, write_number(digits, value)});
}

CsvWriter& CsvWriter::number(float value) {
  char digits[kMaxNumberLength];
  return append({digits, write_number(digits, value)});
}

void CsvWriter::end_row() {
  buffer_ += '\n';
  in_row_ = false;
  if (buffer_.size() < kFlushBytes) return;
  file_.write(buffer_);
  buffer_.clear();
}

void CsvWriter::commit() {
  file_.write(buffer_);
  file_.commit();
}

}  // namespace orthonet
