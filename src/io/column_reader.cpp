#include "io/column_reader.hpp"

#include <algorithm>
#include <utility>

#include "model/levels.hpp"
#include "orthonet/model_files.hpp"

namespace orthonet {
namespace {

constexpr char kEndOfCell = '\xff';  // Never part of UTF-8.

template <class T>
Matrix<T> read_block(RowReader& reader, std::size_t max_rows) {
  if (max_rows == ColumnReader::kAllRows) return read_all<T>(reader);
  Matrix<T> block(max_rows, reader.info().cols);
  const std::size_t rows = reader.read(block.view());
  return rows == max_rows ? std::move(block) : Matrix<T>(block.view().slice(0, rows));
}

}  // namespace

ColumnReader::ColumnReader(const std::string& path, const TableFormat& format)
    : date_order_(format.date_order) {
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
    Cells texts{names_[index], cells(index), text_->numbers(), place};
    if (how == ReadAs::guess || how == ReadAs::labels) unify_case(texts, notes_);
    result = understand(texts, how, notes_);
    result.date_order = date_order_;
  } else {
    const Inputs rows = matrix();
    for (std::size_t r = 0; r < rows.rows(); ++r) result.values.push_back(rows(r, index));
  }
  result.position = index + 1;
  return result;
}

ColumnNames ColumnReader::column_names() const {
  return text_ ? text_->column_names() : ColumnNames(file_name_, names_, false);
}

std::vector<std::string> ColumnReader::notes() const {
  std::vector<std::string> all = text_ ? text_->notes() : array_->notes();
  // A column may be read more than once.
  for (const std::string& note : notes_) {
    if (std::ranges::count(all, note) == 0) all.push_back(note);
  }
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

}  // namespace orthonet
