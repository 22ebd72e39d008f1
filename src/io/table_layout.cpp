#include "io/table_layout.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <utility>

#include "core/checks.hpp"
#include "core/text.hpp"
#include "io/table_dialect.hpp"

namespace orthonet {
namespace {

/// Whether text that is no number looks more like a spoilt one than like a name: "#DIV/0!",
/// "about 1.5", "(1.5)" or full-width digits, but not "PM2.5".
bool is_spoilt_number(std::string_view cell) {
  if (is_spreadsheet_error(cell)) return true;
  if (cell.size() >= 3 && cell.substr(cell.size() - 3) >= "\uFF10" &&
      cell.substr(cell.size() - 3) <= "\uFF19")
    return true;
  cell = cell.substr(0, cell.find_last_not_of(")-%*") + 1);
  cell.remove_prefix(cell.find_last_of(" (<>~$") + 1);
  return cell.find_first_of(".,") != std::string_view::npos &&
         (parse_number(cell) || parse_number(cell, {.decimal = ','}));
}

/// Tells the header from the titles above it and the data below.
class LayoutFinder {
 public:
  LayoutFinder(std::string_view text, std::size_t first_line, const TableFormat& format,
               const std::string& file_name)
      : format_(format), file_name_(file_name) {
    sample_ = find_delimiter(text, first_line, format, file_name, layout_.notes);
    if (sample_.records.empty()) fail("{}: holds no rows", file_name);
    layout_.delimiter = sample_.delimiter;
    layout_.numbers = find_number_format(sample_, format, file_name, layout_.notes);
    layout_.first_data_line = first_line;
  }

  TableLayout run() && {
    collect_rows();
    find_numeric_columns();
    drop_titles();
    const Record& top = *rows_.front();
    layout_.has_header = format_.header ? *format_.header : looks_like_header(top);
    const Record* header = layout_.has_header ? &top : nullptr;
    layout_.first_data_line = header ? line_after(top) : top.line;
    if (!header && format_.header != false) header = find_header_above(top);
    if (layout_.has_header && header == &top) skip_units();
    check_preamble(top, header);
    name_columns(header);
    return std::move(layout_);
  }

 private:
  static std::size_t line_after(const Record& record) {
    return record.line + std::ranges::count(record.text, '\n') + 1;
  }

  static std::size_t filled_cells(const Record& record) {
    return record.cells.size() - std::ranges::count(record.cells, std::string_view());
  }

  template <class... Args>
  void note(fmt::format_string<Args...> sentence, Args&&... args) {
    layout_.notes.push_back(file_name_ + ": " + fmt::format(sentence, std::forward<Args>(args)...));
  }

  std::optional<double> number(std::string_view cell) const {
    return parse_number(cell, layout_.numbers);
  }

  std::size_t count_numbers(const Record& record) const {
    return std::ranges::count_if(record.cells, [&](auto cell) { return number(cell).has_value(); });
  }

  /// The cells of numeric columns that are neither numbers nor missing.
  std::size_t count_words(const Record& record) const {
    return std::ranges::count_if(numeric_columns_, [&](std::size_t column) {
      return !is_missing_number(record.cells[column]) && !number(record.cells[column]);
    });
  }

  bool has_spoilt_number(const Record& record) const {
    return std::ranges::any_of(numeric_columns_, [&](std::size_t column) {
      return !number(record.cells[column]) && is_spoilt_number(record.cells[column]);
    });
  }

  /// Whether every cell is dashes, as under a heading or in a row of units for pure numbers.
  static bool is_rule(const Record& record) {
    return std::ranges::all_of(record.cells, [](std::string_view cell) {
      return cell.find_first_not_of("-=") == std::string_view::npos;
    });
  }

  /// Whether a cell of the first row comes again in its column, as a category does and a name does
  /// not.
  bool is_repeated_below(const Record& top) const {
    return std::ranges::any_of(std::span(rows_).subspan(1), [&](const Record* row) {
      for (std::size_t column = 0; column < layout_.width; ++column) {
        if (!top.cells[column].empty() && row->cells[column] == top.cells[column]) return true;
      }
      return false;
    });
  }

  /// Keeps the records that are as wide as the table, ignoring delimiters at the ends of lines.
  void collect_rows() {
    for (const Record& record : sample_.records) {
      if (record.cells.size() == sample_.width) {
        layout_.width = std::max({layout_.width, record.filled_width(), std::size_t{1}});
      }
    }
    for (const Record& record : sample_.records) {
      const std::size_t filled = record.filled_width();
      if (record.cells.size() >= layout_.width && filled > 0 && filled <= layout_.width)
        rows_.push_back(&record);
    }
    if (layout_.width == 0)
      fail("{}: line {}: a quote is left open", file_name_, sample_.records.back().line);
    if (rows_.empty()) fail("{}: holds no values", file_name_);
  }

  void find_numeric_columns() {
    const auto later = std::span(rows_).subspan(rows_.size() / 2);
    for (std::size_t column = 0; column < layout_.width; ++column) {
      std::size_t numbers = 0, words = 0;
      for (const Record* row : later) {
        if (!is_missing_number(row->cells[column]))
          ++(number(row->cells[column]) ? numbers : words);
      }
      if (numbers > 0 && numbers >= words) numeric_columns_.push_back(column);
    }
  }

  /// Whether `row` has the table's width by chance or padding, and `next` is the better header.
  bool is_title(const Record& row, const Record& next) const {
    const bool next_has_names = count_words(next) > 0 && count_numbers(next) == 0 &&
                                !is_rule(next) && !has_spoilt_number(next);
    if (layout_.width == 1) return count_words(row) > 0 && next_has_names;
    if (filled_cells(row) == 1 && count_numbers(row) == 0 && filled_cells(next) > 1) {
      // ",x" is a data frame's header, and "cat," may be a row with a missing number.
      if (layout_.width > 2 || next_has_names) return true;
    }
    if (!next_has_names || count_numbers(row) >= numeric_columns_.size()) {
      return next_has_names && 2 * filled_cells(row) <= filled_cells(next);
    }
    const auto is_prose = [](const Record& record) {
      return record.text.find(", ") != std::string_view::npos;
    };
    return filled_cells(row) < filled_cells(next) || next.line > line_after(row) ||
           (is_prose(row) && !is_prose(next)) || sample_.delimiter == ' ';
  }

  void drop_titles() {
    std::size_t top = 0;
    while (top + 1 < rows_.size() && is_title(*rows_[top], *rows_[top + 1])) ++top;
    rows_.erase(rows_.begin(), rows_.begin() + static_cast<std::ptrdiff_t>(top));
  }

  [[noreturn]] void fail_ambiguous(const Record& top) const {
    fail("{}: line {}: {} may be a header or a row of data; give --header or --no-header",
         file_name_, top.line, excerpt(top.text));
  }

  bool looks_like_header(const Record& top) {
    if (rows_.size() == 1) return count_numbers(top) == 0;
    if (numeric_columns_.empty()) return heads_text(top);
    std::vector<double> numbers;
    for (const std::size_t column : numeric_columns_) {
      if (const auto value = number(top.cells[column])) numbers.push_back(*value);
    }
    const std::size_t words = count_words(top);
    if (words == numeric_columns_.size() && words == 1 &&
        (has_spoilt_number(top) || (layout_.width > 1 && is_repeated_below(top)))) {
      fail_ambiguous(top);
    }
    if (words > numbers.size() || (words == 0 && numbers.empty())) return words > 0;
    const bool counts_up = is_numbering(top, numbers);
    if (top.cells[0].empty() &&
        (counts_rows(0) || (counts_up && numbers[0] == 0 && numbers.size() > 1)))
      return true;
    if (words > 0) {
      if (counts_up && numbers.size() > 1) return true;
      fail_ambiguous(top);
    }
    // A data frame numbers its columns from 0 if they have no names. Years are names too.
    if (!counts_up || (numbers[0] != 0 && (numbers[0] < 1900 || numbers[0] > 2100))) {
      if (is_axis(top, numbers)) fail_ambiguous(top);
      return false;
    }
    const bool fractions_below = has_mostly_fractions(*rows_[1]);
    if (numbers.size() == 1) {
      if (layout_.width == 1 && numbers[0] == 0 && fractions_below) {
        note("took the 0 on line {} as a value (give --header if it names the column)", top.line);
      }
      return false;
    }
    if (!fractions_below) fail_ambiguous(top);
    return assume_header(top);
  }

  /// In a table of text alone, a category comes again in its column, and a name does not.
  bool heads_text(const Record& top) {
    std::size_t repeated = 0, strange = 0;
    for (std::size_t column = 0; column < layout_.width; ++column) {
      std::set<std::string_view> below;
      for (const Record* row : std::span(rows_).subspan(1)) below.insert(row->cells[column]);
      if (top.cells[column].empty()) continue;
      if (below.contains(top.cells[column])) {
        ++repeated;
      } else if (4 * below.size() <= rows_.size()) {
        ++strange;
      }
    }
    if (repeated == 0 || strange > repeated) return assume_header(top);
    if (strange == repeated) fail_ambiguous(top);
    if (repeated < filled_cells(top)) {
      note("took {} on line {} as data (--header overrules this)", excerpt(top.text), top.line);
    }
    return false;
  }

  bool has_only_integers(const Record& row) const {
    return std::ranges::none_of(numeric_columns_, [&](std::size_t column) {
      const std::string_view cell = row.cells[column];
      return number(cell) && cell.find_first_not_of("0123456789") != std::string_view::npos;
    });
  }

  /// Whether `numbers`, from `top`, look like the wavelengths over spectra: rising integers over
  /// rows of fractions, or rising and larger than all that is below them.
  bool is_axis(const Record& top, std::span<const double> numbers) const {
    constexpr std::size_t kFewestRows = 6;
    if (numbers.size() < 3 || numbers[0] < 0 || rows_.size() < kFewestRows ||
        std::ranges::adjacent_find(numbers, std::greater_equal()) != numbers.end()) {
      return false;
    }
    const auto below = std::span(rows_).subspan(1);
    const auto has_fractions = [&](const Record* row) { return has_mostly_fractions(*row); };
    const auto is_smaller = [&](const Record* row) {
      return std::ranges::all_of(numeric_columns_, [&](std::size_t column) {
        return 2 * std::abs(number(row->cells[column]).value_or(0)) < numbers[0];
      });
    };
    return (has_only_integers(top) && std::ranges::all_of(below, has_fractions)) ||
           std::ranges::all_of(below, is_smaller);
  }

  /// Whether `numbers`, from `top`, are consecutive and written as integers.
  bool is_numbering(const Record& top, std::span<const double> numbers) const {
    return has_only_integers(top) && std::ranges::adjacent_find(numbers, [](double a, double b) {
                                       return b != a + 1;
                                     }) == numbers.end();
  }

  /// Whether a row has a decimal mark or an exponent in most of its numbers.
  bool has_mostly_fractions(const Record& row) const {
    const std::size_t fractions = std::ranges::count_if(numeric_columns_, [&](std::size_t column) {
      return row.cells[column].find_first_of(".,eE") != std::string_view::npos;
    });
    return 2 * fractions >= numeric_columns_.size();
  }

  /// Whether a column holds 0, 1, 2... or 1, 2, 3... below the first row.
  bool counts_rows(std::size_t column) const {
    const double start = number(rows_[1]->cells[column]).value_or(-1);
    for (std::size_t i = 1; i < rows_.size(); ++i) {
      if (number(rows_[i]->cells[column]) != start + static_cast<double>(i - 1)) return false;
    }
    return start == 0 || start == 1;
  }

  bool assume_header(const Record& top) {
    note("took {} on line {} as the header (--no-header overrules this)", excerpt(top.text),
         top.line);
    return true;
  }

  /// NumPy writes the header as a comment, and R leaves out the name of the index.
  const Record* find_header_above(const Record& top) {
    const auto just_above = [&](const Record& record) { return line_after(record) == top.line; };
    const auto comment = std::ranges::find_if(sample_.comments, just_above);
    const auto record = std::ranges::find_if(sample_.records, just_above);
    if (comment != sample_.comments.end() && layout_.width > 1) {
      header_text_ = std::string(trim(comment->text.substr(1))) + '\n';
      header_above_.line = comment->line;
      if (split_record(header_text_, sample_.delimiter, header_above_) != Split::done)
        return nullptr;
    } else if (record != sample_.records.end() && layout_.width > 2 && top.text.starts_with('"')) {
      header_above_ = {record->line, record->cells, record->text};
      header_above_.cells.insert(header_above_.cells.begin(), std::string_view());
    }
    layout_.has_header =
        header_above_.cells.size() == layout_.width && count_numbers(header_above_) == 0;
    return layout_.has_header ? &header_above_ : nullptr;
  }

  /// One word among the numbers is a slip, to be named as such. Nothing but words is a row of
  /// units.
  void skip_units() {
    if (rows_.size() < 3 || numeric_columns_.empty()) return;
    const Record& row = *rows_[1];
    const bool all_words =
        count_words(row) >= 2 && count_numbers(row) == 0 && !has_spoilt_number(row);
    if (!all_words && !is_rule(row)) return;
    note(
        "skipped line {}, {}, as a second row of headings (if it is the header, give "
        "--skip-lines {})",
        row.line, excerpt(row.text), row.line - 1);
    layout_.first_data_line = line_after(row);
  }

  /// Reports what lies above the table, and refuses to skip what looks like a row of it.
  void check_preamble(const Record& top, const Record* header) {
    const std::size_t table_line = header ? header->line : top.line;
    std::size_t count = 0;
    for (const Record& record : sample_.records) {
      if (record.line >= table_line) break;
      ++count;
      const std::size_t numbers = count_numbers(record);
      const bool nearly_fits = layout_.width > 2 && record.cells.size() + 1 >= layout_.width &&
                               record.cells.size() <= layout_.width + 1;
      const bool like_data =
          numbers > 0 && (numbers == filled_cells(record) || (!header && nearly_fits));
      if (like_data || record.cells.empty()) {
        fail(
            "{}: line {}: {} does not fit the {} that line {} has; if it is no part of the table, "
            "give --skip-lines {}",
            file_name_, record.line, excerpt(record.text), count_of(layout_.width, "column"),
            top.line, table_line - 1);
      }
    }
    if (count == 0) return;
    note("skipped {} above the table: {}", count_of(count, "line"),
         excerpt(sample_.records.front().text));
  }

  void name_columns(const Record* header) {
    const auto name_of = [&](std::size_t column) {
      return header ? header->cells[column] : std::string_view();
    };
    const auto is_margin = [&](std::size_t column) {
      return name_of(column).empty() &&
             std::ranges::all_of(rows_, [&](auto* row) { return row->cells[column].empty(); });
    };
    std::size_t& first = layout_.first_column;
    while (first + 1 < layout_.width && is_margin(first)) ++first;
    if (first > 0) note("left out {} on the left", count_of(first, "empty column"));
    if (header && first + 1 < layout_.width &&
        (name_of(first).empty() || name_of(first) == "Unnamed: 0")) {
      note("left out column {}, which has no name, as a data frame's index", ++first);
      layout_.has_index = true;
    }
    for (std::size_t column = first; column < layout_.width; ++column) {
      const std::string_view name = name_of(column);
      if (!is_utf8(name)) fail_not_utf8(file_name_, header->line);
      layout_.names.push_back(name.empty() ? fmt::format("column {}", column - first + 1)
                                           : std::string(name));
    }
  }

  const TableFormat& format_;
  const std::string& file_name_;
  TableLayout layout_;
  TableSample sample_;
  std::vector<const Record*> rows_;
  std::vector<std::size_t> numeric_columns_;
  std::string header_text_;
  Record header_above_;
};

}  // namespace

void fail_not_utf8(const std::string& file_name, std::size_t line) {
  fail("{}: line {} is not UTF-8; name the file's encoding, as in --encoding windows-1252",
       file_name, line);
}

TableLayout find_layout(std::string_view sample, std::size_t first_line, const TableFormat& format,
                        const std::string& file_name) {
  return LayoutFinder(sample, first_line, format, file_name).run();
}

}  // namespace orthonet
