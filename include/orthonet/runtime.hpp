#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace orthonet {

/// The library's version, such as "0.1.0".
std::string_view version();

/// The most threads that one call may use; 0 restores the default, which is OMP_NUM_THREADS or else
/// every processor that the process may run on. No result depends on the number.
void set_num_threads(std::size_t count);
std::size_t num_threads();

/// While it lives, overrules `set_num_threads` for the calls that its own thread makes.
class ScopedThreads {
 public:
  explicit ScopedThreads(std::size_t count);
  ScopedThreads(const ScopedThreads&) = delete;
  ScopedThreads& operator=(const ScopedThreads&) = delete;
  ~ScopedThreads();

 private:
  std::size_t previous_;
};

/// The instruction set that the kernels use: "avx512", "avx2", "sse4", "neon" or "portable". The
/// environment variable ORTHONET_SIMD names a lower one than the processor's best.
std::string simd_target();

}  // namespace orthonet
