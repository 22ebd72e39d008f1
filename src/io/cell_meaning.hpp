#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "io/cells.hpp"
#include "orthonet/table.hpp"

namespace orthonet {

/// How the cells of a column are to be understood.
enum class ReadAs {
  guess,
  numbers,
  text,
  labels,  ///< Text, in which 7 and 7.0 are one label.
};

/// One column's cells, and how to speak of them.
struct Cells {
  std::string name;
  std::vector<std::string_view> texts;
  NumberFormat format;
  std::function<std::string(std::size_t row)> place;
};

/// Gives words that differ only in case, such as "yes" and "Yes", the commonest spelling. Those of
/// one or two letters stay apart, as "a" and "A" or "Aa" and "aa" must.
void unify_case(Cells& cells, std::vector<std::string>& notes);

Column understand(const Cells& cells, ReadAs how, std::vector<std::string>& notes);

}  // namespace orthonet
