#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string_view>
#include <utility>

#include "orthonet/matrix.hpp"

namespace orthonet {

/// Throws an Error with a formatted message.
template <class Error = std::invalid_argument, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(fmt::format(message, std::forward<Args>(args)...));
}

/// Refuses a NaN or an infinity, naming `what` and the row and column, counted from 0.
void require_finite(MatrixView<const float> values, std::string_view what,
                    std::size_t first_row = 0);
void require_finite(MatrixView<const double> values, std::string_view what,
                    std::size_t first_row = 0);

}  // namespace orthonet
