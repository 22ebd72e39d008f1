#pragma once

#include <variant>

#include "io/tensor_file.hpp"
#include "orthonet/model.hpp"
#include "orthonet/transform.hpp"

namespace orthonet {

/// Whichever the file holds.
std::variant<Transform, Model> get_saved(const TensorFile& file);

}  // namespace orthonet
