#include "kernels/thread_pool.hpp"

#include <hwy/cache_control.h>
#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "orthonet/runtime.hpp"

namespace orthonet {
namespace {

std::size_t default_threads() {
  // Job schedulers and joblib share out a machine through this variable.
  const char* allowance = std::getenv("OMP_NUM_THREADS");
  const long count = allowance != nullptr ? std::strtol(allowance, nullptr, 10) : 0;
  if (count > 0) return count;
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(1U, std::thread::hardware_concurrency());
}

// Spins for `kSpinTime` at most, and says whether `ready` came true.
template <class Predicate>
bool spin_until(const Predicate& ready) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  while (!ready()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    hwy::Pause();
  }
  return true;
}

// The caller works too, and offers seats to helpers. It never waits for a helper that has not
// taken one, so a worker that the system is slow to schedule delays nothing.
class Pool {
 public:
  // False if another job holds the pool.
  bool try_run(std::size_t helpers, std::size_t count, detail::TaskFunction function,
               const void* context) {
    if (busy_.exchange(true)) return false;
    const Release release{busy_};
    while (workers_.size() < helpers) {
      workers_.emplace_back(&Pool::serve, this, workers_.size());
      avoided_cpu_ = -1;
    }

    function_ = function;
    context_ = context;
    count_ = count;
    next_task_ = 0;
    finished_ = 0;
    helpers_ = helpers;
    seats_ = helpers;
    if (sleepers_ > 0) {
      keep_workers_away();
      const std::lock_guard lock(mutex_);
      wake_.notify_all();
    }
    work();
    const std::size_t seated = helpers - seats_.exchange(0);
    const auto all_done = [&] { return finished_ == seated; };
    while (!spin_until(all_done)) std::this_thread::sleep_for(kSpinTime / 4);
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
    return true;
  }

 private:
  struct Release {
    std::atomic<bool>& flag;
    ~Release() { flag = false; }
  };

  // Linux often wakes a thread on its waker's processor, above all in a virtual machine, and takes
  // milliseconds to move it. Until then the two would only take turns.
  void keep_workers_away() {
#ifdef __linux__
    const int cpu = sched_getcpu();
    cpu_set_t others;
    if (std::exchange(avoided_cpu_, cpu) == cpu || cpu < 0 ||
        sched_getaffinity(0, sizeof(others), &others) != 0) {
      return;
    }
    CPU_CLR(cpu, &others);
    // This fails, harmlessly, if there is no other.
    for (std::thread& worker : workers_) {
      pthread_setaffinity_np(worker.native_handle(), sizeof(others), &others);
    }
#endif
  }

  void work() {
    try {
      for (std::size_t task = next_task_++; task < count_; task = next_task_++) {
        function_(context_, task);
      }
    } catch (...) {
      next_task_ = count_;
      const std::lock_guard lock(mutex_);
      if (!error_) error_ = std::current_exception();
    }
  }

  // The same workers serve each job of a size, so that their scratch memory stays warm.
  [[noreturn]] void serve(std::size_t index) {
    const auto wanted = [&] { return seats_ > 0 && index < helpers_; };
    while (true) {
      if (!spin_until(wanted)) {
        std::unique_lock lock(mutex_);
        ++sleepers_;
        if (!wanted()) wake_.wait(lock);
        --sleepers_;
      }
      std::size_t seats = seats_;
      if (seats > 0 && index < helpers_ && seats_.compare_exchange_strong(seats, seats - 1)) {
        work();
        ++finished_;
      }
    }
  }

  std::atomic<bool> busy_ = false;
  std::vector<std::thread> workers_;
  int avoided_cpu_ = -1;

  detail::TaskFunction function_ = nullptr;
  const void* context_ = nullptr;
  std::size_t count_ = 0;
  std::exception_ptr error_;
  std::atomic<std::size_t> next_task_ = 0;
  std::atomic<std::size_t> helpers_ = 0;
  std::atomic<std::size_t> seats_ = 0;
  std::atomic<std::size_t> finished_ = 0;

  std::mutex mutex_;
  std::condition_variable wake_;
  std::atomic<std::size_t> sleepers_ = 0;
};

// Never destroyed, since its workers live as long as the process. A forked child has none of them
// and may inherit a locked mutex, so it starts afresh in the same memory.
Pool& pool() {
  static Pool* const instance = [] {
    static Pool* const created = new Pool;
    pthread_atfork(nullptr, nullptr, [] { new (created) Pool; });
    return created;
  }();
  return *instance;
}

std::atomic<std::size_t> requested_threads = 0;
thread_local std::size_t scoped_threads = 0;

}  // namespace

void set_num_threads(std::size_t count) {
  requested_threads = count;
}

std::size_t num_threads() {
  static const std::size_t usual = default_threads();
  const std::size_t requested = scoped_threads != 0 ? scoped_threads : requested_threads.load();
  return requested == 0 ? usual : requested;
}

ScopedThreads::ScopedThreads(std::size_t count) : previous_(std::exchange(scoped_threads, count)) {}

ScopedThreads::~ScopedThreads() {
  scoped_threads = previous_;
}

void detail::run_tasks(std::size_t count, TaskFunction function, const void* context) {
  const std::size_t threads = std::min(num_threads(), count);
  if (threads > 1 && pool().try_run(threads - 1, count, function, context)) return;
  for (std::size_t task = 0; task < count; ++task) function(context, task);
}

}  // namespace orthonet
