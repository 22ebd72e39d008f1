#include "orthonet/report.hpp"

#include <algorithm>
#include <utility>

#include "core/checks.hpp"

namespace orthonet {
namespace {

template <class T>
const T& entry_as(const Report& report, std::string_view name, std::string_view type) {
  if (const T* value = std::get_if<T>(report.find(name))) return *value;
  fail<std::out_of_range>("the report has no {} named '{}'", type, name);
}

}  // namespace

Report& Report::set(std::string_view name, Value value) {
  const auto entry = std::ranges::find(entries_, name, &Entry::name);
  if (entry == entries_.end()) {
    entries_.push_back({std::string(name), std::move(value)});
  } else {
    entry->value = std::move(value);
  }
  return *this;
}

const Report::Value* Report::find(std::string_view name) const {
  const auto entry = std::ranges::find(entries_, name, &Entry::name);
  return entry == entries_.end() ? nullptr : &entry->value;
}

double Report::number(std::string_view name) const {
  if (const auto* count = std::get_if<std::int64_t>(find(name))) return static_cast<double>(*count);
  return entry_as<double>(*this, name, "number");
}

bool Report::flag(std::string_view name) const {
  return entry_as<bool>(*this, name, "flag");
}

const std::string& Report::text(std::string_view name) const {
  return entry_as<std::string>(*this, name, "text");
}

}  // namespace orthonet
