#include "export/c_file.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/checks.hpp"
#include "core/text.hpp"
#include "orthonet/runtime.hpp"

namespace orthonet::device {
namespace {

constexpr std::size_t kLineWidth = 100;
constexpr std::size_t kLongestString = 4095;  // That C99 promises to take.
constexpr std::size_t kPointerBytes = 4;

bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

int bits_of(const CTable& table) {
  if (table.kind == NumberKind::real) return 32;
  double largest = 0;
  for (const double value : table.values) largest = std::max(largest, std::abs(value));
  if (table.kind == NumberKind::integer) largest *= 2;
  return largest < 0x1p8 ? 8 : largest < 0x1p16 ? 16 : 32;
}

// The "least" types exist even on signal processors whose bytes have 16 bits.
std::string type_of(const CTable& table) {
  if (table.kind == NumberKind::real) return "float";
  return fmt::format("{}int_least{}_t", table.kind == NumberKind::index ? "u" : "", bits_of(table));
}

// The body of an initialiser, with as many items on a line as fit.
std::string braced(std::span<const std::string> items) {
  std::string text = "{";
  std::size_t column = kLineWidth;
  for (const std::string& item : items) {
    if (column + item.size() + 2 > kLineWidth) {
      text += "\n ";
      column = 1;
    }
    text.append(" ").append(item).append(",");
    column += item.size() + 2;
  }
  return text + "\n}";
}

}  // namespace

std::string string_literal(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    const bool marks_comment =
        (c == '/' && result.back() == '*') || (c == '*' && result.back() == '/');
    if (c == '"' || c == '\\' || (c == '?' && result.back() == '?')) {  // ?? starts a trigraph.
      result += {'\\', c};
    } else if (c < ' ' || c > '~' || marks_comment) {
      result += fmt::format("\\{:03o}", static_cast<unsigned char>(c));
    } else {
      result += c;
    }
  }
  return result + '"';
}

CFile::CFile(std::string prefix) : prefix_(std::move(prefix)) {
  const auto is_allowed = [](char c) { return is_letter(c) || (c >= '0' && c <= '9') || c == '_'; };
  if (prefix_.empty() || !is_letter(prefix_[0]) || !std::ranges::all_of(prefix_, is_allowed)) {
    fail("{} cannot start a C name; give a name of letters, digits and _ that starts with a letter",
         excerpt(prefix_));
  }
}

std::string CFile::expand(std::string_view text) const {
  std::string result;
  for (const char c : text) {
    if (c == '$') {
      result += prefix_;
    } else if (c == '@') {
      for (const char x : prefix_) result += x >= 'a' ? static_cast<char>(x - 'a' + 'A') : x;
    } else {
      result += c;
    }
  }
  return result;
}

std::string CFile::literal(double value, NumberKind kind) {
  if (kind != NumberKind::real) return fmt::format("{}", static_cast<std::int64_t>(value));
  if (!(std::abs(value) <= std::numeric_limits<float>::max())) overflow_ = std::exchange(value, 0);
  char digits[kMaxNumberLength];
  return std::string(digits, write_number(digits, static_cast<float>(value))) + 'f';
}

std::string CFile::add_table(CTable table) {
  if (table.values.empty()) table.values.resize(table.columns);  // C has no empty arrays.
  for (const CTable& old : tables_) {
    if (old.kind == table.kind && old.columns == table.columns && old.values == table.values) {
      return old.name;
    }
  }
  table.name = expand(table.name);
  return tables_.emplace_back(std::move(table)).name;
}

void CFile::add_strings(std::string_view name, std::span<const std::string> strings) {
  std::vector<std::string> items;
  for (const std::string& text : strings) {
    if (text.size() > kLongestString) {
      fail<std::domain_error>("{} is longer than a C string may be", excerpt(text));
    }
    items.push_back(string_literal(text));
    string_bytes_ += text.size() + 1 + kPointerBytes;
  }
  const std::string array = fmt::format("const char *const {}[{}]", expand(name), items.size());
  declare(fmt::format("extern {};\n", array));
  definitions_.push_back(fmt::format("{} = {};\n", array, braced(items)));
}

void CFile::define(std::string_view text) {
  std::string definition = expand(text);
  if (std::ranges::find(definitions_, definition) == definitions_.end()) {
    definitions_.push_back(std::move(definition));
  }
}

Report CFile::report(const Cost& cost) const {
  std::size_t table_bytes = string_bytes_;
  for (const CTable& table : tables_) table_bytes += table.values.size() * bits_of(table) / 8;
  return Report()
      .set("multiplications", cost.multiplications)
      .set("additions", cost.additions)
      .set("table_bytes", table_bytes)
      .set("stack_bytes", cost.stack_bytes);
}

std::string CFile::render(const CTable& table) {
  std::vector<std::string> rows;
  for (std::size_t first = 0; first < table.values.size(); first += table.columns) {
    std::string row = literal(table.values[first], table.kind);
    for (std::size_t c = 1; c < table.columns; ++c) {
      row.append(", ").append(literal(table.values[first + c], table.kind));
    }
    rows.push_back(table.columns == 1 ? row : fmt::format("{{{}}}", row));
  }
  return fmt::format("/* {} */\nstatic const {} {}[{}]{} = {};\n", table.comment, type_of(table),
                     table.name, rows.size(),
                     table.columns == 1 ? "" : fmt::format("[{}]", table.columns), braced(rows));
}

std::string CFile::source(std::string_view header_name) {
  std::string text = fmt::format(
      "/* Written by orthonet {}. The header says what this computes. */\n"
      "#include \"{}\"\n\n#include <stddef.h>\n#include <stdint.h>\n",
      version(), header_name);
  for (const CTable& table : tables_) text.append("\n").append(render(table));
  for (const std::string& definition : definitions_) text.append("\n").append(definition);
  if (overflow_ != 0) {
    fail<std::domain_error>("the code would need the number {}, which no float holds", overflow_);
  }
  return text;
}

std::string CFile::header(std::string_view summary) const {
  return fmt::format(
      "/* {0}\n"
      " * Written by orthonet {1}. It is C99, allocates nothing and keeps no state. */\n"
      "#ifndef {2}\n#define {2}\n\n#include <stdint.h>\n\n"
      "#ifdef __cplusplus\nextern \"C\" {{\n#endif\n\n{3}\n"
      "#ifdef __cplusplus\n}}\n#endif\n\n#endif\n",
      summary, version(), expand("ORTHONET_@_H"), declarations_);
}

}  // namespace orthonet::device
