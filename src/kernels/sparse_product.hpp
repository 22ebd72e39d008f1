#pragma once

#include <cstdint>
#include <span>

#include "orthonet/matrix.hpp"

namespace orthonet {

struct SparseEntry {
  std::uint32_t index;
  float value;
};

/// The numbers of a row that are not zero, by rising index.
using SparseRow = std::span<const SparseEntry>;

/// c = a b on the caller's thread, where b has a row or more. Each element is summed in the order
/// of its row's entries.
void multiply_sparse(std::span<const SparseRow> a, MatrixView<const float> b, MatrixView<float> c);

}  // namespace orthonet
