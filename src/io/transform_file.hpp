#pragma once

#include <string>

#include "io/tensor_file.hpp"
#include "orthonet/transform.hpp"
#include "orthonet/wiring.hpp"

namespace orthonet {

// Each entry's name starts with `prefix`, such as "layers.0.", so that a file can hold several.
// The getters check every index.

void put_wiring(TensorFile& file, const std::string& prefix, const Wiring& wiring);
Wiring get_wiring(const TensorFile& file, const std::string& prefix);

void put_transform(TensorFile& file, const std::string& prefix, const Transform& transform);
Transform get_transform(const TensorFile& file, const std::string& prefix);

}  // namespace orthonet
