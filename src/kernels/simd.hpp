#pragma once

// Every kernel file includes this before Highway, so that all are compiled for the same targets:
// AVX-512, AVX2, SSE4, NEON and the portable one. The kernels keep vectors in arrays, which the
// scalable instruction sets do not allow, and gain nothing from the variants of the others.
// The bit after HWY_NEON is NEON without AES, which Highway 1.0.3 has no name for.
#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_NEON | (HWY_NEON << 1) | HWY_EMU128 | HWY_SCALAR))

namespace orthonet {

/// Applies ORTHONET_SIMD the first time that it is called. Call it before each dispatch.
void limit_simd_targets();

}  // namespace orthonet
