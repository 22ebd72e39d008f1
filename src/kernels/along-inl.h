// Moves rows into and out of a tile of the along layout.
#if defined(ORTHONET_KERNELS_ALONG_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ORTHONET_KERNELS_ALONG_INL_H
#undef ORTHONET_KERNELS_ALONG_INL_H
#else
#define ORTHONET_KERNELS_ALONG_INL_H
#endif

#include <bit>
#include <cstdint>
#include <utility>

#include "kernels/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace orthonet::kernels::HWY_NAMESPACE {

/// A vector's worth of a port's indices, as wide as the lanes.
template <class T>
HWY_INLINE auto load_indices(const void* indices) {
  const hn::Rebind<std::int32_t, Tag<T>> narrow;
  const auto loaded = hn::LoadU(narrow, static_cast<const std::int32_t*>(indices));
  if constexpr (sizeof(T) == sizeof(std::int32_t)) {
    return loaded;
  } else {
    return hn::PromoteTo(hn::RebindToSigned<Tag<T>>(), loaded);
  }
}

template <class T, int kBits>
class BlockMover {
 public:
  static HWY_NOINLINE void fill(const Port& port, const Port::Block& block, Slices<const T> rows,
                                std::size_t num_rows, const T* scales, Slices<T> tile) {
    const Addresses addresses(block.places, port.lists.data());
    const std::int32_t* columns_of_lanes = port.orders.data() + kLanes<T>;
    for (std::size_t r = 0; r < num_rows; ++r) {
      Values values;
      const Port::Run* runs = opaque(port.runs.data() + block.first_run);
      ORTHONET_UNROLL
      for (std::size_t j = 0; j < Values::kVectors; ++j) {
        const auto [column, order] = runs[j];
        const auto run = hn::Mul(hn::LoadU(Tag<T>(), rows[r] + column), scales_at(scales, column));
        values.at[j] = reordered(run, columns_of_lanes + order);
      }
      trade(values, block);
      values.store_to(tile[r], addresses);
    }
  }

  static HWY_NOINLINE void drain(const Port& port, const Port::Block& block, Slices<const T> tile,
                                 const T* scales, Slices<T> rows, std::size_t num_rows) {
    const Addresses addresses(block.places, port.lists.data());
    const std::int32_t* lanes_of_columns = port.orders.data();
    for (std::size_t r = 0; r < num_rows; ++r) {
      Values values;
      values.load_from(tile[r], addresses);
      trade(values, block);
      const Port::Run* runs = opaque(port.runs.data() + block.first_run);
      ORTHONET_UNROLL
      for (std::size_t j = 0; j < Values::kVectors; ++j) {
        const auto [column, order] = runs[j];
        const Vector<T> run = reordered(values.at[j], lanes_of_columns + order);
        hn::StoreU(hn::Mul(run, scales_at(scales, column)), Tag<T>(), rows[r] + column);
      }
    }
  }

 private:
  using Values = Registers<T, Layout::along, kBits>;

  static HWY_INLINE Vector<T> reordered(Vector<T> values, const std::int32_t* order) {
    return hn::TableLookupLanes(values, hn::IndicesFromVec(Tag<T>(), load_indices<T>(order)));
  }

  // It is its own inverse.
  static HWY_INLINE void trade(Values& values, const Port::Block& block) {
    const hn::RebindToSigned<Tag<T>> d;
    auto& z = values.at;
    ORTHONET_UNROLL
    for (int bit = 0; bit < kBits; ++bit) {
      const LaneSwap<T, Shuffle::far> swap(block.lane_bits[bit]);
      const auto lane_bit = hn::Set(d, block.lane_bits[bit]);
      const auto upper = hn::RebindMask(Tag<T>(), hn::TestBit(hn::Iota(d, 0), lane_bit));
      const auto lower = hn::Not(upper);
      ORTHONET_UNROLL
      for (std::size_t j = 0; j < Values::kVectors; ++j) {
        const std::size_t p = j | std::size_t{1} << bit;
        if (p == j) continue;
        const Vector<T> first = z[j];
        z[j] = hn::IfThenElse(upper, swap(z[p]), first);
        z[p] = hn::IfThenElse(lower, swap(first), z[p]);
      }
    }
  }
};

/// A block has at most a vector for each lane.
template <class T, int kBits = std::countr_zero(kLanes<T>)>
constexpr auto block_movers(std::uint8_t bits) {
  if constexpr (kBits > 0) {
    if (bits < kBits) return block_movers<T, kBits - 1>(bits);
  }
  return std::pair{&BlockMover<T, kBits>::fill, &BlockMover<T, kBits>::drain};
}

/// Copies `rows` into the tile, times `scales` unless that is null, and clears the other wires.
template <class T>
HWY_INLINE void fill_along(const Port& port, Slices<const T> rows, std::size_t num_rows,
                           const T* scales, Slices<T> tile) {
  const Tag<T> d;
  const std::uint32_t* addresses = port.addresses.data();
  for (const Port::Block& block : port.blocks) {
    block_movers<T>(block.bits).first(port, block, rows, num_rows, scales, tile);
  }
  if (port.blanks.empty() && port.chunks.empty() && port.strays.empty()) return;
  for (std::size_t r = 0; r < num_rows; ++r) {
    T* const slice = tile[r];
    const T* const row = rows[r];
    for (const std::uint32_t blank : port.blanks) hn::Store(hn::Zero(d), d, slice + blank);
    for (const auto [column, contiguous] : port.chunks) {
      const Vector<T> values = hn::Mul(hn::LoadU(d, row + column), scales_at(scales, column));
      if (contiguous) {
        hn::StoreU(values, d, slice + addresses[column]);
      } else {
        hn::ScatterIndex(values, d, slice, load_indices<T>(addresses + column));
      }
    }
    for (const std::uint32_t c : port.strays) {
      slice[addresses[c]] = scales != nullptr ? scales[c] * row[c] : row[c];
    }
  }
}

/// Copies the tile out to `rows`, times `scales` unless that is null.
template <class T>
HWY_INLINE void drain_along(const Port& port, Slices<const T> tile, const T* scales, Slices<T> rows,
                            std::size_t num_rows) {
  const Tag<T> d;
  const std::uint32_t* addresses = port.addresses.data();
  for (const Port::Block& block : port.blocks) {
    block_movers<T>(block.bits).second(port, block, tile, scales, rows, num_rows);
  }
  if (port.chunks.empty() && port.strays.empty()) return;
  for (std::size_t r = 0; r < num_rows; ++r) {
    const T* const slice = tile[r];
    T* const row = rows[r];
    for (const auto [column, contiguous] : port.chunks) {
      const Vector<T> values = contiguous
                                   ? hn::LoadU(d, slice + addresses[column])
                                   : hn::GatherIndex(d, slice, load_indices<T>(addresses + column));
      hn::StoreU(hn::Mul(values, scales_at(scales, column)), d, row + column);
    }
    for (const std::uint32_t c : port.strays) {
      row[c] = scales != nullptr ? scales[c] * slice[addresses[c]] : slice[addresses[c]];
    }
  }
}

}  // namespace orthonet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
