#include "transform/execution.hpp"

#include <algorithm>
#include <chrono>
#include <functional>
#include <utility>

#include "core/arithmetic.hpp"
#include "core/checks.hpp"
#include "kernels/thread_pool.hpp"
#include "orthonet/runtime.hpp"
#include "transform/layout_choice.hpp"

namespace orthonet {
namespace {

using kernels::Layout;

// Less work than this does not repay handing it to a thread that is awake, or to one that sleeps.
constexpr double kMinTaskCycles = 40'000;
constexpr double kMinWakingCycles = 400'000;

// Each task of a backward pass keeps totals of its own, which cost as much as a dozen rows.
constexpr std::size_t kMinBackwardRows = 128;
constexpr std::size_t kMaxBackwardTasks = 32;
constexpr std::size_t kMaxTotalsBytes = std::size_t{128} << 20;

template <class T>
T* scratch(std::size_t count) {
  thread_local AlignedVector<T> memory;
  if (memory.size() < count) memory = AlignedVector<T>(count);
  return memory.data();
}

// More slices share each load of a coefficient or a sum, and fewer keep the tile in a nearer
// cache. Going forward across, coefficients are single numbers, and two slices share only the
// setting up of each group; but columns come a few cache lines at a time.
template <class T>
std::size_t slices_per_tile(const kernels::Program<T>& program, Pass pass, Samples samples) {
  constexpr std::size_t kInFirstCache = 8 << 10;
  constexpr std::size_t kNearFirstCache = 64 << 10;
  constexpr std::size_t kInSecondCache = 512 << 10;
  const kernels::Routing& routing = pass == Pass::forward ? program.forward : program.backward;
  const std::size_t bytes = std::max(routing.slice_size, program.output_scales.size()) * sizeof(T);
  std::size_t sharing = program.layout == Layout::across ? 2 : 1;
  if (samples == Samples::columns) sharing = 4;
  if (program.layout == Layout::along && program.coefficients.size() * sizeof(T) > kInFirstCache) {
    const bool crowds_the_rows = !routing.works_in_output && 4 * bytes >= kNearFirstCache;
    sharing = crowds_the_rows ? 2 : std::min<std::size_t>(kNearFirstCache / bytes, 16);
  }
  if (pass == Pass::backward) sharing = 16;
  return std::max(
      {std::size_t{1}, std::min(sharing, kInSecondCache / bytes), kInFirstCache / bytes});
}

template <class T>
struct Tiling {
  Tiling(const kernels::NetworkKernels<T>& kernels, const kernels::Program<T>& program,
         std::size_t num_rows, Pass pass, std::size_t wanted_tasks, Samples kind = Samples::rows)
      : rows(num_rows), samples(kind) {
    const std::size_t slice_rows = program.layout == Layout::across ? kernels.lanes : 1;
    const std::size_t task_slices = divide_up(divide_up(rows, slice_rows), wanted_tasks);
    slices = std::min(slices_per_tile(program, pass, samples), task_slices);
    task_rows = round_up(task_slices, slices) * slice_rows;
    tasks = divide_up(rows, task_rows);
  }

  template <class View>
  View part(View all, std::size_t task) const {
    const std::size_t first = task * task_rows;
    const std::size_t count = std::min(task_rows, rows - first);
    if (all.empty()) return all;
    return samples == Samples::rows ? all.slice(first, count) : all.columns(first, count);
  }

  std::size_t rows;
  Samples samples;
  std::size_t slices;
  std::size_t task_rows;
  std::size_t tasks;
};

// A short call wakes the workers only if it follows another closely, and so is likely to be
// followed.
std::size_t threads_for(double cost) {
  if (cost < 2 * kMinTaskCycles) return 1;
  thread_local std::chrono::steady_clock::time_point last_call;
  const auto now = std::chrono::steady_clock::now();
  const bool is_in_loop = now - std::exchange(last_call, now) < 2 * kSpinTime;
  return is_in_loop || cost >= 2 * kMinWakingCycles ? num_threads() : 1;
}

std::size_t worthwhile_tasks(double cost, std::size_t most) {
  return static_cast<std::size_t>(
      std::clamp(cost / kMinTaskCycles, 1.0, static_cast<double>(std::max<std::size_t>(most, 1))));
}

}  // namespace

template <Real T>
bool clash(MatrixView<const T> read, MatrixView<T> written) {
  if (read.empty() || written.empty()) return false;
  if (read.data() == written.data() && read.stride() == written.stride()) return false;
  const auto end = [](MatrixView<const T> rows) {
    return &rows(rows.rows() - 1, rows.cols() - 1) + 1;
  };
  return std::less{}(read.data(), end(written)) && std::less<const T*>{}(written.data(), end(read));
}

template <Real T>
void require_shape(MatrixView<const T> rows, std::size_t num_rows, std::size_t num_cols,
                   std::string_view what) {
  if (rows.cols() != num_cols)
    fail("{} has {} columns, but should have {}", what, rows.cols(), num_cols);
  if (rows.rows() != num_rows)
    fail("{} has {} rows, but should have {}", what, rows.rows(), num_rows);
  if (num_rows > 1 && rows.stride() < num_cols) {
    fail("{} has rows of {} columns that start only {} apart", what, num_cols, rows.stride());
  }
}

template <Real T>
void run_forward(const kernels::NetworkKernels<T>& kernels, const kernels::Program<T>& program,
                 MatrixView<const T> x, MatrixView<T> y, double cost, Samples samples) {
  if (x.empty()) return;
  if (clash(x, y)) return run_forward<T>(kernels, program, Matrix<T>(x), y, cost, samples);
  if (samples == Samples::rows && x.rows() == 1) {
    return kernels.forward(program, x, y, scratch<T>(program.forward.slice_size), 1);
  }
  // A long job is cut finer, so that a thread which the system holds up delays little.
  const std::size_t threads = threads_for(cost);
  const std::size_t rounds = threads == 1 ? 1 : worthwhile_tasks(cost / 64, 8);
  const bool by_rows = samples == Samples::rows;
  const Tiling<T> tiling(kernels, program, by_rows ? x.rows() : x.cols(), Pass::forward,
                         worthwhile_tasks(cost, threads * rounds), samples);
  const auto forward = by_rows ? kernels.forward : kernels.forward_columns;
  parallel_for(tiling.tasks, [&](std::size_t task) {
    forward(program, tiling.part(x, task), tiling.part(y, task),
            scratch<T>(tiling.slices * program.forward.slice_size), tiling.slices);
  });
}

template <Real T>
std::span<const double> run_backward(const kernels::NetworkKernels<T>& kernels,
                                     const kernels::Program<T>& program,
                                     kernels::BackwardRows<T> rows, double cost,
                                     std::vector<double>& storage) {
  for (MatrixView<const T>* read : {&rows.x, &rows.y_gradient}) {
    if (!clash(*read, rows.x_gradient)) continue;
    const Matrix<T> copy(*read);
    *read = copy;
    return run_backward(kernels, program, rows, cost, storage);
  }
  const std::size_t size = program.num_sums * (program.layout == Layout::along ? kernels.lanes : 1);
  if (rows.x.rows() == 0) {
    storage.assign(size, 0.0);
    return storage;
  }
  // The tasks depend on the batch alone and are added in order, so threads change no rounding.
  const std::size_t most = std::min({kMaxBackwardTasks, rows.x.rows() / kMinBackwardRows,
                                     kMaxTotalsBytes / (sizeof(double) * size + 1)});
  const Tiling<T> tiling(kernels, program, rows.x.rows(), Pass::backward,
                         worthwhile_tasks(cost, most));
  storage.resize(std::max(storage.size(), tiling.tasks * size));
  const ScopedThreads threads(threads_for(cost));
  parallel_for(tiling.tasks, [&](std::size_t task) {
    const std::size_t tile_size = tiling.slices * program.backward.slice_size;
    T* tile = scratch<T>(tile_size + program.num_sums * kernels.lanes);
    double* totals = storage.data() + task * size;
    std::fill_n(totals, size, 0.0);
    kernels.backward(program,
                     {tiling.part(rows.x, task), tiling.part(rows.y_gradient, task),
                      tiling.part(rows.x_gradient, task)},
                     tile, tiling.slices, tile + tile_size, totals);
  });
  const std::span<double> totals(storage.data(), size);
  for (std::size_t task = 1; task < tiling.tasks; ++task) {
    for (std::size_t i = 0; i < size; ++i) totals[i] += storage[task * size + i];
  }
  return totals;
}

#define ORTHONET_INSTANTIATE(T)                                                                 \
  template bool clash(MatrixView<const T>, MatrixView<T>);                                      \
  template void require_shape(MatrixView<const T>, std::size_t, std::size_t, std::string_view); \
  template void run_forward(const kernels::NetworkKernels<T>&, const kernels::Program<T>&,      \
                            MatrixView<const T>, MatrixView<T>, double, Samples);               \
  template std::span<const double> run_backward(                                                \
      const kernels::NetworkKernels<T>&, const kernels::Program<T>&, kernels::BackwardRows<T>,  \
      double, std::vector<double>&);
ORTHONET_INSTANTIATE(float)
ORTHONET_INSTANTIATE(double)

}  // namespace orthonet
