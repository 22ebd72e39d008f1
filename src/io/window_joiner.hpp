#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "io/row_writer.hpp"

namespace orthonet {

/// Undoes the cutting of a signal into windows: it takes rows of `window` samples that start `hop`
/// apart, averages where they overlap, and writes one column to `signal`. If there is a `length`,
/// the signal ends there, which drops the padding of the last window.
template <Real T>
std::unique_ptr<RowWriter<T>> join_windows(std::unique_ptr<RowWriter<T>> signal, std::size_t window,
                                           std::size_t hop, std::optional<std::size_t> length);

}  // namespace orthonet
