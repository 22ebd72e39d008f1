#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>

#include "orthonet/runtime.hpp"

namespace orthonet {

/// Finds the number of threads on which a short step that repeats runs fastest. Cores that share no
/// cache can lose more by trading its data than they gain, and a virtual machine's cores move, so
/// now and then it tries half or twice as many. No result depends on the number.
class ThreadTuner {
 public:
  template <class Step>
  void run(const Step& step) {
    const ScopedThreads scope(threads_);
    const auto start = std::chrono::steady_clock::now();
    step();
    record(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }

  /// For the next step.
  std::size_t threads() const { return threads_; }

  void record(double seconds) {
    recent_[steps_left_ % recent_.size()] = seconds;
    if (--steps_left_ > 0) return;
    std::ranges::sort(recent_);
    const double median = recent_[recent_.size() / 2];
    steps_left_ = kTrialSteps;
    if (threads_ == best_) {
      best_seconds_ = median;
      tries_fewer_ = best_ == most_ || (tries_fewer_ && best_ > 1);
      threads_ = tries_fewer_ ? (best_ + 1) / 2 : std::min(2 * best_, most_);
      return;
    }
    if (median < best_seconds_) {
      best_ = threads_;
    } else {
      threads_ = best_;
      tries_fewer_ = !tries_fewer_;
      steps_left_ = kStepsBetweenTrials;
    }
  }

 private:
  // The first few only bring the data to the cores.
  static constexpr std::size_t kTrialSteps = 8;
  static constexpr std::size_t kStepsBetweenTrials = 400;

  std::size_t most_ = num_threads();
  std::size_t best_ = most_;
  std::size_t threads_ = most_;
  std::size_t steps_left_ = 4 * kTrialSteps;
  std::array<double, 5> recent_{};
  double best_seconds_ = 0;
  bool tries_fewer_ = true;
};

}  // namespace orthonet
