#pragma once

#include <optional>
#include <string>

#include "command.hpp"
#include "context.hpp"
#include "orthonet/files.hpp"
#include "orthonet/matrix.hpp"

namespace orthonet::cli {

/// --delimiter, --decimal, --header, --no-header, --skip-lines and --encoding.
void add_table_options(Command& command, TableFormat& format);

/// The table options, --columns, --window and --hop.
void add_array_options(Command& command, ArrayOptions& options);

/// --dtype float32 or float64.
void add_dtype_option(Command& command, std::optional<bool>& is_float32, const std::string& help);

/// Reads rows to learn from: it refuses an empty file and any number that is not finite, and
/// passes the reader's notes on.
Matrix<double> load_examples(const std::string& path, ArrayOptions options, Context& context);

}  // namespace orthonet::cli
