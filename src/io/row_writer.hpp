#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "orthonet/matrix.hpp"

namespace orthonet {

/// Streams rows of numbers to a file.
template <Real T>
class RowWriter {
 public:
  virtual ~RowWriter() = default;

  virtual void write(MatrixView<const T> rows) = 0;
  /// Without this call no file appears.
  virtual void commit() = 0;
};

/// Writes .npy if the name ends so, and delimited text with no header otherwise. A `flat` .npy file
/// has one dimension.
template <Real T>
std::unique_ptr<RowWriter<T>> create_rows(const std::string& path, std::size_t cols,
                                          bool flat = false);

}  // namespace orthonet
