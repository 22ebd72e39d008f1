#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>

#include "io/array_header.hpp"
#include "io/input_file.hpp"
#include "io/row_reader.hpp"

namespace orthonet {

// The readers that `open_rows` chooses among.
std::unique_ptr<RowReader> binary_rows(InputFile file, ArrayHeader header, bool finite_only);
std::unique_ptr<RowReader> text_rows(InputFile file, const ArrayOptions& options);

/// Implements both `read`s with the one template `Derived::read_as`.
template <class Derived>
class RowSource : public RowReader {
 public:
  std::size_t read(MatrixView<float> rows) final { return self().read_as(rows); }
  std::size_t read(MatrixView<double> rows) final { return self().read_as(rows); }

 private:
  friend Derived;
  RowSource() = default;
  Derived& self() { return static_cast<Derived&>(*this); }
};

}  // namespace orthonet
