#pragma once

#include <cerrno>
#include <string>
#include <system_error>

namespace orthonet {

/// Throws "<file>: <what>: <the system's reason>" for the call that has just set errno.
[[noreturn]] inline void fail_system(const std::string& file, const char* what) {
  const int code = errno;
  throw std::system_error(code, std::generic_category(), file + ": " + what);
}

}  // namespace orthonet
