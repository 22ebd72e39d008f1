#pragma once

#include <atomic>
#include <memory>

namespace orthonet {

/// A value that is made on first use, from any thread. Threads that race may each make it, and all
/// keep the first. There is no lock, so a fork or an exception can never leave one held.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy&) = delete;
  Lazy& operator=(const Lazy&) = delete;
  ~Lazy() { delete value_.load(); }

  template <class Make>
  const T& get(const Make& make) const {
    const T* value = value_.load(std::memory_order_acquire);
    if (value != nullptr) return *value;
    std::unique_ptr<const T> made(new T(make()));
    return value_.compare_exchange_strong(value, made.get()) ? *made.release() : *value;
  }

 private:
  mutable std::atomic<const T*> value_ = nullptr;
};

}  // namespace orthonet
