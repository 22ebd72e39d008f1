#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "orthonet/table.hpp"

namespace orthonet {

using RowIndex = std::uint32_t;
using Rows = std::span<const RowIndex>;

/// Up to `size` of the rows, from `first` on.
inline Rows batch_at(Rows rows, std::size_t first, std::size_t size) {
  return rows.subspan(first, std::min(size, rows.size() - first));
}

/// The rows of a table that count, and for how much.
struct Selection {
  std::vector<RowIndex> rows;
  std::vector<double> weights;  ///< For every row of the table.
  std::size_t merged = 0;       ///< The rows whose weights went to a copy of theirs.

  /// The rows that have every target and a weight above zero. Throws if there is none.
  static Selection usable(const Inputs& inputs, const Table& targets,
                          std::span<const double> sample_weights);

  /// In a tiny table, sorts the rows and merges the copies of each into one, so that neither their
  /// order nor a whole weight in place of copies changes the model.
  void merge_copies(const Inputs& inputs, const Table& targets);
};

}  // namespace orthonet
