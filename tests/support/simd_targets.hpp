#pragma once

#include <gtest/gtest.h>

#include <cstdint>

#include "kernels/simd.hpp"
#include "orthonet/runtime.hpp"

// Must follow kernels/simd.hpp.
#include <hwy/targets.h>

namespace orthonet::test {

/// Runs `body` once on each instruction set that was compiled and that this processor has. A plan
/// keeps the kernels that it was built with, so `body` must make its transforms afresh.
template <class Body>
void for_each_simd_target(const Body& body) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    SCOPED_TRACE(simd_target());
    body();
  }
  hwy::SetSupportedTargetsForTest(0);
}

/// Sets the number of threads until the end of the scope.
class ScopedThreads {
 public:
  explicit ScopedThreads(std::size_t count) { set_num_threads(count); }
  ~ScopedThreads() { set_num_threads(0); }
  ScopedThreads(const ScopedThreads&) = delete;
  ScopedThreads& operator=(const ScopedThreads&) = delete;
};

}  // namespace orthonet::test
