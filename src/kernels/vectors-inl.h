// What the kernels share. Like every -inl.h file, it is compiled once for each target.
#if defined(ORTHONET_KERNELS_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ORTHONET_KERNELS_VECTORS_INL_H
#undef ORTHONET_KERNELS_VECTORS_INL_H
#else
#define ORTHONET_KERNELS_VECTORS_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstddef>

// An array of vectors lives in registers only if every loop over it is unrolled.
#define ORTHONET_UNROLL _Pragma("GCC unroll 16")

HWY_BEFORE_NAMESPACE();
namespace orthonet::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;

template <class T>
using Vector = hn::Vec<Tag<T>>;

template <class T>
inline constexpr std::size_t kLanes = hn::MaxLanes(Tag<T>());

/// The first `count` numbers, at most a vector's worth, and zeros after them.
template <class T>
HWY_INLINE Vector<T> load(const T* source, std::size_t count) {
  const Tag<T> d;
  if (HWY_LIKELY(count >= kLanes<T>)) return hn::LoadU(d, source);
#if HWY_MEM_OPS_MIGHT_FAULT
  HWY_ALIGN T lanes[kLanes<T>] = {};
  std::copy_n(source, count, lanes);
  return hn::Load(d, lanes);
#else
  return hn::MaskedLoad(hn::FirstN(d, count), d, source);
#endif
}

template <class T>
HWY_INLINE void store(Vector<T> value, T* target, std::size_t count) {
  const Tag<T> d;
  if (HWY_LIKELY(count >= kLanes<T>)) return hn::StoreU(value, d, target);
#if HWY_MEM_OPS_MIGHT_FAULT
  HWY_ALIGN T lanes[kLanes<T>];
  hn::Store(value, d, lanes);
  std::copy_n(lanes, count, target);
#else
  hn::BlendedStore(value, hn::FirstN(d, count), d, target);
#endif
}

/// Ones, if there are no scales.
template <class T>
HWY_INLINE Vector<T> scales_at(const T* scales, std::size_t column) {
  return scales != nullptr ? hn::LoadU(Tag<T>(), scales + column) : hn::Set(Tag<T>(), T{1});
}

/// Hides where a pointer or an offset came from. Otherwise g++ works out an address for each vector
/// of a group before the loop over slices, and spills them all.
template <class T>
HWY_INLINE T opaque(T value) {
  asm volatile("" : "+r"(value));
  return value;
}

/// Keeps g++ from loading a vector again for each use.
template <class V>
HWY_INLINE V in_register(V vector) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4
  asm("" : "+v"(vector.raw));
#endif
  return vector;
}

/// Slices that start `stride` elements apart: rows of the caller's, or the tile.
template <class T>
struct Slices {
  T* data;
  std::size_t stride;

  HWY_INLINE T* operator[](std::size_t index) const { return data + index * stride; }
  HWY_INLINE Slices from(std::size_t index) const { return {(*this)[index], stride}; }
  HWY_INLINE operator Slices<const T>() const { return {data, stride}; }
};

}  // namespace orthonet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
