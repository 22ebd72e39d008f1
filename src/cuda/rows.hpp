#pragma once

#include <cstddef>
#include <type_traits>

#include "orthonet/cuda.hpp"

namespace orthonet::cuda {

constexpr std::size_t element_bytes(Storage storage) {
  return storage == Storage::float32 ? 4 : 2;
}

/// `count` rows, starting at `first`. Rows without data stay so.
template <class Void>
BasicRows<Void> slice(BasicRows<Void> rows, std::size_t first, std::size_t count) {
  using Byte = std::conditional_t<std::is_const_v<Void>, const std::byte, std::byte>;
  if (rows.data != nullptr) {
    rows.data = static_cast<Byte*>(rows.data) + first * rows.stride * element_bytes(rows.storage);
  }
  rows.rows = count;
  return rows;
}

constexpr InputRows as_input(const OutputRows& rows) {
  return {rows.data, rows.rows, rows.cols, rows.stride, rows.storage};
}

}  // namespace orthonet::cuda
