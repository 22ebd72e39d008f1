// The vectors of a group, held in registers.
#if defined(ORTHONET_KERNELS_REGISTERS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ORTHONET_KERNELS_REGISTERS_INL_H
#undef ORTHONET_KERNELS_REGISTERS_INL_H
#else
#define ORTHONET_KERNELS_REGISTERS_INL_H
#endif

#include <bit>
#include <cstdint>

#include "kernels/program.hpp"
#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace orthonet::kernels::HWY_NAMESPACE {

/// How partners' lanes are brought together.
enum class Shuffle {
  none,
  near,  ///< Within 128 bits, which most processors do faster.
  far,
};

/// Moves each lane l to l ^ lane_xor.
template <class T, Shuffle kShuffle>
class LaneSwap {
 public:
  explicit HWY_INLINE LaneSwap(std::uint8_t lane_xor) : indices_(indices_for(lane_xor)) {}

  HWY_INLINE Vector<T> operator()(Vector<T> values) const {
    if constexpr (kShuffle == Shuffle::far) return hn::TableLookupLanes(values, indices_);
    if constexpr (kShuffle == Shuffle::near) {
      return hn::BitCast(Tag<T>(), hn::TableLookupBytes(hn::BitCast(Bytes(), values), indices_));
    }
    return values;
  }

 private:
  using Bytes = Tag<std::uint8_t>;

  static HWY_INLINE auto indices_for(std::uint8_t lane_xor) {
    if constexpr (kShuffle == Shuffle::near) {
      const Bytes d;
      const auto places = hn::And(hn::Iota(d, 0), hn::Set(d, 15));
      return hn::Xor(places, hn::Set(d, static_cast<std::uint8_t>(lane_xor * sizeof(T))));
    } else {
      const hn::RebindToSigned<Tag<T>> d;
      return hn::IndicesFromVec(Tag<T>(), hn::Xor(hn::Iota(d, 0), hn::Set(d, lane_xor)));
    }
  }

  decltype(indices_for(0)) indices_;
};

/// Places, with the lists that they may refer to.
struct Addresses {
  HWY_INLINE Addresses(const Places& own, const std::uint32_t* lists)
      : places(own), listed(own.last_lanes != 0 ? lists + own.first : nullptr) {}

  const Places& places;
  const std::uint32_t* listed;
};

/// The vectors of a group, for one slice.
template <class Number, Layout kGroupLayout, int kBits>
struct Registers {
  using T = Number;
  static constexpr Layout kLayout = kGroupLayout;
  static constexpr std::size_t kVectors = std::size_t{1} << kBits;
  static constexpr std::size_t kElements = kVectors * kLanes<T>;
  /// Of a step in the one-FMA form.
  static constexpr std::size_t kCoefficients = kLayout == Layout::along ? kElements : kVectors;
  static constexpr bool kMayShuffle = kLayout == Layout::along && kLanes<T> > 1;

  Vector<T> at[kVectors];

  // g++ would compile an implicit constructor for no target, and NEON's vectors refuse that.
  HWY_INLINE Registers() {}

  static HWY_INLINE Vector<T> coefficient(const T* coefficients, std::size_t j) {
    if constexpr (kLayout == Layout::across) return hn::Set(Tag<T>(), coefficients[j]);
    return hn::Load(Tag<T>(), coefficients + j * kLanes<T>);
  }

  HWY_INLINE void load_from(const T* slice, Addresses addresses) {
    if (addresses.listed == nullptr) {
      Walk walk(addresses.places);
      ORTHONET_UNROLL
      for (std::size_t j = 0; j < kVectors; ++j) at[j] = hn::LoadU(Tag<T>(), slice + walk.to(j));
      return;
    }
    const std::uint32_t* listed = opaque(addresses.listed);
    ORTHONET_UNROLL
    for (std::size_t j = 0; j < kVectors; ++j) {
      at[j] = load(slice + listed[j], lanes_of(j, addresses.places));
    }
  }

  HWY_INLINE void store_to(T* slice, Addresses addresses) const {
    if (addresses.listed == nullptr) {
      Walk walk(addresses.places);
      ORTHONET_UNROLL
      for (std::size_t j = 0; j < kVectors; ++j) hn::StoreU(at[j], Tag<T>(), slice + walk.to(j));
      return;
    }
    const std::uint32_t* listed = opaque(addresses.listed);
    ORTHONET_UNROLL
    for (std::size_t j = 0; j < kVectors; ++j) {
      store(at[j], slice + listed[j], lanes_of(j, addresses.places));
    }
  }

  HWY_INLINE void scale(const T* factors) {
    factors = opaque(factors);
    ORTHONET_UNROLL
    for (std::size_t j = 0; j < kVectors; ++j) at[j] = hn::Mul(at[j], coefficient(factors, j));
  }

  /// Keeps a copy for `StepKernel::backward`.
  HWY_INLINE void record(T* copy) const {
    copy = opaque(copy);
    ORTHONET_UNROLL
    for (std::size_t j = 0; j < kVectors; ++j) hn::Store(at[j], Tag<T>(), copy + j * kLanes<T>);
  }

 private:
  // The addresses of vectors 0, 1, 2 and so on, in that order.
  class Walk {
   public:
    explicit HWY_INLINE Walk(const Places& places) : address_(places.first) {
      ORTHONET_UNROLL
      for (int bit = 0; bit < kBits; ++bit) flips_[bit] = opaque<std::size_t>(places.flips[bit]);
    }

    HWY_INLINE std::size_t to(std::size_t j) {
      return address_ = opaque(j == 0 ? address_ : address_ ^ flips_[std::countr_zero(j)]);
    }

   private:
    std::size_t address_;
    std::size_t flips_[kMaxGroupBits]{};
  };

  static HWY_INLINE std::size_t lanes_of(std::size_t j, const Places& places) {
    return kLayout == Layout::along && j + 1 == kVectors ? places.last_lanes : kLanes<T>;
  }
};

}  // namespace orthonet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
