#include <fmt/ranges.h>

#include <algorithm>
#include <vector>

#include "core/checks.hpp"
#include "model/dates.hpp"
#include "orthonet/train.hpp"

namespace orthonet {
namespace {

using Names = std::vector<std::string_view>;

// In the order of each enumeration.
// clang-format off
Names names_of(Activation)  { return {"identity", "relu", "elu", "tanh", "logistic"}; }
Names names_of(DateOrder)   { return {"unknown", "day_first", "month_first", "year_first"}; }
Names names_of(HeadKind)    { return {"projection", "trained", "featurewise"}; }
Names names_of(LayerKind)   { return {"dense", "butterfly"}; }
Names names_of(MeasureForm) { return {"covariance", "correlation"}; }
Names names_of(Part)        { return {"whole", "day_of_year", "day_of_week", "time_of_day"}; }
Names names_of(Scaling)     { return {"per_column", "shared"}; }
Names names_of(Schedule)    { return {"constant", "linear", "cosine"}; }
Names names_of(Solver)      { return {"adam", "sgd"}; }
Names names_of(Task)        { return {"classification", "regression"}; }
Names names_of(Role) {
  return {"number", "category", "date", "constant", "identifier", "free_text", "ignored"};
}
// clang-format on

std::size_t index_of(std::string_view name, const Names& names) {
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return found - names.begin();
  fail("'{}' is not one of: {}", name, fmt::join(names, ", "));
}

}  // namespace

template <class Choice>
std::string_view choice_name(Choice choice) {
  return names_of(choice).at(static_cast<std::size_t>(choice));
}

template <class Choice>
Choice parse_choice(std::string_view name) {
  return static_cast<Choice>(index_of(name, names_of(Choice{})));
}

#define ORTHONET_CHOICE(Choice)                  \
  template std::string_view choice_name(Choice); \
  template Choice parse_choice(std::string_view)

ORTHONET_CHOICE(Activation);
ORTHONET_CHOICE(DateOrder);
ORTHONET_CHOICE(HeadKind);
ORTHONET_CHOICE(LayerKind);
ORTHONET_CHOICE(MeasureForm);
ORTHONET_CHOICE(Part);
ORTHONET_CHOICE(Role);
ORTHONET_CHOICE(Scaling);
ORTHONET_CHOICE(Schedule);
ORTHONET_CHOICE(Solver);
ORTHONET_CHOICE(Task);

}  // namespace orthonet
