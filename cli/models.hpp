#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "command.hpp"
#include "context.hpp"
#include "io/column_reader.hpp"
#include "orthonet/train.hpp"

// What the subcommands for models share.

namespace orthonet::cli {

/// Where the rows and their targets are.
struct DataOptions {
  std::string path;
  std::string targets_path;
  std::vector<std::string> targets;  ///< Names or positions; or the name of a file.
  TableFormat format;
};

/// Declares the table options and --date-order.
void add_format_options(Command& command, TableFormat& format);
/// Declares the positional arguments for both files, --target and the table options.
void add_data_options(Command& command, DataOptions& options);

/// The input columns of a file's current block.
class InputBlock {
 public:
  /// Those that a model reads, found by name if both sides have names, and by position otherwise.
  InputBlock(ColumnReader& reader, const Model& model, const std::vector<std::size_t>& targets);
  /// All but the targets, for a new model. Positions in `options` are replaced with names.
  InputBlock(ColumnReader& reader, ColumnOptions& options, const std::vector<std::size_t>& targets);

  /// Valid until the reader moves on.
  Inputs inputs();

 private:
  struct Source {
    std::size_t index;
    std::string name;
    ReadAs how;
  };

  ColumnReader& reader_;
  std::vector<Source> sources_;
  bool is_whole_array_ = false;
  Table table_;
};

/// A whole file of rows, and their targets.
class LabelledRows {
 public:
  /// For a model that exists.
  LabelledRows(const DataOptions& data, const Model& model, Context& context);
  /// For a new one. It settles `options.task`.
  LabelledRows(const DataOptions& data, TrainOptions& options, Context& context);

  const Inputs& inputs() const { return inputs_; }
  const Table& targets() const { return targets_; }
  std::vector<double> numbers(const std::string& column) {
    return reader_.column(reader_.column_names().locate(column), ReadAs::numbers).values;
  }

 private:
  void read_targets(const DataOptions& data, std::optional<Task>& task, Context& context);

  ColumnReader reader_;
  std::vector<std::size_t> target_columns_;
  Table targets_;
  std::optional<InputBlock> block_;
  Inputs inputs_{MatrixView<const float>()};
};

/// The model's report, and how each column was taken.
Report describe(const Model& model);

}  // namespace orthonet::cli
