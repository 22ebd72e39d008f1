#include "io/column_reader.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <set>
#include <utility>

#include "core/checks.hpp"
#include "io/text.hpp"
#include "model/levels.hpp"
#include "orthonet/model_files.hpp"

namespace orthonet {
namespace {

constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();
constexpr char kEndOfCell = '\xff';  // Never part of UTF-8.
constexpr std::size_t kFewValues = 20;

// A number as a spreadsheet shows it: plain, as money, as a percentage, or bracketed if negative.
std::optional<double> parse_quantity(std::string_view cell, NumberFormat format) {
  if (const auto plain = parse_number(cell, format)) return plain;
  double divisor = 1;
  const auto strip = [&](std::string_view before, std::string_view after) {
    if (cell.size() <= before.size() + after.size()) return false;
    if (!cell.starts_with(before) || !cell.ends_with(after)) return false;
    cell = trim(cell.substr(before.size(), cell.size() - before.size() - after.size()));
    return true;
  };
  if (strip("(", ")") || strip("-", "")) divisor = -1;
  if (strip("", "%")) divisor *= 100;
  for (const std::string_view currency : {"$", "€", "£", "¥"}) {
    if (strip(currency, "") || strip("", currency)) break;
  }
  const auto number = parse_number(cell, format);
  if (!number || (divisor < 0 && *number < 0)) return std::nullopt;
  return *number / divisor;
}

// One column's cells, and how to speak of them.
struct Cells {
  std::string name;
  std::vector<std::string_view> texts;
  NumberFormat format;
  std::function<std::string(std::size_t row)> place;
};

struct Parsed {
  std::vector<double> values;
  std::vector<std::size_t> word_rows;
  std::size_t numbers = 0;
};

Parsed parse_cells(const Cells& cells) {
  Parsed parsed{std::vector(cells.texts.size(), kMissing)};
  for (std::size_t r = 0; r < cells.texts.size(); ++r) {
    if (const auto number = parse_quantity(cells.texts[r], cells.format)) {
      parsed.values[r] = *number;
      ++parsed.numbers;
    } else if (!is_missing_number(cells.texts[r])) {
      parsed.word_rows.push_back(r);
    }
  }
  return parsed;
}

Column as_numbers(const Cells& cells, Parsed parsed, std::string_view advice) {
  const auto infinite = std::ranges::find_if(parsed.values, [](double x) { return std::isinf(x); });
  if (parsed.word_rows.empty() && infinite == parsed.values.end()) {
    return Column::numbers(cells.name, std::move(parsed.values));
  }
  const bool is_word = !parsed.word_rows.empty();
  const std::size_t row = is_word ? parsed.word_rows[0] : infinite - parsed.values.begin();
  fail("{}: {} is not a {}number{}", cells.place(row), excerpt(cells.texts[row]),
       is_word ? "" : "finite ", is_word ? advice : "");
}

Column as_text(const Cells& cells) {
  std::vector<std::string> texts(cells.texts.size());
  for (std::size_t r = 0; r < texts.size(); ++r) {
    if (!is_missing(cells.texts[r])) texts[r] = cells.texts[r];
  }
  return Column::text(cells.name, texts);
}

Column as_labels(Cells cells) {
  const Parsed parsed = parse_cells(cells);
  if (!parsed.word_rows.empty() || parsed.numbers == 0) return as_text(cells);
  std::map<double, std::string_view> spellings;
  for (std::size_t r = 0; r < cells.texts.size(); ++r) {
    const double value = parsed.values[r];
    cells.texts[r] =
        std::isnan(value) ? "" : spellings.emplace(value, cells.texts[r]).first->second;
  }
  return as_text(cells);
}

// Words among numbers are no slip in a short scale such as 2, 4, "5 or more", nor in codes such as
// 113803, "PC 17599", where many different ones occur.
bool words_belong(const Cells& cells, const Parsed& parsed) {
  if (parsed.word_rows.size() < 5 || 20 * parsed.word_rows.size() < parsed.numbers) return false;
  std::set<double> numbers;
  for (const double value : parsed.values) {
    if (!std::isnan(value) && numbers.size() <= kFewValues) numbers.insert(value);
  }
  std::set<std::string_view> words;
  for (const std::size_t row : parsed.word_rows) {
    const std::string_view word = cells.texts[row];
    // One without a letter, such as 1,234 among 1.5 and 2.5, is a number spelled another way.
    if (word.find_first_not_of("0123456789.,+- ") != word.npos) words.insert(word);
  }
  return numbers.size() <= kFewValues || words.size() > kFewValues;
}

Column understand(const Cells& cells, ReadAs how, std::vector<std::string>& notes) {
  if (how == ReadAs::text) return as_text(cells);
  if (how == ReadAs::labels) return as_labels(cells);
  Parsed parsed = parse_cells(cells);
  if (how == ReadAs::numbers) return as_numbers(cells, std::move(parsed), "");
  if (parsed.numbers == 0 || parsed.word_rows.size() > parsed.numbers) return as_text(cells);
  if (!words_belong(cells, parsed)) {
    return as_numbers(cells, std::move(parsed),
                      ", unlike the rest of its column; correct it or leave it empty, or declare "
                      "the column categorical");
  }
  const std::size_t row = parsed.word_rows[0];
  notes.push_back(fmt::format("{}: {} is one of {} among numbers, so the column is taken as text",
                              cells.place(row), excerpt(cells.texts[row]),
                              count_of(parsed.word_rows.size(), "word")));
  return as_text(cells);
}

template <class T>
Matrix<T> read_block(RowReader& reader, std::size_t max_rows) {
  if (max_rows == ColumnReader::kAllRows) return read_all<T>(reader);
  Matrix<T> block(max_rows, reader.info().cols);
  const std::size_t rows = reader.read(block.view());
  return rows == max_rows ? std::move(block) : Matrix<T>(block.view().slice(0, rows));
}

}  // namespace

ColumnReader::ColumnReader(const std::string& path, const TableFormat& format) {
  InputFile file(path);
  file_name_ = file.name();
  if (!is_binary_array(file)) {
    names_ = text_.emplace(std::move(file), format).names();
    return;
  }
  array_ = open_rows(std::move(file));
  const Inputs unnamed(MatrixView<const float>{});
  for (std::size_t c = 0; c < array_->info().cols; ++c) names_.push_back(unnamed.name(c));
}

std::size_t ColumnReader::read(std::size_t max_rows) {
  packed_.assign(names_.size(), {});
  lines_.clear();
  if (text_) {
    for (Record record; lines_.size() < max_rows && text_->next(record);) {
      lines_.push_back(record.line);
      for (std::size_t c = 0; c < packed_.size(); ++c)
        (packed_[c] += record.cells[c]) += kEndOfCell;
    }
    return lines_.size();
  }
  if (array_->info().is_float32) {
    floats_ = read_block<float>(*array_, max_rows);
  } else {
    doubles_ = read_block<double>(*array_, max_rows);
  }
  return matrix().rows();
}

Inputs ColumnReader::matrix() const {
  return array_->info().is_float32 ? Inputs(floats_) : Inputs(doubles_);
}

std::vector<std::string_view> ColumnReader::cells(std::size_t index) {
  if (is_array() && packed_[index].empty()) {
    const Inputs rows = matrix();
    for (std::size_t r = 0; r < rows.rows(); ++r) {
      (packed_[index] += spelling(nullptr, rows(r, index))) += kEndOfCell;
    }
  }
  std::vector<std::string_view> texts;
  texts.reserve(lines_.size());
  for (std::string_view rest = packed_[index]; !rest.empty();) {
    texts.push_back(rest.substr(0, rest.find(kEndOfCell)));
    rest.remove_prefix(texts.back().size() + 1);
  }
  return texts;
}

Column ColumnReader::column(std::size_t index, ReadAs how) {
  Column result{names_[index]};
  if (text_) {
    const auto place = [&, &text = *text_](std::size_t row) {
      return text.place(lines_[row], index);
    };
    result = understand({names_[index], cells(index), text_->numbers(), place}, how, notes_);
  } else {
    const Inputs rows = matrix();
    for (std::size_t r = 0; r < rows.rows(); ++r) result.values.push_back(rows(r, index));
  }
  result.position = index + 1;
  return result;
}

std::vector<std::string> ColumnReader::notes() const {
  std::vector<std::string> all = text_ ? text_->notes() : array_->notes();
  all.insert(all.end(), notes_.begin(), notes_.end());
  return all;
}

double ColumnReader::fraction_read() const {
  return text_ ? text_->file().fraction_read() : array_->fraction_read();
}

Table load_table(const std::string& path, const TableFormat& format,
                 std::vector<std::string>* notes) {
  ColumnReader reader(path, format);
  reader.read();
  Table table;
  for (std::size_t c = 0; c < reader.names().size(); ++c) {
    table.push_back(reader.column(c, ReadAs::guess));
  }
  if (notes != nullptr) std::ranges::copy(reader.notes(), std::back_inserter(*notes));
  return table;
}

Column parse_column(std::string name, std::span<const std::string> cells) {
  Cells trimmed{.name = std::move(name)};
  trimmed.place = [&](std::size_t row) {
    return fmt::format("row {}, column {}", row, excerpt(trimmed.name));
  };
  for (const std::string& cell : cells) trimmed.texts.push_back(trim(cell));
  std::vector<std::string> notes;
  return understand(trimmed, ReadAs::guess, notes);
}

}  // namespace orthonet
