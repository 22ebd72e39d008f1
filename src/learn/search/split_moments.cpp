#include <algorithm>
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
  for (std::size_t first = 0; first < rows.rows();) {
    const std::size_t run = std::max<std::size_t>(std::bit_floor(rows_seen_) / 4, 1);
    const std::size_t count = std::min(run - rows_seen_ % run, rows.rows() - first);
    // After the first four rows, the quotient counts the quarters from 4 to 7.
    const bool is_held = rows_seen_ / run == 4 + held_quarter_;
    (is_held ? held_out_ : training_).update(rows.slice(first, count));
    first += count;
    rows_seen_ += count;
  }
}

void SplitMoments::update(MatrixView<const float> rows) {
  add_rows(rows);
}

void SplitMoments::update(MatrixView<const double> rows) {
  add_rows(rows);
}

}  // namespace orthonet
