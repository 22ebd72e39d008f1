#include <bit>

#include "core/checks.hpp"
#include "orthonet/decorrelate.hpp"

namespace orthonet {

SplitMoments::SplitMoments(std::size_t size, std::uint64_t seed)
    : training_(size), held_out_(size), held_quarter_(3 - seed % 4) {}

template <class T>
void SplitMoments::add_rows(MatrixView<const T> rows) {
  if (rows.cols() != training_.size()) {
    fail("the rows have {} columns, but the moments have {}", rows.cols(), training_.size());
  }
  require_finite(rows, "the rows");
  // Each update costs a pass over the covariance, so neighbouring quarters go in together.
  for (std::size_t first = 0, end = 0; first < rows.rows(); first = end) {
    const bool is_held = holds_out(rows_seen_ + first);
    while (end < rows.rows() && holds_out(rows_seen_ + end) == is_held) ++end;
    (is_held ? held_out_ : training_).update(rows.slice(first, end - first));
  }
  rows_seen_ += rows.rows();
}

// After the first four rows, the quotient counts the quarters from 4 to 7.
bool SplitMoments::holds_out(std::size_t row) const {
  return row >= 4 && row / (std::bit_floor(row) / 4) == 4 + held_quarter_;
}

void SplitMoments::update(MatrixView<const float> rows) {
  add_rows(rows);
}

void SplitMoments::update(MatrixView<const double> rows) {
  add_rows(rows);
}

}  // namespace orthonet
