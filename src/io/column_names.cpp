#include "io/column_names.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/checks.hpp"
#include "core/text.hpp"
#include "model/levels.hpp"

namespace orthonet {

ColumnNames::ColumnNames(std::string file_name, std::vector<std::string> names, bool has_header,
                         std::size_t skipped)
    : file_name_(std::move(file_name)),
      names_(std::move(names)),
      has_header_(has_header),
      skipped_(skipped) {
  for (std::size_t c = 0; c < names_.size(); ++c) by_lower_case_.emplace(lower_case(names_[c]), c);
}

std::optional<std::size_t> ColumnNames::find(const std::string& name) const {
  const auto [first, end] = by_lower_case_.equal_range(lower_case(name));
  if (first == end) return std::nullopt;
  if (std::next(first) == end) return first->second;
  const auto is_exact = [&](const auto& entry) { return names_[entry.second] == name; };
  if (std::count_if(first, end, is_exact) != 1) {
    fail("{}: several columns are named {}; give the position", file_name_, excerpt(name));
  }
  return std::find_if(first, end, is_exact)->second;
}

std::size_t ColumnNames::locate(const std::string& name) const {
  if (const auto found = find(name)) return *found;
  const auto first = static_cast<double>(skipped_ + 1);
  const auto last = static_cast<double>(skipped_ + names_.size());
  double position = name == "first"  ? first
                    : name == "last" ? last
                                     : plain_number(name).value_or(0);
  if (position < 0) position += last + 1;
  if (position != std::floor(position) || position < first || position > last) {
    fail("{}: there is no column {}; give a position from {} to {}{}", file_name_, excerpt(name),
         first, last,
         has_header_ ? ", or one of " + list_briefly(names_)
                     : ", or --header if the first row holds names");
  }
  return static_cast<std::size_t>(position - first);
}

}  // namespace orthonet
