#include <fast_float/fast_float.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "core/checks.hpp"
#include "core/text.hpp"
#include "io/row_sources.hpp"
#include "io/table_reader.hpp"
#include "kernels/thread_pool.hpp"

namespace orthonet {
namespace {

constexpr std::size_t kPieceBytes = std::size_t{1} << 16;

/// Reads the usual line, of finite numbers with no quotes, in one pass and without splitting it
/// first. Any other line is left to `TableReader`, which alone decides what it means.
class PlainLineParser {
 public:
  PlainLineParser(const TableLayout& layout, std::span<const std::size_t> columns)
      : numbers_(layout.numbers),
        options_(fast_float::chars_format::general, layout.numbers.decimal),
        delimiter_(layout.delimiter),
        cols_(columns.size()),
        slots_(layout.width, kUnused) {
    for (std::size_t slot = 0; slot < cols_; ++slot)
      slots_[layout.first_column + columns[slot]] = slot;
    const bool has_margin = layout.first_column > (layout.has_index ? 1 : 0);
    usable_ = !has_margin && delimiter_ != layout.numbers.decimal &&
              std::string_view(",;|\t\n ").find(delimiter_) != std::string_view::npos;
  }

  /// Appends the numbers of the plain lines that start `text`, and returns their length in bytes.
  [[gnu::flatten]] std::size_t parse(std::string_view text, std::vector<double>& values) const {
    const char* at = text.data();
    const char* end = at + text.size();
    while (usable_ && at != end) {
      if (!numbers_.is_settled && std::count(at, std::find(at, end, '\n'), '.') > 0) break;
      values.resize(values.size() + cols_);
      const char* next = parse_line(at, end, values.data() + values.size() - cols_);
      if (!next) {
        values.resize(values.size() - cols_);
        break;
      }
      at = next;
    }
    return at - text.data();
  }

 private:
  static constexpr std::size_t kUnused = std::numeric_limits<std::size_t>::max();

  /// The end of the finite number at `at`, or null. Half of a signal's samples are negative, at
  /// random, so the sign is taken without a branch.
  const char* parse_value(const char* at, const char* end, double& value) const {
    const auto negative = static_cast<std::uint64_t>(*at == '-');
    at += negative;
    if (*at == '-') return nullptr;
    double size = 0;
    const auto [stop, error] = fast_float::from_chars_advanced(at, end, size, options_);
    value = std::bit_cast<double>(std::bit_cast<std::uint64_t>(size) | negative << 63);
    return error == std::errc() && std::isfinite(size) ? stop : nullptr;
  }

  /// The start of the next line, or null if this one is not plain.
  const char* parse_line(const char* at, const char* end, double* row) const {
    for (std::size_t c = 0;; ++c) {
      while (*at == ' ') ++at;
      if (const std::size_t slot = slots_[c]; slot != kUnused) {
        at = parse_value(at, end, row[slot]);
        if (!at) return nullptr;
      } else {
        // This stops at spaces, quotes, comments and all that is not ASCII.
        const char* start = at;
        while (*at != delimiter_ && *at >= '+' && *at <= 'z' && *at != '`') ++at;
        if (at == start) return nullptr;
      }
      if (c + 1 == slots_.size()) break;
      if (*at++ != delimiter_) return nullptr;
    }
    while (*at != '\n' && (*at == delimiter_ || *at == ' ')) ++at;
    return *at == '\n' ? at + 1 : nullptr;
  }

  const NumberFormat& numbers_;
  fast_float::parse_options options_;
  char delimiter_;
  std::size_t cols_;
  std::vector<std::size_t> slots_;  // Where in a row each cell of a line goes.
  bool usable_;
};

std::vector<std::size_t> choose_columns(const TableReader& table,
                                        std::span<const std::string> names) {
  std::vector<std::size_t> columns(names.empty() ? table.names().size() : 0);
  std::iota(columns.begin(), columns.end(), 0);
  if (names.empty()) return columns;
  const ColumnNames known = table.column_names();
  for (const std::string& name : names) {
    const std::size_t column = known.locate(name);
    if (std::ranges::count(columns, column) > 0)
      fail("the column {} is chosen twice", excerpt(name));
    columns.push_back(column);
  }
  return columns;
}

class TextRows final : public RowSource<TextRows> {
 public:
  TextRows(InputFile file, const ArrayOptions& options)
      : table_(std::move(file), options.format),
        columns_(choose_columns(table_, options.columns)),
        plain_(table_.layout(), columns_),
        finite_only_(options.finite_only) {
    info_.name = table_.file().name();
    info_.cols = columns_.size();
    if (info_.cols > 1) info_.row_shape = {info_.cols};
  }

  template <Real T>
  std::size_t read_as(MatrixView<T> rows) {
    for (std::size_t r = 0; r < rows.rows(); ++r) {
      if (!find_values()) return r;
      const double* values = pieces_[piece_].values.data() + taken_;
      std::transform(values, values + info_.cols, rows.row(r).begin(),
                     [](double value) { return static_cast<T>(value); });
      taken_ += info_.cols;
    }
    return rows.rows();
  }

  std::vector<std::string> notes() const override {
    std::vector<std::string> notes = table_.notes();
    if (missing_cells_ > 0) {
      notes.push_back(fmt::format("{} is missing, and was read as NaN ({} in all)", first_missing_,
                                  count_of(missing_cells_, "such cell")));
    }
    return notes;
  }

  double fraction_read() const override { return table_.file().fraction_read(); }

 private:
  // A cache line each, since threads grow the vectors side by side.
  struct alignas(64) Piece {
    std::string_view text;
    std::size_t parsed_bytes = 0;
    std::vector<double> values;
  };

  bool find_values() {
    while (piece_ == num_pieces_ || taken_ == pieces_[piece_].values.size()) {
      taken_ = 0;
      if (piece_ < num_pieces_) {
        ++piece_;
      } else if (!parse_block()) {
        return false;
      }
    }
    return true;
  }

  /// Parses pieces of the loaded text in parallel. A piece that follows an unusual line may begin
  /// inside quotes, so from that line on the block is read in order.
  bool parse_block() {
    std::string_view text = table_.unread_lines();
    if (text.empty()) return false;
    for (piece_ = num_pieces_ = 0; !text.empty(); ++num_pieces_) {
      if (num_pieces_ == pieces_.size()) pieces_.emplace_back();
      const std::size_t length = text.find('\n', std::min(kPieceBytes, text.size()) - 1) + 1;
      pieces_[num_pieces_].text = text.substr(0, length);
      text.remove_prefix(length);
    }
    parallel_for(num_pieces_, [&](std::size_t index) {
      Piece& piece = pieces_[index];
      piece.values.clear();
      piece.parsed_bytes = plain_.parse(piece.text, piece.values);
    });
    for (std::size_t index = 0; index < num_pieces_; ++index) {
      Piece& piece = pieces_[index];
      table_.pass_over(piece.parsed_bytes, piece.values.size() / info_.cols);
      if (piece.parsed_bytes < piece.text.size()) {
        num_pieces_ = index + 1;
        parse_in_order(piece.values);
      }
    }
    return true;
  }

  void parse_in_order(std::vector<double>& values) {
    const std::size_t block_bytes = table_.unread_lines().size();
    for (std::size_t done = 0; done < block_bytes && table_.next(record_);) {
      for (const std::size_t column : columns_) values.push_back(parse_cell(column));
      done += record_.text.size() + 1;
      const std::size_t before = values.size();
      const std::size_t bytes = plain_.parse(table_.unread_lines(), values);
      table_.pass_over(bytes, (values.size() - before) / info_.cols);
      done += bytes;
    }
  }

  double parse_cell(std::size_t column) {
    const std::string_view cell = record_.cells[column];
    const auto value = parse_number(cell, table_.numbers());
    if (value && (!finite_only_ || std::isfinite(*value))) return *value;
    if (!value && !finite_only_ && is_missing_number(cell)) {
      if (missing_cells_++ == 0) first_missing_ = table_.place(record_.line, column);
      return std::numeric_limits<double>::quiet_NaN();
    }
    const std::string place = table_.place(record_.line, column);
    if (value) fail("{}: {} is not a finite number", place, excerpt(cell));
    if (is_missing_number(cell)) fail("{}: the value is missing ({})", place, excerpt(cell));
    const bool has_other_marks = parse_number(cell, {'.', true}) || parse_number(cell, {',', true});
    fail("{}: {} is not a number{}", place, excerpt(cell),
         has_other_marks ? " as the rest are written; --decimal sets the decimal mark" : "");
  }

  TableReader table_;
  std::vector<std::size_t> columns_;
  PlainLineParser plain_;
  bool finite_only_;
  Record record_;
  std::vector<Piece> pieces_;
  std::size_t num_pieces_ = 0;
  std::size_t piece_ = 0;
  std::size_t taken_ = 0;
  std::size_t missing_cells_ = 0;
  std::string first_missing_;
};

}  // namespace

std::unique_ptr<RowReader> text_rows(InputFile file, const ArrayOptions& options) {
  return std::make_unique<TextRows>(std::move(file), options);
}

}  // namespace orthonet
