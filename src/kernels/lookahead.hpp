#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "core/arithmetic.hpp"
#include "orthonet/matrix.hpp"

namespace orthonet::kernels {

/// Asks for the rows of the next tile, a few cache lines at a time, while this one is computed. The
/// processor would not: a tile touches its rows in bursts, and out of order.
class Lookahead {
 public:
  Lookahead() = default;

  /// For `count` rows from `first` on, spread over the time of loading `vectors` vectors.
  template <class T, std::size_t kCount>
  Lookahead(const std::array<MatrixView<const T>, kCount>& batches, std::size_t first,
            std::size_t count, std::size_t vectors) {
    const std::size_t rows = batches[0].rows();
    const std::size_t cols = batches[0].cols();
    if (first >= rows || rows * cols * sizeof(T) <= kLargestCached ||
        count * cols * sizeof(T) > kLargestCached / 2) {
      return;
    }
    for (const MatrixView<const T>& batch : batches) {
      if (batch.stride() == cols)
        streams_[num_streams_++] = reinterpret_cast<const char*>(&batch(first, 0));
    }
    end_ = std::min(count, rows - first) * cols * sizeof(T);
    bytes_per_vector_ = divide_up(end_, vectors + 1);
  }

  void advance(std::size_t vectors) {
    if (done_ < end_) [[unlikely]]
      fetch(vectors);
  }

 private:
  static constexpr std::size_t kLine = 64;
  static constexpr std::size_t kLargestCached = 384 << 10;

  void fetch(std::size_t vectors) {
    const std::size_t end = std::min(end_, done_ + round_up(vectors * bytes_per_vector_, kLine));
    for (std::size_t i = 0; i < num_streams_; ++i) {
      for (std::size_t offset = done_; offset < end; offset += kLine) {
        __builtin_prefetch(streams_[i] + offset, 0, 2);
      }
    }
    done_ = end;
  }

  std::array<const char*, 3> streams_{};
  std::size_t num_streams_ = 0;
  std::size_t done_ = 0;
  std::size_t end_ = 0;
  std::size_t bytes_per_vector_ = 0;
};

}  // namespace orthonet::kernels
