#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "orthonet/matrix.hpp"
#include "orthonet/table.hpp"
#include "orthonet/transform.hpp"
#include "orthonet/wiring.hpp"

// Every reader takes gzipped files, pipes, and "-" for standard input. Every writer replaces its
// file in one step or not at all, and takes "-" for standard output. A failure of the system throws
// std::system_error, and bad contents std::invalid_argument; both name the file.

namespace orthonet {

/// How a table is written. What is left empty is worked out from the first lines.
struct TableFormat {
  std::optional<char> delimiter;  ///< A space stands for any run of spaces and tabs.
  std::optional<char> decimal;    ///< '.' or ','.
  std::optional<bool> header;     ///< Whether the first row names the columns.
  std::size_t skip_lines = 0;     ///< Lines to pass over before looking for the table.
  std::string encoding;           ///< A name that iconv knows; empty for UTF-8.
  DateOrder date_order = DateOrder::unknown;
};

struct ArrayOptions {
  TableFormat format;
  /// The columns of a text file to read, by name or by position from 1; empty for all.
  std::vector<std::string> columns;
  /// If not 0, the file is one signal, and is cut into rows of this many samples.
  std::size_t window = 0;
  /// The samples from the start of one window to the start of the next; 0 for `window`.
  std::size_t hop = 0;
  /// Whether samples left over after the last full window are padded with zeros, or skipped.
  bool pad_tail = false;
  /// Whether a missing cell, a NaN or an infinity is refused. Otherwise a missing cell is a NaN.
  bool finite_only = false;
};

/// The rows of a .npy, IDX or delimited text file. A sentence about each thing that was skipped or
/// assumed is added to `notes`.
template <Real T>
Matrix<T> load_array(const std::string& path, const ArrayOptions& options = {},
                     std::vector<std::string>* notes = nullptr);

/// Writes .npy if the name ends so, and delimited text otherwise. Both keep every bit.
void save_array(MatrixView<const float> rows, const std::string& path);
void save_array(MatrixView<const double> rows, const std::string& path);

/// The model file: safetensors with a format version and a checksum.
void save(const Transform& transform, const std::string& path);
Transform load_transform(const std::string& path);

/// A wiring as JSON that a person can write and edit.
void save_wiring(const Wiring& wiring, const std::string& path);
Wiring load_wiring(const std::string& path);

}  // namespace orthonet
