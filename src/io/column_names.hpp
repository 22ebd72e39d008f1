#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace orthonet {

/// Finds the columns of a file as users refer to them.
class ColumnNames {
 public:
  /// `skipped` columns of the file, such as a data frame's index, come before those that are named.
  ColumnNames(std::string file_name, std::vector<std::string> names, bool has_header,
              std::size_t skipped = 0);

  /// The index of the column with this name, in any case if that is unambiguous.
  std::optional<std::size_t> find(const std::string& name) const;
  /// The same or, failing that, of the column at this position in the file: from 1, back from -1,
  /// "first" or "last". Throws if there is none.
  std::size_t locate(const std::string& name) const;

 private:
  std::string file_name_;
  std::vector<std::string> names_;
  bool has_header_;
  std::size_t skipped_;
  std::unordered_multimap<std::string, std::size_t> by_lower_case_;
};

}  // namespace orthonet
