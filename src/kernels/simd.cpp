#include "kernels/simd.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "core/checks.hpp"
#include "orthonet/runtime.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace orthonet::HWY_NAMESPACE {

std::int64_t running_target() {
  return HWY_TARGET;
}

}  // namespace orthonet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace orthonet {
namespace {

struct Target {
  std::string_view name;
  std::int64_t last_bit;  // Highway gives better targets lower bits.
};

constexpr std::array<Target, 5> kTargets{{{"avx512", HWY_AVX3},
                                          {"avx2", HWY_AVX2},
                                          {"sse4", HWY_SSE4},
                                          {"neon", HWY_NEON << 1},
                                          {"portable", HWY_SCALAR}}};

void disable_targets_above(std::string_view name) {
  const auto limit = std::ranges::find(kTargets, name, &Target::name);
  if (limit == kTargets.end()) {
    fail("ORTHONET_SIMD is '{}'; use avx512, avx2, sse4, neon or portable", name);
  }
  if (limit != kTargets.begin()) hwy::DisableTargets(2 * std::prev(limit)->last_bit - 1);
}

HWY_EXPORT(running_target);

}  // namespace

void limit_simd_targets() {
  [[maybe_unused]] static const bool done = [] {
    const char* name = std::getenv("ORTHONET_SIMD");
    if (name != nullptr && *name != '\0') disable_targets_above(name);
    return true;
  }();
}

std::string simd_target() {
  limit_simd_targets();
  const std::int64_t target = HWY_DYNAMIC_DISPATCH(running_target)();
  return std::string(std::ranges::lower_bound(kTargets, target, {}, &Target::last_bit)->name);
}

}  // namespace orthonet
#endif
