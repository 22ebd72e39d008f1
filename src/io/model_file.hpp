#pragma once

#include "io/tensor_file.hpp"
#include "orthonet/model.hpp"

namespace orthonet {

/// Checks that every size and index fits the others.
Model get_model(const TensorFile& file);

}  // namespace orthonet
