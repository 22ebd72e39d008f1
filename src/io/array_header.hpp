#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "io/input_file.hpp"

namespace orthonet {

/// What a .npy or IDX file says about the numbers that follow.
struct ArrayHeader {
  char kind = 'f';       ///< As in NumPy: 'f', 'i', 'u' or 'b'.
  std::size_t size = 8;  ///< The bytes in one number, or in one part of a complex one.
  bool is_complex = false;
  bool big_endian = false;
  bool fortran_order = false;
  std::vector<std::size_t> shape;
};

bool is_npy(InputFile& file);
bool is_idx(InputFile& file);

ArrayHeader read_npy_header(InputFile& file);
ArrayHeader read_idx_header(InputFile& file);

/// The start of a .npy file of floats. Its length does not depend on the shape.
std::string npy_header(std::size_t element_size, const std::vector<std::size_t>& shape);

}  // namespace orthonet
