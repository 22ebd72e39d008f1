#pragma once

#include <chrono>
#include <cstddef>

namespace orthonet {

/// Waking a sleeping thread takes tens of microseconds, as long as a whole training step's kernel.
/// So a worker waits this long for the next job before it sleeps.
inline constexpr std::chrono::microseconds kSpinTime{200};

namespace detail {
using TaskFunction = void (*)(const void* context, std::size_t task);
void run_tasks(std::size_t count, TaskFunction function, const void* context);
}  // namespace detail

/// Calls `body(task)` for each task below `count`, on up to `num_threads()` threads, and returns
/// when all are done. It allocates nothing, and rethrows the first exception of a task.
///
/// Tasks run in no fixed order, so a result that must not depend on the number of threads has to
/// cut its work into tasks without regard to that number. A call made while the pool is busy, as
/// from inside a task, runs on its own thread alone.
template <class Body>
void parallel_for(std::size_t count, const Body& body) {
  if (count == 1) return body(std::size_t{0});
  detail::run_tasks(
      count,
      [](const void* context, std::size_t task) { (*static_cast<const Body*>(context))(task); },
      &body);
}

}  // namespace orthonet
