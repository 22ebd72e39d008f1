#include "io/table_dialect.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

#include "core/checks.hpp"
#include "core/text.hpp"

namespace orthonet {
namespace {

constexpr std::size_t kSampleRecords = 5000;
constexpr NumberFormat kPoint{'.', true};
constexpr NumberFormat kComma{',', true};

/// The commonest width in the later half, which a long preamble cannot outvote.
std::size_t usual_width(const std::deque<Record>& records) {
  std::map<std::size_t, std::size_t> counts;
  for (std::size_t i = records.size() / 2; i < records.size(); ++i) {
    if (!records[i].cells.empty()) ++counts[records[i].cells.size()];
  }
  std::pair<std::size_t, std::size_t> best{0, 1};
  for (const auto& [width, count] : counts) best = std::max(best, {count, width});
  return best.second;
}

TableSample split_sample(std::string_view text, std::size_t line, char delimiter,
                         const std::string& file_name) {
  TableSample sample{.delimiter = delimiter};
  while (!text.empty() && sample.records.size() < kSampleRecords) {
    Record record{.line = line};
    const Split outcome = split_record(text, delimiter, record);
    if (outcome == Split::too_many_cells) fail_too_wide(file_name, line);
    if (outcome != Split::done) {
      record = {.line = line, .text = text.substr(0, text.find('\n'))};
    }
    line += std::ranges::count(record.text, '\n') + 1;
    text.remove_prefix(record.text.size() + 1);
    if (record.is_comment()) {
      sample.comments.push_back(std::move(record));
    } else if (record.cells.empty() || !record.is_blank()) {
      sample.records.push_back(std::move(record));
    }
  }
  sample.width = usual_width(sample.records);
  return sample;
}

bool could_be_number(std::string_view cell) {
  return !cell.ends_with(',') && (parse_number(cell, kPoint) || parse_number(cell, kComma));
}

/// How well a delimiter explains a sample; greater is better.
struct Merit {
  bool all_numbers = false;
  std::size_t regular_rows = 0;
  double share_of_numbers = 0;
  /// Splitting at spaces is the last resort for text, but "1,5 200,5" is two numbers.
  bool spaced_numbers = false;

  auto operator<=>(const Merit&) const = default;
};

/// Empty if the delimiter does not make a table of the sample.
std::optional<Merit> merit_of(const TableSample& sample) {
  if (sample.width < 2) return std::nullopt;
  std::size_t regular = 0, irregular = 0, numeric_rows = 0, numbers = 0;
  for (const Record& record : sample.records) {
    if (record.cells.size() != sample.width) {
      irregular += regular > 0 ? 1 : 0;
      continue;
    }
    const std::size_t in_row = std::ranges::count_if(record.cells, could_be_number);
    const std::size_t missing = std::ranges::count_if(record.cells, is_missing_number);
    ++regular;
    numbers += in_row;
    numeric_rows += in_row > 0 && in_row + missing == sample.width ? 1 : 0;
  }
  // A title and a header may be regular too.
  const bool all_numbers = numeric_rows + 2 >= regular && 2 * numeric_rows >= regular;
  const bool spaces = sample.delimiter == ' ';
  if (spaces && !all_numbers && (numbers == 0 || 10 * irregular > regular)) return std::nullopt;
  return Merit{all_numbers && irregular <= regular, regular,
               static_cast<double>(numbers) / static_cast<double>(regular * sample.width),
               spaces && all_numbers};
}

/// Whether lines such as "1,5" are one column with a decimal comma, not two columns of integers.
bool is_one_column(const TableSample& sample, const TableFormat& format,
                   const std::string& file_name, std::vector<std::string>& notes) {
  if (sample.delimiter != ',' || sample.width != 2 || format.decimal == '.') return false;
  const Record* heading = nullptr;
  const Record* example = nullptr;
  std::size_t pairs = 0, others = 0;
  bool certain = format.decimal == ',', padded = false;
  for (const Record& record : sample.records) {
    const std::string_view line = trim(record.text);
    if (line.ends_with(',') || !parse_number(line, {.decimal = ','})) {
      if (pairs == 0) heading = &record;
      if (pairs > 0 && record.cells.size() > 1) ++others;
    } else if (record.cells.size() == 1) {
      certain = true;
    } else {
      if (pairs++ == 0) example = &record;
      certain |= record.cells[0] == "-0";
      padded |= record.cells[1].size() > 1 && record.cells[1].starts_with('0');
    }
  }
  if (pairs == 0 || others > 0) return false;
  if (heading && heading->cells.size() == 2) {
    if (heading->text.find('.') != kNotFound && could_be_number(heading->cells[0])) return false;
    if (!certain) return false;
  }
  if (certain || padded) return true;
  if (!heading) {
    fail(
        "{}: line {}: {} may be two columns or one number with a decimal comma; give "
        "--delimiter , or --decimal ,",
        file_name, example->line, excerpt(example->text));
  }
  notes.push_back(fmt::format(
      "{}: read {} as one number with a decimal comma, since the heading has one column "
      "(--delimiter , overrules this)",
      file_name, excerpt(example->text)));
  return true;
}

/// Lines that are all like "1 234,5" are two columns, or one with its thousands set apart.
void refuse_spaced_thousands(const TableSample& sample, const std::string& file_name) {
  const auto is_one_number = [](const Record& record) {
    return could_be_number(trim(record.text));
  };
  const auto first = std::ranges::find_if(sample.records, is_one_number);
  if (first == sample.records.end() || !std::all_of(first, sample.records.end(), is_one_number))
    return;
  if (first != sample.records.begin() && std::prev(first)->cells.size() == sample.width) return;
  fail(
      "{}: line {}: {} may be several columns or one number; give --delimiter space or, for one "
      "column, --delimiter tab",
      file_name, first->line, excerpt(first->text));
}

/// The cells that can be read in one way, and the first of them.
struct Tally {
  std::size_t count = 0;
  std::size_t line = 0;
  std::string_view cell;

  void add(const Record& record, std::string_view text) {
    if (count++ > 0) return;
    line = record.line;
    cell = text;
  }
};

}  // namespace

TableSample find_delimiter(std::string_view text, std::size_t first_line, const TableFormat& format,
                           const std::string& file_name, std::vector<std::string>& notes) {
  if (format.delimiter) return split_sample(text, first_line, *format.delimiter, file_name);
  TableSample best;
  std::optional<Merit> best_merit;
  for (const char delimiter : {'\t', ';', ',', '|', ' '}) {
    if (text.find(delimiter) == kNotFound) continue;
    TableSample sample = split_sample(text, first_line, delimiter, file_name);
    if (const auto merit = merit_of(sample); merit > best_merit) {
      best_merit = merit;
      best = std::move(sample);
    }
  }
  if (best.delimiter == ' ') refuse_spaced_thousands(best, file_name);
  if (best_merit && !is_one_column(best, format, file_name, notes)) return best;
  return split_sample(text, first_line, '\n', file_name);
}

void fail_too_wide(const std::string& file_name, std::size_t line) {
  fail("{}: line {} has more than the limit of {} columns", file_name, line, kMaxColumns);
}

void fail_doubtful_mark(const std::string& file_name, std::size_t line, std::string_view cell) {
  fail(
      "{}: line {}: the mark in {} may be a decimal mark or separate thousands; give "
      "--decimal . or --decimal ,",
      file_name, line, excerpt(cell));
}

NumberFormat find_number_format(const TableSample& sample, const TableFormat& format,
                                const std::string& file_name, std::vector<std::string>& notes) {
  if (format.decimal) return {*format.decimal, true};
  Tally point, comma, either_point, either_comma;
  for (const Record& record : sample.records) {
    if (record.cells.size() != sample.width) continue;
    for (const std::string_view cell : record.cells) {
      const std::size_t mark = cell.find_first_of(".,");
      if (mark == kNotFound || mark + 1 == cell.size()) continue;
      const bool as_point = parse_number(cell, kPoint).has_value();
      const bool as_comma = parse_number(cell, kComma).has_value();
      if (as_point && as_comma) {
        (cell[mark] == '.' ? either_point : either_comma).add(record, cell);
      } else if (as_point || as_comma) {
        (as_point ? point : comma).add(record, cell);
      }
    }
  }
  // A few cells with the other mark are slips, which the caller names as it meets them.
  if (std::min(point.count, comma.count) > std::max<std::size_t>(1, sample.records.size() / 20)) {
    fail("{}: line {} has {} and line {} has {}; give --decimal . or --decimal ,", file_name,
         point.line, excerpt(point.cell), comma.line, excerpt(comma.cell));
  }
  if (point.count + comma.count == 0) {
    // Semicolons come from countries where "1.234" may well be a thousand and more.
    const Tally& doubt =
        either_comma.count == 0 && sample.delimiter == ';' ? either_point : either_comma;
    if (doubt.count == 0) return {.is_settled = sample.delimiter != ';'};
    fail_doubtful_mark(file_name, doubt.line, doubt.cell);
  }

  const char decimal = comma.count > point.count ? ',' : '.';
  for (const Record& record : sample.records) {
    for (const std::string_view cell : record.cells) {
      if (cell.find(decimal == '.' ? ',' : '.') == kNotFound) continue;
      if (const auto value = parse_number(cell, {decimal, true})) {
        notes.push_back(fmt::format("{}: read thousands separators, such as {} for {} on line {}",
                                    file_name, excerpt(cell), *value, record.line));
        return {decimal, true};
      }
    }
  }
  return {decimal, false};
}

}  // namespace orthonet
