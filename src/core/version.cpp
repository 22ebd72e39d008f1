#include "orthonet/runtime.hpp"

namespace orthonet {

std::string_view version() {
  return ORTHONET_VERSION;
}

}  // namespace orthonet
