#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "command.hpp"
#include "orthonet/report.hpp"
#include "orthonet/transform.hpp"

// What the subcommands that make or show a transform share.

namespace orthonet::cli {

/// A number of points, "256", or the rows and columns of an image, "8x8".
struct Size {
  std::optional<std::size_t> rows;
  std::size_t cols = 0;

  std::size_t points() const { return rows.value_or(1) * cols; }
};

void parse_into(const std::string& text, Size& size);

/// The required -o of a model file.
void add_model_output(Command& command, std::string& path);

/// --shape ROWSxCOLS, as {rows, columns}.
void add_shape_option(Command& command, std::vector<std::size_t>& shape, const std::string& help);

/// "a, b, c", for the help.
std::string listed(std::span<const std::string_view> names);

/// A transform's structure, followed by the report of the job that made it.
Report describe(const Transform& transform);

}  // namespace orthonet::cli
