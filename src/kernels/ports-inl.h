// Moves rows into and out of the tile.
#if defined(ORTHONET_KERNELS_PORTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ORTHONET_KERNELS_PORTS_INL_H
#undef ORTHONET_KERNELS_PORTS_INL_H
#else
#define ORTHONET_KERNELS_PORTS_INL_H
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
HWY_NOINLINE void fill_square(Slices<const T> rows, const std::uint32_t* addresses, T* slice) {
  Vector<T> wires[kLanes<T>];
  load_transposed<T>(rows, wires);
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

template <class T>
HWY_INLINE Vector<T> scales_at(const T* scales, std::size_t column) {
  return scales != nullptr ? hn::LoadU(Tag<T>(), scales + column) : hn::Set(Tag<T>(), T{1});
}

/// Fills one slice of the across layout from a vector's worth of rows or fewer.
template <class T>
HWY_INLINE void fill_across(const Port& port, Slices<const T> rows, std::size_t num_rows,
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
  const bool direct = num_rows == kSide && scales == nullptr;
  HWY_ALIGN T copy[kSide * kSide];
  std::fill(copy + num_rows * kSide, copy + kSide * kSide, T{0});
  for (std::size_t next = 0; next < cols; next += kSide) {
    const std::size_t c = std::min(next, cols - kSide);  // The last square overlaps.
    Slices<const T> square{rows.data + c, rows.stride};
    if (!direct) {
      const Vector<T> factors = scales_at(scales, c);
      for (std::size_t r = 0; r < num_rows; ++r) {
        hn::Store(hn::Mul(hn::LoadU(d, square[r]), factors), d, copy + r * kSide);
      }
      square = {copy, kSide};
    }
    fill_square(square, addresses + c, slice);
  }
}

template <class T>
HWY_INLINE void drain_across(const Port& port, const T* slice, const T* scales, Slices<T> rows,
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

template <class T>
HWY_INLINE void fill_along(const Port& port, const T* row, const T* scales, T* slice) {
  const Tag<T> d;
  const std::uint32_t* addresses = port.addresses.data();
  const std::size_t cols = port.addresses.size();
  for (const auto [column, contiguous] : port.chunks) {
    if (contiguous) {
      Vector<T> values = hn::LoadU(d, row + column);
      if (scales != nullptr) values = hn::Mul(values, hn::Load(d, scales + column));
      hn::StoreU(values, d, slice + addresses[column]);
      continue;
    }
    const std::size_t end = std::min(cols, column + kLanes<T>);
    if (scales == nullptr) {
      ORTHONET_UNROLL
      for (std::size_t c = column; c < end; ++c) slice[addresses[c]] = row[c];
    } else {
      for (std::size_t c = column; c < end; ++c) slice[addresses[c]] = scales[c] * row[c];
    }
  }
}

template <class T>
HWY_INLINE Vector<T> gather(const T* slice, const std::uint32_t* addresses) {
  const hn::Rebind<std::int32_t, Tag<T>> narrow;
  const auto indices = hn::LoadU(narrow, reinterpret_cast<const std::int32_t*>(addresses));
  if constexpr (sizeof(T) == sizeof(std::int32_t)) {
    return hn::GatherIndex(Tag<T>(), slice, indices);
  } else {
    return hn::GatherIndex(Tag<T>(), slice, hn::PromoteTo(hn::RebindToSigned<Tag<T>>(), indices));
  }
}

template <class T>
HWY_INLINE void drain_along(const Port& port, const T* slice, const T* scales, T* row) {
  const Tag<T> d;
  const std::uint32_t* addresses = port.addresses.data();
  const std::size_t cols = port.addresses.size();
  for (const auto [column, contiguous] : port.chunks) {
    if (column + kLanes<T> > cols) {
      for (std::size_t c = column; c < cols; ++c) {
        row[c] = (scales != nullptr ? scales[c] : 1) * slice[addresses[c]];
      }
      continue;
    }
    Vector<T> values =
        contiguous ? hn::LoadU(d, slice + addresses[column]) : gather(slice, addresses + column);
    if (scales != nullptr) values = hn::Mul(values, hn::Load(d, scales + column));
    hn::StoreU(values, d, row + column);
  }
}

template <Layout kLayout, class T>
inline constexpr std::size_t kRowsPerSlice = kLayout == Layout::across ? kLanes<T> : 1;

/// Copies `rows` into the tile, times `scales` unless that is null, and clears the other wires.
template <Layout kLayout, class T>
HWY_INLINE void fill(const Port& port, Slices<const T> rows, std::size_t num_rows, const T* scales,
                     Slices<T> tile) {
  constexpr std::size_t kRows = kRowsPerSlice<kLayout, T>;
  if (kLayout == Layout::along && port.chunks.empty() && port.blanks.empty()) return;
  for (std::size_t r = 0; r < num_rows; r += kRows) {
    T* slice = tile[r / kRows];
    for (const std::uint32_t blank : port.blanks) {
      hn::Store(hn::Zero(Tag<T>()), Tag<T>(), slice + blank);
    }
    if constexpr (kLayout == Layout::across) {
      fill_across(port, rows.from(r), std::min(kRows, num_rows - r), scales, slice);
    } else {
      fill_along(port, rows[r], scales, slice);
    }
  }
}

/// Copies the tile out to `rows`, times `scales` unless that is null.
template <Layout kLayout, class T>
HWY_INLINE void drain(const Port& port, Slices<T> tile, const T* scales, Slices<T> rows,
                      std::size_t num_rows) {
  constexpr std::size_t kRows = kRowsPerSlice<kLayout, T>;
  if (kLayout == Layout::along && port.chunks.empty() && port.blanks.empty()) return;
  for (std::size_t r = 0; r < num_rows; r += kRows) {
    const T* slice = tile[r / kRows];
    if constexpr (kLayout == Layout::across) {
      drain_across(port, slice, scales, rows.from(r), std::min(kRows, num_rows - r));
    } else {
      drain_along(port, slice, scales, rows[r]);
    }
  }
}

/// Columns are read in long strides, which the processor does not follow by itself.
inline constexpr std::size_t kWiresAhead = 8;

/// Fills the across layout from `count` columns of `wires`, which lie as it wants them.
template <class T>
HWY_INLINE void fill_columns(const Port& port, Slices<const T> wires, std::size_t count,
                             Slices<T> tile) {
  const Tag<T> d;
  const std::size_t whole = count / kLanes<T>;
  const std::size_t rest = count % kLanes<T>;
  for (std::size_t s = 0; s * kLanes<T> < count; ++s) {
    for (const std::uint32_t blank : port.blanks) hn::Store(hn::Zero(d), d, tile[s] + blank);
  }
  for (const std::uint32_t address : port.addresses) {
    __builtin_prefetch(wires[kWiresAhead]);
    for (std::size_t s = 0; s < whole; ++s) {
      hn::Store(hn::LoadU(d, wires.data + s * kLanes<T>), d, tile[s] + address);
    }
    if (rest != 0) {
      hn::Store(hn::Zero(d), d, tile[whole] + address);
      std::copy_n(wires.data + whole * kLanes<T>, rest, tile[whole] + address);
    }
    wires.data = wires[1];
  }
}

template <class T>
HWY_INLINE void drain_columns(const Port& port, Slices<T> tile, const T* scales, Slices<T> wires,
                              std::size_t count) {
  const Tag<T> d;
  const std::size_t whole = count / kLanes<T>;
  for (const std::uint32_t address : port.addresses) {
    const T scale = *scales++;
    __builtin_prefetch(wires[kWiresAhead]);
    for (std::size_t s = 0; s < whole; ++s) {
      const Vector<T> values = hn::Mul(hn::Load(d, tile[s] + address), hn::Set(d, scale));
      hn::StoreU(values, d, wires.data + s * kLanes<T>);
    }
    for (std::size_t c = whole * kLanes<T>; c < count; ++c) {
      wires.data[c] = scale * tile[whole][address + c % kLanes<T>];
    }
    wires.data = wires[1];
  }
}

}  // namespace orthonet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
