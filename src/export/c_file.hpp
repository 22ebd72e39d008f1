#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "orthonet/export.hpp"

namespace orthonet::device {

/// What one call of a function takes.
struct Cost {
  std::size_t multiplications = 0;
  std::size_t additions = 0;
  std::size_t stack_bytes = 0;
};

/// An integer table gets the narrowest type that holds it.
enum class NumberKind { index, integer, real };

struct CTable {
  std::string name;
  std::string comment;
  NumberKind kind = NumberKind::real;
  std::vector<double> values;
  std::size_t columns = 1;  ///< More than 1 gives the array a second dimension.
};

/// A source file and its header, as they are put together. In every text that is `expand`ed, $
/// stands for the prefix of the names and @ for that prefix in capitals.
class CFile {
 public:
  /// Throws std::invalid_argument unless `prefix` can start a C name.
  explicit CFile(std::string prefix);

  std::string expand(std::string_view text) const;
  std::string literal(double value, NumberKind kind);

  /// Expands the table's name and returns it or, if there is an equal table, that one's name.
  std::string add_table(CTable table);
  /// An array of strings that the header declares.
  void add_strings(std::string_view name, std::span<const std::string> strings);
  /// Expands a definition and adds it, unless it is there already.
  void define(std::string_view text);
  /// Adds text to the header as it stands.
  void declare(std::string_view text) { declarations_ += text; }

  const std::string& prefix() const { return prefix_; }
  /// The entries of `export_cost`.
  Report report(const Cost& cost) const;

  /// Throws std::domain_error if a number is too large for a float.
  std::string source(std::string_view header_name);
  std::string header(std::string_view summary) const;

 private:
  std::string render(const CTable& table);

  std::string prefix_;
  std::vector<CTable> tables_;
  std::vector<std::string> definitions_;
  std::string declarations_;
  std::size_t string_bytes_ = 0;
  double overflow_ = 0;  // A literal that no float holds, or 0.
};

/// Users' text as a string literal in ASCII, which is safe inside a comment too.
std::string string_literal(std::string_view text);

/// A file that is ready but for the name of its header.
struct Draft {
  CFile file;
  std::string summary;  ///< One sentence, for the top of the header.
  Cost cost;
  Report findings;
};

/// `options.name` is not empty.
Draft draft(const Transform& transform, const ExportOptions& options);
Draft draft(const Model& model, const ExportOptions& options);

}  // namespace orthonet::device
