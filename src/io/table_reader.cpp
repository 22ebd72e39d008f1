#include "io/table_reader.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "core/checks.hpp"
#include "io/text.hpp"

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
  if (outcome == Split::too_many_cells) {
    fail("{}: line {} has more than the limit of {} columns", file().name(), line_, kMaxColumns);
  }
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
    blank_rows_ += std::exchange(trailing_blank_rows_, 0);
    record.cells.resize(layout_.width);
    record.cells.erase(record.cells.begin(),
                       record.cells.begin() + static_cast<std::ptrdiff_t>(layout_.first_column));
    return true;
  }
  return false;
}

std::size_t TableReader::find_column(std::string_view name) const {
  const auto alike = [&](std::string_view other) { return equal_ignoring_case(name, other); };
  const auto exact = std::ranges::count(names(), name);
  const auto matches = exact > 0 ? exact : std::ranges::count_if(names(), alike);
  if (matches > 1) {
    fail("{}: several columns are named {}; give the position", file().name(), excerpt(name));
  }
  if (exact == 1) return std::ranges::find(names(), name) - names().begin();
  if (matches == 1) return std::ranges::find_if(names(), alike) - names().begin();

  std::size_t position = 0;
  const char* begin = name.data();
  const char* end = begin + name.size();
  if (std::from_chars(begin, end, position).ptr == end && position > layout_.first_column &&
      position <= layout_.width) {
    return position - layout_.first_column - 1;
  }
  constexpr std::size_t kListed = 12;
  std::string listed;
  for (std::size_t c = 0; c < std::min(names().size(), kListed); ++c) {
    listed += (c == 0 ? "" : ", ") + excerpt(names()[c]);
  }
  fail("{}: has no column {}; its columns are {}{}", file().name(), excerpt(name), listed,
       names().size() > kListed ? " and more" : "");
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
