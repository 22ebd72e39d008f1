#pragma once

#include <string>

#include "io/tensor_file.hpp"
#include "orthonet/transform.hpp"
#include "orthonet/wiring.hpp"

namespace orthonet {

// The getters check every index.

/// Each entry's name starts with `prefix`, such as "layers.0.", so that a file can hold several.
void put_wiring(TensorFile& file, const std::string& prefix, const Wiring& wiring);
Wiring get_wiring(const TensorFile& file, const std::string& prefix);

TensorFile file_of(const Transform& transform);
Transform get_transform(const TensorFile& file);

}  // namespace orthonet
