#include "core/checks.hpp"

#include <algorithm>
#include <cmath>

namespace orthonet {
namespace {

template <class T>
void check_rows(MatrixView<const T> values, std::string_view what, std::size_t first_row) {
  for (std::size_t r = 0; r < values.rows(); ++r) {
    const auto row = values.row(r);
    const auto bad = std::ranges::find_if(row, [](T x) { return !std::isfinite(x); });
    if (bad != row.end()) {
      fail("{}: row {}, column {} (counting from 0) is {}, not a finite number", what,
           first_row + r, bad - row.begin(), *bad);
    }
  }
}

}  // namespace

void require_finite(MatrixView<const float> values, std::string_view what, std::size_t first_row) {
  check_rows(values, what, first_row);
}

void require_finite(MatrixView<const double> values, std::string_view what, std::size_t first_row) {
  check_rows(values, what, first_row);
}

}  // namespace orthonet
