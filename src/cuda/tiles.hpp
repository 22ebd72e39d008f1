#pragma once

#include <array>
#include <cstddef>
#include <type_traits>

#include "cuda/groups.hpp"
#include "cuda/program.hpp"

// A block's work on its tiles. It is written once, for `Threads` of a GPU or of the emulator:
//
//   threads.block()               the block's number
//   threads.shared()              its shared memory
//   threads.for_each(n, task)     runs task(0) to task(n - 1) in any order, then waits for them all
//   Threads::Half, ::BFloat16     the storage types, which convert to float and from it
//
// The tasks of one `for_each` never touch each other's data, so there is no other synchronisation.
namespace orthonet::cuda {

/// Calls `work` with a value of the storage's type.
template <class Threads, class Work>
ORTHONET_HOST_DEVICE void with_type(Storage storage, const Work& work) {
  if (storage == Storage::float32) {
    work(float{});
  } else if (storage == Storage::float16) {
    work(typename Threads::Half{});
  } else {
    work(typename Threads::BFloat16{});
  }
}

/// What a thread moves between the rows and a tile: some taps, for one quad of rows. A whole batch
/// has a column for each tap and all four rows, and so needs no tests.
template <class T, bool kWhole>
struct Batch {
  static constexpr Index kTaps = kWhole ? 4 : 1;

  T* first_row;
  std::size_t stride;
  Index num_rows;
  Quad* places;
  std::array<Tap, kTaps> taps;

  ORTHONET_HOST_DEVICE void read() const {
    // Every load is under way before the first is waited for.
    std::array<std::array<std::remove_const_t<T>, kQuad>, kTaps> loaded{};
    ORTHONET_UNROLL
    for (Index k = 0; k < kTaps; ++k) {
      for_each_element(taps[k], [&](Index row, T& element) { loaded[k][row] = element; });
    }
    ORTHONET_UNROLL
    for (Index k = 0; k < kTaps; ++k) {
      Quad values;
      ORTHONET_UNROLL
      for (Index row = 0; row < kQuad; ++row) {
        values.at[row] = taps[k].scale * static_cast<float>(loaded[k][row]);
      }
      places[taps[k].place] = values;
    }
  }

  ORTHONET_HOST_DEVICE void write() const {
    ORTHONET_UNROLL
    for (Index k = 0; k < kTaps; ++k) {
      const Quad values = places[taps[k].place];
      for_each_element(taps[k], [&](Index row, T& element) {
        element = static_cast<T>(taps[k].scale * values.at[row]);
      });
    }
  }

  template <class Work>
  ORTHONET_HOST_DEVICE void for_each_element(const Tap& tap, const Work& work) const {
    ORTHONET_UNROLL
    for (Index row = 0; row < kQuad; ++row) {
      if (kWhole || (tap.column != kNoColumn && row < num_rows)) {
        work(row, (first_row + tap.column)[row * stride]);
      }
    }
  }
};

/// One part of the wires, for one run of the rows. The last run may be short, and end within a
/// quad, whose other rows then hold zeros.
template <class Threads>
class Tile {
 public:
  ORTHONET_HOST_DEVICE Tile(const Threads& threads, const Tiling& tiling, const Part& part,
                            std::size_t first_row, std::size_t total_rows)
      : threads_(threads), tiling_(tiling), part_(part), first_row_(first_row) {
    const Index whole = tiling.quads * kQuad;
    rows_ = total_rows - first_row < whole ? static_cast<Index>(total_rows - first_row) : whole;
    quads_ = (rows_ + kQuad - 1) / kQuad;
  }

  ORTHONET_HOST_DEVICE void read(const Port& port, const InputRows& rows, Quad* places) const {
    with_type<Threads>(rows.storage, [&]<class T>(T) {
      for_each_batch<const T>(port, rows, places, [](const auto& batch) { batch.read(); });
    });
  }

  ORTHONET_HOST_DEVICE void write(const Port& port, Quad* places, const OutputRows& rows) const {
    with_type<Threads>(rows.storage, [&]<class T>(T) {
      for_each_batch<T>(port, rows, places, [](const auto& batch) { batch.write(); });
    });
  }

  /// Takes the values through the part's first `num_rounds` rounds.
  ORTHONET_HOST_DEVICE void forward(Quad* values, Index num_rounds) const {
    for (Index index = 0; index < num_rounds; ++index) {
      for_each_group(round_at(index), [&](Index quad, const GroupTask& task) {
        task.forward(of_quad(values, quad));
      });
    }
  }

  /// Takes the errors back through every round. Each quad of rows adds to sums of its own.
  template <Recovery kRecovery>
  ORTHONET_HOST_DEVICE void backward(const InputRows& x, Quad* values, Quad* errors,
                                     float* sums) const {
    constexpr bool kReverses = kRecovery == Recovery::reversal;
    for (Index index = part_.num_rounds; index-- > 0;) {
      const Round round = round_at(index);
      if (kReverses ? index + 1 == part_.num_rounds : round.trains) {
        read(part_.input, x, values);
        forward(values, kReverses ? part_.num_rounds : index);
      }
      for_each_group(round, [&](Index quad, const GroupTask& task) {
        const Index first_sum = quad * part_.num_sums;
        task.backward<kRecovery>(of_quad(values, quad), of_quad(errors, quad), sums + first_sum);
      });
    }
  }

 private:
  ORTHONET_HOST_DEVICE Round round_at(Index index) const {
    return tiling_.rounds[part_.first_round + index];
  }

  ORTHONET_HOST_DEVICE Quad* of_quad(Quad* places, Index quad) const {
    const Index offset = quad * part_.num_places();
    return places + offset;
  }

  // A task's taps lie far apart, so that neighbouring threads have neighbouring columns.
  template <class T, class Rows, class Work>
  ORTHONET_HOST_DEVICE void for_each_batch(const Port& port, const Rows& rows, Quad* places,
                                           const Work& work) const {
    constexpr Index kTaps = Batch<T, true>::kTaps;
    const Index step = (part_.num_wires + kTaps - 1) / kTaps;
    const Tap* table = tiling_.taps + (port.straight ? 0 : port.first);
    threads_.for_each(quads_ * step, [&](Index task) {
      const Index quad = task / step;
      const Index first = task % step;
      const Index row = quad * kQuad;
      Batch<T, true> batch{static_cast<T*>(rows.data) + (first_row_ + row) * rows.stride,
                           rows.stride, rows_ - row, of_quad(places, quad)};
      if (batch.num_rows < kQuad || first + (kTaps - 1) * step >= port.num_columns) {
        for (Index rank = first; rank < part_.num_wires; rank += step) {
          const Tap tap = port.straight ? port.straight_tap(rank) : table[rank];
          work(Batch<T, false>{batch.first_row, batch.stride, batch.num_rows, batch.places, {tap}});
        }
        return;
      }
      if (port.straight) {
        ORTHONET_UNROLL
        for (Index k = 0; k < kTaps; ++k) batch.taps[k] = port.straight_tap(first + k * step);
      } else {
        ORTHONET_UNROLL
        for (Index k = 0; k < kTaps; ++k) batch.taps[k] = table[first + k * step];
      }
      work(batch);
    });
  }

  template <class Work>
  ORTHONET_HOST_DEVICE void for_each_group(const Round& round, const Work& work) const {
    threads_.for_each(quads_ * round.num_groups, [&](Index task) {
      work(task / round.num_groups, GroupTask(tiling_, round, task % round.num_groups));
    });
  }

  const Threads& threads_;
  const Tiling& tiling_;
  const Part& part_;
  std::size_t first_row_;
  Index rows_;
  Index quads_;
};

template <class Threads>
ORTHONET_HOST_DEVICE void run_block(const Threads& threads, const ForwardJob& job) {
  const Tiling& tiling = job.tiling;
  const Part part = tiling.parts[threads.block() % tiling.num_parts];
  const std::size_t turn = threads.block() / tiling.num_parts;
  const Tile<Threads> tile(threads, tiling, part, turn * tiling.quads * kQuad, job.x.rows);
  tile.read(part.input, job.x, threads.shared());
  tile.forward(threads.shared(), part.num_rounds);
  tile.write(part.output, threads.shared(), job.y);
}

template <class Threads, Recovery kRecovery>
ORTHONET_HOST_DEVICE void run_block(const Threads& threads, const BackwardJob<kRecovery>& job) {
  const Tiling& tiling = job.tiling;
  const Part part = tiling.parts[threads.block() % tiling.num_parts];
  const std::size_t member = threads.block() / tiling.num_parts;
  const Index num_places = tiling.quads * part.num_places();
  Quad* values = threads.shared();
  Quad* errors = values + num_places;
  auto* sums = reinterpret_cast<float*>(errors + num_places);

  threads.for_each(tiling.quads * part.num_sums, [&](Index i) { sums[i] = 0; });
  const std::size_t rows = std::size_t{tiling.quads} * kQuad;
  for (std::size_t first = member * rows; first < job.x.rows; first += job.team * rows) {
    const Tile<Threads> tile(threads, tiling, part, first, job.x.rows);
    tile.read(part.output, job.y_gradient, errors);
    tile.template backward<kRecovery>(job.x, values, errors, sums);
    if (job.x_gradient.data != nullptr) tile.write(part.input, errors, job.x_gradient);
  }
  threads.for_each(part.num_sums, [&](Index i) {
    float total = 0;
    for (Index quad = 0; quad < tiling.quads; ++quad) total += sums[quad * part.num_sums + i];
    job.sums[member * job.num_sums + part.first_sum + i] = total;
  });
}

}  // namespace orthonet::cuda
