#include "input_options.hpp"

#include <vector>

#include "core/checks.hpp"
#include "core/text.hpp"
#include "io/input_file.hpp"

namespace orthonet::cli {
namespace {

char parse_mark(const std::string& text) {
  if (text == "tab" || text == "\\t") return '\t';
  if (text == "space") return ' ';
  if (text == "comma") return ',';
  if (text == "semicolon") return ';';
  if (text == "point") return '.';
  if (text.size() != 1) fail("{} is not one character, 'tab' or 'space'", excerpt(text));
  return text.front();
}

std::size_t parse_length(const std::string& text) {
  const std::size_t length = parse_count(text);
  if (length == 0 || length > kMaxWires) fail("it must be from 1 to {}", kMaxWires);
  return length;
}

}  // namespace

void add_table_options(Command& command, TableFormat& format) {
  command
      .parsed_option("--delimiter", "What separates cells, or 'tab' or 'space' (default: detected)",
                     [&format](const std::string& text) { format.delimiter = parse_mark(text); })
      .value_name("CHAR");
  command
      .parsed_option("--decimal", "The decimal mark, . or , (default: detected)",
                     [&format](const std::string& text) { format.decimal = parse_mark(text); })
      .value_name("CHAR");
  command.flag("--header", "The first row names the columns (default: detected)",
               [&format] { format.header = true; });
  command.flag("--no-header", "The first row is data", [&format] { format.header = false; });
  command.option("--skip-lines", format.skip_lines, "Lines to pass over before the table");
  command.option("--encoding", format.encoding, "Such as windows-1252 or utf-16 (default: UTF-8)")
      .value_name("NAME");
}

void add_array_options(Command& command, ArrayOptions& options) {
  command
      .option("--columns", options.columns,
              "Read only these columns of a text input: names, or positions from 1")
      .value_name("A,B");
  command
      .parsed_option("--window", "Cut a one-column signal into rows of this many samples",
                     [&options](const std::string& text) { options.window = parse_length(text); })
      .value_name("N");
  command
      .parsed_option("--hop", "Samples from one window's start to the next (default: the window)",
                     [&options](const std::string& text) { options.hop = parse_length(text); })
      .value_name("N");
  add_table_options(command, options.format);
}

void add_dtype_option(Command& command, std::optional<bool>& is_float32, const std::string& help) {
  const auto parse = [&is_float32](const std::string& name) {
    if (name != "float32" && name != "float64") fail("{} is not float32 or float64", excerpt(name));
    is_float32 = name == "float32";
  };
  command.parsed_option("--dtype", help, parse).value_name("TYPE");
}

Matrix<double> load_examples(const std::string& path, ArrayOptions options, Context& context) {
  options.finite_only = true;
  std::vector<std::string> notes;
  Matrix<double> rows = load_array<double>(path, options, &notes);
  if (rows.empty() && options.window > 0) {
    fail("{}: the signal is shorter than one window of {}", input_name(path), options.window);
  }
  if (rows.empty()) fail("{}: holds no rows", input_name(path));
  context.note(notes);
  return rows;
}

}  // namespace orthonet::cli
