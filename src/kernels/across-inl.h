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
  for (std::size_t c = kLanes<T>; c > 0; --c) {
    hn::Store(wires[c - 1], Tag<T>(), slice + addresses[c - 1]);
  }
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

/// Moves a vector's worth of rows, or fewer, into or out of one slice.
template <class T>
class SliceMover {
 public:
  HWY_INLINE SliceMover(const Port& port, const T* scales)
      : cols_(port.addresses.size()),
        width_(std::min(cols_, kSide)),
        addresses_(port.addresses.data()),
        scales_(scales) {
    if (cols_ == 0 || cols_ >= kSide) return;
    // The columns that pad a short row go where the first does, which is stored last.
    std::fill(std::copy_n(addresses_, cols_, padded_addresses_), padded_addresses_ + kSide,
              addresses_[0]);
    addresses_ = padded_addresses_;
    if (scales == nullptr) return;
    hn::StoreU(load(scales, cols_), Tag<T>(), padded_scales_);
    scales_ = padded_scales_;
  }

  HWY_INLINE void fill(Slices<const T> rows, std::size_t num_rows, T* slice) {
    const Tag<T> d;
    if (cols_ < kFewestForSquares) {
      for (std::size_t c = 0; c < cols_; ++c) {
        const T scale = scale_of(c);
        hn::Store(hn::Zero(d), d, slice + addresses_[c]);
        for (std::size_t r = 0; r < num_rows; ++r) slice[addresses_[c] + r] = scale * rows[r][c];
      }
      return;
    }
    std::fill(copy_ + num_rows * kSide, copy_ + kSide * kSide, T{0});
    for (std::size_t next = 0; next < cols_; next += kSide) {
      const std::size_t c = std::min(next, cols_ - width_);  // The last square overlaps.
      Slices<const T> square{rows.data + c, rows.stride};
      if (!is_whole(num_rows)) {
        for (std::size_t r = 0; r < num_rows; ++r) {
          hn::Store(load(square[r], width_), d, copy_ + r * kSide);
        }
        square = {copy_, kSide};
      }
      fill_square(square, addresses_ + c, scales_ != nullptr ? scales_ + c : nullptr, slice);
    }
  }

  HWY_INLINE void drain(const T* slice, Slices<T> rows, std::size_t num_rows) {
    if (cols_ < kFewestForSquares) {
      for (std::size_t c = 0; c < cols_; ++c) {
        const T scale = scale_of(c);
        for (std::size_t r = 0; r < num_rows; ++r) rows[r][c] = scale * slice[addresses_[c] + r];
      }
      return;
    }
    for (std::size_t next = 0; next < cols_; next += kSide) {
      const std::size_t c = std::min(next, cols_ - width_);
      const Slices<T> square{rows.data + c, rows.stride};
      drain_square(slice, addresses_ + c, scales_at(scales_, c),
                   is_whole(num_rows) ? square : Slices<T>{copy_, kSide});
      if (is_whole(num_rows)) continue;
      for (std::size_t r = 0; r < num_rows; ++r) {
        store(hn::Load(Tag<T>(), copy_ + r * kSide), square[r], width_);
      }
    }
  }

 private:
  static constexpr std::size_t kSide = kLanes<T>;
  // Shorter rows move faster one number at a time.
  static constexpr std::size_t kFewestForSquares = HWY_MEM_OPS_MIGHT_FAULT ? kSide : kSide / 2 - 1;

  HWY_INLINE bool is_whole(std::size_t num_rows) const {
    return num_rows == kSide && width_ == kSide;
  }
  HWY_INLINE T scale_of(std::size_t c) const { return scales_ != nullptr ? scales_[c] : 1; }

  HWY_ALIGN T copy_[kSide * kSide];
  T padded_scales_[kSide];
  std::uint32_t padded_addresses_[kSide];
  std::size_t cols_;
  std::size_t width_;
  const std::uint32_t* addresses_;
  const T* scales_;
};

/// Copies `rows` into the tile, times `scales` unless that is null, and clears the other wires.
template <class T>
HWY_NOINLINE void fill_across(const Port& port, Slices<const T> rows, std::size_t num_rows,
                              const T* scales, Slices<T> tile) {
  SliceMover<T> mover(port, scales);
  for (std::size_t r = 0; r < num_rows; r += kLanes<T>, tile = tile.from(1)) {
    for (const std::uint32_t blank : port.blanks) {
      hn::Store(hn::Zero(Tag<T>()), Tag<T>(), tile.data + blank);
    }
    mover.fill(rows.from(r), std::min(kLanes<T>, num_rows - r), tile.data);
  }
}

/// Copies the tile out to `rows`, times `scales` unless that is null.
template <class T>
HWY_NOINLINE void drain_across(const Port& port, Slices<const T> tile, const T* scales,
                               Slices<T> rows, std::size_t num_rows) {
  SliceMover<T> mover(port, scales);
  for (std::size_t r = 0; r < num_rows; r += kLanes<T>, tile = tile.from(1)) {
    mover.drain(tile.data, rows.from(r), std::min(kLanes<T>, num_rows - r));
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
