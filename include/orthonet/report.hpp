#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace orthonet {

/// Named findings of a job, in the order in which a person should read them. A report is saved
/// with its transform or model, and every front end shows it the same way.
class Report {
 public:
  using Value = std::variant<bool, std::int64_t, double, std::string>;
  struct Entry {
    std::string name;
    Value value;
    bool operator==(const Entry&) const = default;
  };

  /// Adds an entry, or replaces the value of the one with that name.
  Report& set(std::string_view name, Value value);
  template <std::same_as<std::size_t> Count>
  Report& set(std::string_view name, Count count) {
    return set(name, Value(static_cast<std::int64_t>(count)));
  }

  /// Null if there is no such entry.
  const Value* find(std::string_view name) const;

  /// The getters throw std::out_of_range if the entry is missing or of another type.
  double number(std::string_view name) const;
  bool flag(std::string_view name) const;
  const std::string& text(std::string_view name) const;

  const std::vector<Entry>& entries() const { return entries_; }
  bool operator==(const Report&) const = default;

 private:
  std::vector<Entry> entries_;
};

}  // namespace orthonet
