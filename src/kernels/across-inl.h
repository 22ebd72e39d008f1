// Moves rows or columns into and out of a tile of the across layout.
#if defined(ORTHONET_KERNELS_ACROSS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ORTHONET_KERNELS_ACROSS_INL_H
#undef ORTHONET_KERNELS_ACROSS_INL_H
#else
#define ORTHONET_KERNELS_ACROSS_INL_H
#endif

#include <algorithm>
#include <cstdint>

#include "kernels/program.hpp"
#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace orthonet::kernels::HWY_NAMESPACE {

/// The vectors of a slice at listed addresses, indexed as Slices are.
template <class T>
struct Scattered {
  const T* slice;
  const std::uint32_t* addresses;

  HWY_INLINE const T* operator[](std::size_t index) const { return slice + addresses[index]; }
};

#if HWY_TARGET == HWY_SCALAR

template <class T, class Source>
HWY_INLINE void load_transposed(const Source& source, Vector<T> (&out)[1]) {
  out[0] = hn::LoadU(Tag<T>(), source[0]);
}

#else

/// A vector of 128-bit blocks, each from its own row.
template <class D, class Source>
HWY_INLINE hn::Vec<D> load_blocks(D d, const Source& source, std::size_t row, std::size_t column) {
  if constexpr (hn::MaxLanes(D()) * sizeof(hn::TFromD<D>) == 16) {
    return hn::LoadU(d, source[row] + column);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks(half, source, row + hn::MaxLanes(half), column),
                       load_blocks(half, source, row, column));
  }
}

/// Loads a square of numbers, column by column. The loads themselves transpose its 128-bit blocks,
/// which leaves the busy shuffle port only the work within them.
template <class T, class Source>
HWY_INLINE void load_transposed(const Source& source, Vector<T> (&out)[kLanes<T>]) {
  constexpr std::size_t kBlock = 16 / sizeof(T);
  const Tag<T> d;
  // Each row is finished before the next: rows a page apart would evict each other from the cache.
  ORTHONET_UNROLL
  for (std::size_t row = 0; row < kBlock; ++row) {
    ORTHONET_UNROLL
    for (std::size_t c = 0; c < kLanes<T>; c += kBlock) {
      out[c + row] = in_register(load_blocks(d, source, row, c));
    }
  }
  ORTHONET_UNROLL
  for (std::size_t c = 0; c < kLanes<T>; c += kBlock) {
    ORTHONET_UNROLL
    for (std::size_t round = 1; round < kBlock; round *= 2) {
      Vector<T> zipped[kBlock];
      ORTHONET_UNROLL
      for (std::size_t i = 0; i < kBlock / 2; ++i) {
        zipped[2 * i] = hn::InterleaveLower(d, out[c + i], out[c + i + kBlock / 2]);
        zipped[2 * i + 1] = hn::InterleaveUpper(d, out[c + i], out[c + i + kBlock / 2]);
      }
      ORTHONET_UNROLL
      for (std::size_t i = 0; i < kBlock; ++i) out[c + i] = zipped[i];
    }
  }
}

#endif

template <class T>
HWY_NOINLINE void fill_square(Slices<const T> rows, const std::uint32_t* addresses, const T* scales,
                              T* slice) {
  Vector<T> wires[kLanes<T>];
  load_transposed<T>(rows, wires);
  if (scales != nullptr) {
    ORTHONET_UNROLL
    for (std::size_t c = 0; c < kLanes<T>; ++c) {
      wires[c] = hn::Mul(wires[c], hn::Set(Tag<T>(), scales[c]));
    }
  }
  ORTHONET_UNROLL
  for (std::size_t c = 0; c < kLanes<T>; ++c) hn::Store(wires[c], Tag<T>(), slice + addresses[c]);
}

template <class T>
HWY_NOINLINE void drain_square(const T* slice, const std::uint32_t* addresses, Vector<T> scales,
                               Slices<T> rows) {
  Vector<T> values[kLanes<T>];
  load_transposed<T>(Scattered<T>{slice, addresses}, values);
  ORTHONET_UNROLL
  for (std::size_t r = 0; r < kLanes<T>; ++r) {
    hn::StoreU(hn::Mul(values[r], scales), Tag<T>(), rows.data);
    // The processor does not foresee stores to so many rows at once.
    __builtin_prefetch(rows.data + kLanes<T>);
    rows.data = opaque(rows[1]);
  }
}

/// Fills one slice of the across layout from a vector's worth of rows or fewer.
template <class T>
HWY_INLINE void fill_slice(const Port& port, Slices<const T> rows, std::size_t num_rows,
                           const T* scales, T* slice) {
  constexpr std::size_t kSide = kLanes<T>;
  const Tag<T> d;
  const std::uint32_t* addresses = port.addresses.data();
  const std::size_t cols = port.addresses.size();
  if (cols < kSide) {
    for (std::size_t c = 0; c < cols; ++c) {
      const T scale = scales != nullptr ? scales[c] : 1;
      hn::Store(hn::Zero(d), d, slice + addresses[c]);
      for (std::size_t r = 0; r < num_rows; ++r) slice[addresses[c] + r] = scale * rows[r][c];
    }
    return;
  }
  const bool direct = num_rows == kSide;
  HWY_ALIGN T copy[kSide * kSide];
  std::fill(copy + num_rows * kSide, copy + kSide * kSide, T{0});
  for (std::size_t next = 0; next < cols; next += kSide) {
    const std::size_t c = std::min(next, cols - kSide);  // The last square overlaps.
    Slices<const T> square{rows.data + c, rows.stride};
    if (!direct) {
      for (std::size_t r = 0; r < num_rows; ++r) {
        hn::Store(hn::LoadU(d, square[r]), d, copy + r * kSide);
      }
      square = {copy, kSide};
    }
    fill_square(square, addresses + c, scales != nullptr ? scales + c : nullptr, slice);
  }
}

template <class T>
HWY_INLINE void drain_slice(const Port& port, const T* slice, const T* scales, Slices<T> rows,
                            std::size_t num_rows) {
  constexpr std::size_t kSide = kLanes<T>;
  const Tag<T> d;
  const std::uint32_t* addresses = port.addresses.data();
  const std::size_t cols = port.addresses.size();
  if (cols < kSide) {
    for (std::size_t c = 0; c < cols; ++c) {
      const T scale = scales != nullptr ? scales[c] : 1;
      for (std::size_t r = 0; r < num_rows; ++r) rows[r][c] = scale * slice[addresses[c] + r];
    }
    return;
  }
  const bool direct = num_rows == kSide;
  HWY_ALIGN T copy[kSide * kSide];
  for (std::size_t next = 0; next < cols; next += kSide) {
    const std::size_t c = std::min(next, cols - kSide);
    const Slices<T> square{rows.data + c, rows.stride};
    drain_square(slice, addresses + c, scales_at(scales, c),
                 direct ? square : Slices<T>{copy, kSide});
    if (direct) continue;
    for (std::size_t r = 0; r < num_rows; ++r)
      hn::StoreU(hn::Load(d, copy + r * kSide), d, square[r]);
  }
}

/// Copies `rows` into the tile, times `scales` unless that is null, and clears the other wires.
template <class T>
HWY_NOINLINE void fill_across(const Port& port, Slices<const T> rows, std::size_t num_rows,
                              const T* scales, Slices<T> tile) {
  for (std::size_t r = 0; r < num_rows; r += kLanes<T>, tile = tile.from(1)) {
    for (const std::uint32_t blank : port.blanks) {
      hn::Store(hn::Zero(Tag<T>()), Tag<T>(), tile.data + blank);
    }
    fill_slice(port, rows.from(r), std::min(kLanes<T>, num_rows - r), scales, tile.data);
  }
}

/// Copies the tile out to `rows`, times `scales` unless that is null.
template <class T>
HWY_NOINLINE void drain_across(const Port& port, Slices<const T> tile, const T* scales,
                               Slices<T> rows, std::size_t num_rows) {
  for (std::size_t r = 0; r < num_rows; r += kLanes<T>, tile = tile.from(1)) {
    drain_slice(port, tile.data, scales, rows.from(r), std::min(kLanes<T>, num_rows - r));
  }
}

/// Columns are read in long strides, which the processor does not follow by itself.
inline constexpr std::size_t kWiresAhead = 8;

/// Fills the across layout from `count` columns of `wires`, which lie as it wants them.
template <class T>
HWY_INLINE void fill_columns(const Port& port, Slices<const T> wires, std::size_t count,
                             const T* scales, Slices<T> tile) {
  const Tag<T> d;
  for (std::size_t s = 0; s * kLanes<T> < count; ++s) {
    for (const std::uint32_t blank : port.blanks) hn::Store(hn::Zero(d), d, tile[s] + blank);
  }
  for (const std::uint32_t address : port.addresses) {
    const Vector<T> scale = hn::Set(d, scales != nullptr ? *scales++ : T{1});
    __builtin_prefetch(wires[kWiresAhead]);
    for (std::size_t c = 0, s = 0; c < count; c += kLanes<T>, ++s) {
      hn::Store(hn::Mul(load(wires.data + c, count - c), scale), d, tile[s] + address);
    }
    wires.data = wires[1];
  }
}

template <class T>
HWY_INLINE void drain_columns(const Port& port, Slices<T> tile, const T* scales, Slices<T> wires,
                              std::size_t count) {
  const Tag<T> d;
  for (const std::uint32_t address : port.addresses) {
    const Vector<T> scale = hn::Set(d, *scales++);
    __builtin_prefetch(wires[kWiresAhead]);
    for (std::size_t c = 0, s = 0; c < count; c += kLanes<T>, ++s) {
      store(hn::Mul(hn::Load(d, tile[s] + address), scale), wires.data + c, count - c);
    }
    wires.data = wires[1];
  }
}

}  // namespace orthonet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
