#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/input_file.hpp"
#include "orthonet/files.hpp"
#include "orthonet/matrix.hpp"

namespace orthonet {

/// What is known about a file of numbers before its rows are read.
struct ArrayInfo {
  std::string name;  ///< What messages call the file.
  /// A 1-D array is one column. More dimensions are flattened in C order, and a complex number
  /// takes two columns.
  std::size_t cols = 0;
  std::optional<std::size_t> rows;     ///< Unknown for text.
  std::vector<std::size_t> row_shape;  ///< The dimensions after the first, such as {28, 28}.
  bool is_float32 = false;             ///< Floats of 32 bits or fewer.
  bool is_integer = false;             ///< Integers or booleans; never text.
};

/// Streams rows of numbers.
class RowReader {
 public:
  virtual ~RowReader() = default;

  const ArrayInfo& info() const { return info_; }

  /// Fills `rows`, which has `info().cols` columns, unless the file ends first. Returns the number
  /// of rows read.
  virtual std::size_t read(MatrixView<float> rows) = 0;
  virtual std::size_t read(MatrixView<double> rows) = 0;

  /// A sentence, naming the file, about each thing that was skipped or assumed so far.
  virtual std::vector<std::string> notes() const = 0;
  /// The share of the file that has been read; 0 if that is unknown.
  virtual double fraction_read() const = 0;

 protected:
  ArrayInfo info_;
};

/// Whether the file is .npy or IDX, going by its first bytes. Anything else is read as text.
bool is_binary_array(InputFile& file);

std::unique_ptr<RowReader> open_rows(InputFile file, const ArrayOptions& options = {});

/// What `open_rows` does about `options.window`. Rows that are already that wide pass through.
std::unique_ptr<RowReader> cut_into_windows(std::unique_ptr<RowReader> signal,
                                            const ArrayOptions& options);

/// All the rows that are left.
template <Real T>
Matrix<T> read_all(RowReader& reader);

/// A number of rows to read at a time that keeps threads busy and stays near the cache.
std::size_t batch_rows(std::size_t cols);

}  // namespace orthonet
