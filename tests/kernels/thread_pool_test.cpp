#include "kernels/thread_pool.hpp"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <set>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "kernels/thread_tuner.hpp"
#include "support/simd_targets.hpp"

namespace orthonet {
namespace {

std::size_t sum_below(std::size_t count) {
  std::atomic<std::size_t> sum = 0;
  parallel_for(count, [&](std::size_t task) { sum += task; });
  return sum;
}

// Returns only if two threads are inside the job at once.
void meet() {
  std::atomic<int> arrived = 0;
  parallel_for(2, [&](std::size_t) {
    ++arrived;
    while (arrived < 2) std::this_thread::yield();
  });
}

TEST(ThreadPool, RunsEachTaskOnce) {
  for (const std::size_t threads : {1, 2, 5, 3}) {
    const test::ScopedThreads scope(threads);
    for (std::size_t count = 0; count < 200; ++count) {
      std::vector<int> runs(count);
      parallel_for(count, [&](std::size_t task) { ++runs[task]; });
      ASSERT_EQ(runs, std::vector<int>(count, 1));
    }
  }
}

TEST(ThreadPool, RethrowsAndRecovers) {
  const test::ScopedThreads scope(3);
  const auto failing = [](std::size_t task) {
    if (task % 7 == 3) throw std::runtime_error("task failed");
  };
  EXPECT_THROW(parallel_for(100, failing), std::runtime_error);
  EXPECT_EQ(sum_below(100), 4950);
}

TEST(ThreadPool, ServesNestedAndConcurrentCallers) {
  const test::ScopedThreads scope(2);
  std::atomic<std::size_t> total = 0;
  const auto call = [&] { parallel_for(50, [&](std::size_t) { total += sum_below(10); }); };
  std::thread other(call);
  call();
  other.join();
  EXPECT_EQ(total, 2 * 50 * 45);
}

TEST(ThreadPool, HasWorkersInAForkedChild) {
  const test::ScopedThreads scope(2);
  meet();
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    meet();
    _exit(sum_below(100) == 4950 ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(ThreadTuner, FindsTheBestNumberAndFollowsIt) {
  const ScopedThreads scope(16);
  ThreadTuner tuner;
  for (const std::size_t best : {4, 16, 1, 8}) {
    std::size_t steps_at_best = 0;
    for (int step = 0; step < 10'000; ++step) {
      const auto ratio = static_cast<double>(tuner.threads()) / static_cast<double>(best);
      steps_at_best += tuner.threads() == best;
      tuner.record(ratio + 1 / ratio);
    }
    EXPECT_GT(steps_at_best, 8500) << best;
  }
}

TEST(Simd, EachTargetIsReallySelected) {
  std::multiset<std::string> names;
  test::for_each_simd_target([&] { names.insert(simd_target()); });
  // Nothing below the baseline is compiled.
  EXPECT_EQ(names.count(HWY_ARCH_ARM_A64 ? "neon" : "portable"), 1);
  EXPECT_EQ(names.size(), std::set(names.begin(), names.end()).size());
}

}  // namespace
}  // namespace orthonet
