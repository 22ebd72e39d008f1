#pragma once

// Memory for the device that the tests run on: GPU 0 if ORTHONET_TEST_GPU is set, or the emulator.

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <span>
#include <stdexcept>

#include "orthonet/cuda.hpp"

#ifdef ORTHONET_TEST_WITH_CUDART
#include <cuda_runtime_api.h>
#endif

namespace orthonet::test {

inline int test_device() {
  return std::getenv("ORTHONET_TEST_GPU") != nullptr ? 0 : cuda::kEmulator;
}

#ifdef ORTHONET_TEST_WITH_CUDART
inline void check_cuda(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}
#endif

inline void wait_for_device() {
#ifdef ORTHONET_TEST_WITH_CUDART
  if (test_device() != cuda::kEmulator) check_cuda(cudaDeviceSynchronize());
#endif
}

/// Just so many bytes, which the host can reach too. They start as NaNs of every floating type.
class Memory {
 public:
  explicit Memory(std::size_t size) : data_(allocate(size)), size_(size) {
    std::ranges::fill(as<std::byte>(), std::byte{0xFF});
  }

  template <class T>
  std::span<T> as() const {
    return {static_cast<T*>(data_.get()), size_ / sizeof(T)};
  }

 private:
  static std::shared_ptr<void> allocate(std::size_t size) {
#ifdef ORTHONET_TEST_WITH_CUDART
    if (test_device() != cuda::kEmulator && size > 0) {
      void* data = nullptr;
      check_cuda(cudaMallocManaged(&data, size));
      return {data, cudaFree};
    }
#endif
    return {std::malloc(size), std::free};
  }

  std::shared_ptr<void> data_;
  std::size_t size_;
};

}  // namespace orthonet::test
