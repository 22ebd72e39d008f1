#include "models.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "command.hpp"
#include "core/checks.hpp"
#include "core/text.hpp"
#include "input_options.hpp"
#include "model/state.hpp"

namespace orthonet::cli {
namespace {

template <class T>
bool contains(const std::vector<T>& items, const T& item) {
  return std::ranges::find(items, item) != items.end();
}

std::size_t find_needed(const ColumnReader& reader, const ColumnNames& names,
                        const std::string& name) {
  if (const auto found = names.find(name)) return *found;
  fail(
      "{}: the model needs the column {}, which is not among {} (give --no-header if those are "
      "values)",
      reader.file_name(), excerpt(name), list_briefly(reader.names()));
}

bool matches_by_name(const ColumnReader& reader, const Model& model) {
  return reader.has_header() && model.state().encoder.has_names();
}

// Where the targets stood in the training file, if this file is just as wide; else nowhere.
std::vector<std::size_t> target_places(const ColumnReader& reader, const Model& model) {
  const std::vector<std::size_t>& positions = model.state().target.positions;
  const std::size_t width = reader.names().size();
  if (width != model.state().encoder.columns.size() + positions.size()) return {};
  std::vector<std::size_t> places;
  for (const std::size_t position : positions) {
    if (position == 0 || position > width) return {};
    places.push_back(position - 1);
  }
  return places;
}

std::vector<std::size_t> other_columns(const ColumnReader& reader,
                                       const std::vector<std::size_t>& taken) {
  std::vector<std::size_t> others(reader.names().size());
  std::iota(others.begin(), others.end(), std::size_t{0});
  std::erase_if(others, [&](std::size_t index) { return contains(taken, index); });
  return others;
}

// --target names a file if it names no column.
std::string targets_file(const DataOptions& data, const ColumnReader& reader) {
  if (!data.targets_path.empty() || data.targets.size() != 1) return data.targets_path;
  const std::string& name = data.targets[0];
  const bool is_position = plain_number(name) || name == "first" || name == "last";
  return !is_position && !reader.column_names().find(name) && access(name.c_str(), R_OK) == 0 ? name
                                                                                              : "";
}

std::vector<std::size_t> find_columns(const ColumnReader& reader,
                                      const std::vector<std::string>& names) {
  const ColumnNames known = reader.column_names();
  std::vector<std::size_t> indices;
  for (const std::string& name : names) {
    const std::size_t index = known.locate(name);
    if (!contains(indices, index)) indices.push_back(index);
  }
  return indices;
}

// pandas calls a nameless column "0". A heading may be a label too, if it comes again or none does.
bool is_header_in_doubt(ColumnReader& labels) {
  const std::vector<std::string_view> cells = labels.cells(0);
  if (!labels.has_header()) return cells[0] == "0";
  const std::set<std::string_view> distinct(cells.begin(), cells.end());
  if (distinct.contains(labels.names()[0])) return true;
  return distinct.size() == cells.size() &&
         !std::ranges::any_of(cells, [](auto cell) { return plain_number(cell).has_value(); });
}

Table target_table(ColumnReader& reader, const std::vector<std::size_t>& indices,
                   std::optional<Task>& task) {
  const auto read = [&](ReadAs how) {
    Table table;
    for (const std::size_t index : indices) table.push_back(reader.column(index, how));
    return table;
  };
  if (!task) task = infer_task(read(ReadAs::guess));
  return read(task == Task::classification ? ReadAs::labels : ReadAs::numbers);
}

}  // namespace

void add_format_options(Command& command, TableFormat& format) {
  add_table_options(command, format);
  const auto parse = [&format](const std::string& text) {
    if (text != "day" && text != "month" && text != "year") fail("it is day, month or year");
    format.date_order = parse_choice<DateOrder>(text + "_first");
  };
  command
      .parsed_option("--date-order",
                     "What comes first in 01/02/24: day, month or year (default: detected)", parse)
      .value_name("PART");
}

void add_data_options(Command& command, DataOptions& options) {
  command.option("data", options.path, "A CSV or TSV table, or a .npy or IDX array; may be gzipped")
      .value_name("FILE")
      .required();
  command
      .option("targets", options.targets_path, "A second file, if the targets are not in the first")
      .value_name("FILE");
  command
      .option("-t,--target", options.targets,
              "The columns to predict: names, positions from 1, 'first' or 'last'")
      .value_name("COLUMNS");
  add_format_options(command, options.format);
}

InputBlock::InputBlock(ColumnReader& reader, const Model& model,
                       const std::vector<std::size_t>& targets)
    : reader_(reader) {
  const std::vector<ColumnCode>& codes = model.state().encoder.columns;
  const bool by_name = matches_by_name(reader, model);
  const std::vector<std::size_t> places =
      other_columns(reader, targets.empty() ? target_places(reader, model) : targets);
  if (!by_name && places.size() != codes.size()) {
    fail("{}: has {} of inputs where the model takes {}, and there are no names to match them by",
         reader.file_name(), count_of(places.size(), "column"), codes.size());
  }
  is_whole_array_ = reader.is_array() && places.size() == reader.names().size();
  const ColumnNames names = reader.column_names();
  for (std::size_t c = 0; c < codes.size(); ++c) {
    if (!codes[c].is_read()) continue;
    sources_.push_back({by_name ? find_needed(reader, names, codes[c].name) : places[c],
                        codes[c].name,
                        codes[c].role == Role::number ? ReadAs::numbers : ReadAs::text});
  }
  // A model that reads no column must still learn how many rows there are.
  if (sources_.empty()) sources_.push_back({0, "", ReadAs::text});
}

InputBlock::InputBlock(ColumnReader& reader, ColumnOptions& options,
                       const std::vector<std::size_t>& targets)
    : reader_(reader), is_whole_array_(reader.is_array() && targets.empty()) {
  const ColumnNames known = reader.column_names();
  for (auto* names : {&options.ignore, &options.categorical, &options.numeric}) {
    for (std::string& name : *names) name = reader.names()[known.locate(name)];
  }
  for (const std::size_t index : other_columns(reader, targets)) {
    const std::string& name = reader.names()[index];
    ReadAs how = contains(options.numeric, name) ? ReadAs::numbers : ReadAs::guess;
    if (contains(options.categorical, name)) how = ReadAs::labels;
    if (contains(options.ignore, name)) how = ReadAs::text;
    sources_.push_back({index, name, how});
  }
}

Inputs InputBlock::inputs() {
  if (is_whole_array_) return reader_.matrix();
  table_.clear();
  for (const Source& source : sources_) {
    table_.push_back(reader_.column(source.index, source.how));
    table_.back().name = source.name;
  }
  return table_;
}

LabelledRows::LabelledRows(const DataOptions& data, const Model& model, Context& context)
    : reader_(data.path, data.format) {
  if (data.targets.empty() && data.targets_path.empty()) {
    if (!matches_by_name(reader_, model)) {
      target_columns_ = target_places(reader_, model);
    } else {
      const ColumnNames names = reader_.column_names();
      for (const std::string& name : model.target_names()) {
        target_columns_.push_back(find_needed(reader_, names, name));
      }
    }
  }
  std::optional task = model.task();
  read_targets(data, task, context);
  inputs_ = block_.emplace(reader_, model, target_columns_).inputs();
  context.note(reader_.notes());
}

LabelledRows::LabelledRows(const DataOptions& data, TrainOptions& options, Context& context)
    : reader_(data.path, data.format) {
  read_targets(data, options.task, context);
  inputs_ = block_.emplace(reader_, options.columns, target_columns_).inputs();
  context.note(reader_.notes());
}

void LabelledRows::read_targets(const DataOptions& data, std::optional<Task>& task,
                                Context& context) {
  const std::string path = targets_file(data, reader_);
  if (path.empty() && target_columns_.empty())
    target_columns_ = find_columns(reader_, data.targets);
  if (path.empty() && target_columns_.empty()) {
    fail("{}: say what to predict, with a second file or with --target and one of {}",
         reader_.file_name(), list_briefly(reader_.names()));
  }
  const std::size_t rows = reader_.read();
  if (rows == 0) fail("{}: holds no rows", reader_.file_name());
  if (path.empty()) {
    targets_ = target_table(reader_, target_columns_, task);
    return;
  }

  TableFormat format{.decimal = data.format.decimal, .encoding = data.format.encoding};
  ColumnReader second(path, format);
  std::size_t target_rows = second.read();
  // A list of labels may not show whether its first line is a header, but its length does.
  if (!second.is_array() && target_rows == (second.has_header() ? rows - 1 : rows + 1) &&
      is_header_in_doubt(second)) {
    format.header = !second.has_header();
    second = ColumnReader(path, format);
    target_rows = second.read();
    context.note(fmt::format("{}: took the first row as {}, so that the rows are {}",
                             second.file_name(), second.has_header() ? "the header" : "data",
                             rows));
  }
  if (target_rows != rows) {
    fail("{} has {}, but {} has {}", reader_.file_name(), count_of(rows, "row"), second.file_name(),
         target_rows);
  }
  const bool picks = !data.targets_path.empty() && !data.targets.empty();
  targets_ = target_table(
      second, picks ? find_columns(second, data.targets) : other_columns(second, {}), task);
  for (Column& column : targets_) {
    if (!second.has_header()) {
      column.name = targets_.size() == 1 ? "target" : fmt::format("target {}", column.position);
    }
    column.position = 0;
  }
  context.note(second.notes());
}

Report describe(const Model& model) {
  // Beyond this many, columns that were taken as plain numbers are only counted.
  constexpr std::size_t kListedColumns = 40;
  Report report = model.report();
  if (model.task() == Task::classification) report.set("labels", list_briefly(model.classes()));
  const std::vector<ColumnSummary> columns = model.columns();
  std::map<std::string, std::size_t> counts;
  for (const ColumnSummary& column : columns) {
    if (columns.size() > kListedColumns && column.role == Role::number) {
      ++counts[model.state().encoder.scaling == Scaling::shared ? column.description : "number"];
    } else {
      const bool is_named = model.state().encoder.has_names();
      report.set(is_named ? "column " + column.name : column.name, column.description);
    }
  }
  for (const auto& [description, count] : counts)
    report.set(count_of(count, "column"), description);
  return report;
}

}  // namespace orthonet::cli
