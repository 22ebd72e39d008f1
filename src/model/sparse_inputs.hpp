#pragma once

#include <span>
#include <vector>

#include "kernels/sparse_product.hpp"
#include "model/selection.hpp"

namespace orthonet {

/// Rows such as drawings or word counts, as one background row plus a few differences each. A dense
/// first layer then costs only what those differences cost.
struct SparseInputs {
  std::vector<SparseEntry> background;  ///< An entry for every column.
  std::vector<std::vector<SparseEntry>> rows;

  /// Has no rows, unless so few cells differ from the background that it pays.
  static SparseInputs of(MatrixView<const float> dense);
};

/// One batch of sparse inputs, by rows and by columns. It allocates only when it is made.
class SparseBatch {
 public:
  SparseBatch(const SparseInputs& inputs, std::size_t max_rows);

  /// The differences from the background, and then the background as one more row.
  std::span<const SparseRow> select(Rows rows);
  /// The columns of what `select` last gave.
  std::span<const SparseRow> transpose();

 private:
  const SparseInputs& inputs_;
  std::vector<SparseRow> rows_;
  std::vector<SparseRow> columns_;
  Matrix<SparseEntry> storage_;  // A row for each column.
  std::vector<SparseEntry*> ends_;
};

}  // namespace orthonet
