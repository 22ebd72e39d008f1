#pragma once

#include "orthonet/transform.hpp"

namespace orthonet {

/// What `Transform::inverse` keeps.
Transform make_inverse(const Transform& transform);

}  // namespace orthonet
