#include "io/table_reader.hpp"

#include <algorithm>
#include <utility>

#include "core/checks.hpp"
#include "core/text.hpp"
#include "io/table_dialect.hpp"

namespace orthonet {
namespace {

// Very wide tables have few lines in a block, so the sample grows until it has enough.
constexpr std::ptrdiff_t kSampleLines = 16;
constexpr std::size_t kSampleBytes = std::size_t{1} << 23;

void check_format(const TableFormat& format) {
  if (format.decimal && format.decimal != '.' && format.decimal != ',') {
    fail("the decimal mark must be '.' or ','");
  }
  if (format.delimiter == '"') fail("the delimiter cannot be a quote");
}

}  // namespace

TableReader::TableReader(InputFile file, const TableFormat& format)
    : text_(std::move(file), format.encoding) {
  check_format(format);
  while (line_ <= format.skip_lines && !unread_lines().empty()) skip_to_line(line_ + 1);
  while (std::ranges::count(text_.lines(), '\n') < kSampleLines &&
         text_.lines().size() < kSampleBytes && text_.load_more()) {
  }
  layout_ = find_layout(text_.lines(), line_, format, text_.file().name());
  skip_to_line(layout_.first_data_line);
}

void TableReader::skip_to_line(std::size_t line) {
  while (line_ < line) pass_over(text_.lines().find('\n') + 1, 1);
}

std::string_view TableReader::unread_lines() {
  if (text_.lines().empty()) text_.load_more();
  return text_.lines();
}

void TableReader::pass_over(std::size_t bytes, std::size_t lines) {
  text_.consume(bytes);
  line_ += lines;
  if (lines > 0) blank_rows_ += std::exchange(trailing_blank_rows_, 0);
}

bool TableReader::split_next(Record& record) {
  if (unread_lines().empty()) return false;
  Split outcome = split_record(text_.lines(), layout_.delimiter, record);
  while (outcome == Split::open_quote && text_.load_more()) {
    outcome = split_record(text_.lines(), layout_.delimiter, record);
  }
  if (outcome == Split::too_many_cells) fail_too_wide(file().name(), line_);
  if (outcome != Split::done) fail("{}: line {}: a quote is left open", file().name(), line_);
  record.line = line_;
  text_.consume(record.text.size() + 1);
  line_ += std::ranges::count(record.text, '\n') + 1;
  return true;
}

bool TableReader::fits(const Record& record) const {
  const auto is_empty = [](std::string_view cell) { return cell.empty(); };
  const std::size_t margin = layout_.first_column - (layout_.has_index ? 1 : 0);
  return record.cells.size() >= layout_.width && record.filled_width() <= layout_.width &&
         std::all_of(record.cells.data(), record.cells.data() + margin, is_empty);
}

bool TableReader::next(Record& record) {
  while (split_next(record)) {
    if (record.is_blank()) {
      ++trailing_blank_rows_;
      continue;
    }
    const bool regular = fits(record);
    if (record.is_comment() || (!regular && record.cells.size() == 1 && record.text[0] == '#')) {
      ++comment_lines_;
      continue;
    }
    if (!regular) {
      fail("{}: line {} has {} where the table has {}: {}", file().name(), record.line,
           count_of(record.cells.size(), "cell"), layout_.width, excerpt(record.text));
    }
    if (!is_utf8(record.text)) fail_not_utf8(file().name(), record.line);
    if (!layout_.numbers.is_settled) settle_decimal_mark(record);
    blank_rows_ += std::exchange(trailing_blank_rows_, 0);
    record.cells.resize(layout_.width);
    record.cells.erase(record.cells.begin(),
                       record.cells.begin() + static_cast<std::ptrdiff_t>(layout_.first_column));
    return true;
  }
  return false;
}

// The first number with a mark in it settles what that is, unless it is one like "1.234".
void TableReader::settle_decimal_mark(const Record& record) {
  for (const std::string_view cell : record.cells) {
    if (cell.find('.') == kNotFound || !parse_number(cell)) continue;
    if (parse_number(cell, {',', true})) fail_doubtful_mark(file().name(), record.line, cell);
    layout_.numbers.is_settled = true;
    return;
  }
}

std::string TableReader::place(std::size_t line, std::size_t column) const {
  return fmt::format("{}: line {}, column {}{}", file().name(), line,
                     layout_.first_column + column + 1,
                     has_header() ? " (" + excerpt(names()[column]) + ")" : "");
}

std::vector<std::string> TableReader::notes() const {
  std::vector<std::string> notes = layout_.notes;
  const auto add = [&](std::size_t count, std::string_view noun) {
    if (count > 0) notes.push_back(file().name() + ": skipped " + count_of(count, noun));
  };
  add(blank_rows_, "empty row");
  add(comment_lines_, "comment line");
  return notes;
}

}  // namespace orthonet
