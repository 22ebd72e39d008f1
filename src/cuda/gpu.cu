// All that needs CUDA: the threads of a real block, and the launches.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <stdexcept>
#include <string>

#include "cuda/device.hpp"
#include "cuda/tiles.hpp"
#include "cuda/weights.hpp"

namespace orthonet::cuda {
namespace {

struct GpuThreads {
  using Half = __half;
  using BFloat16 = __nv_bfloat16;

  __device__ Index block() const { return blockIdx.x; }

  __device__ Quad* shared() const {
    extern __shared__ Quad memory[];
    return memory;
  }

  template <class Task>
  __device__ __forceinline__ void for_each(Index count, const Task& task) const {
#pragma unroll 1
    for (Index index = threadIdx.x; index < count; index += blockDim.x) task(index);
    __syncthreads();
  }
};

template <class AnyJob>
__global__ __launch_bounds__(AnyJob::kMaxThreads,
                             1) void kernel(const __grid_constant__ AnyJob job) {
  run_block(GpuThreads{}, job);
}

const void* kernel_for(const Job& job) {
  return std::visit(
      []<class AnyJob>(const AnyJob&) { return reinterpret_cast<const void*>(kernel<AnyJob>); },
      job);
}

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  throw std::runtime_error(std::string("CUDA could not ") + action + ": " +
                           cudaGetErrorString(status));
}

class Gpu final : public Device {
 public:
  explicit Gpu(int ordinal) : ordinal_(ordinal) {
    require_current();
    shared_bytes_ = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
    multiprocessors_ = attribute(cudaDevAttrMultiProcessorCount);
    allow_shared_memory(std::make_index_sequence<std::variant_size_v<Job>>{});
  }

  std::size_t shared_bytes() const override { return shared_bytes_; }

  std::size_t resident_blocks(const Job& kind, BlockShape shape) const override {
    int blocks = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel_for(kind), shape.threads,
                                                        shape.shared_bytes),
          "count a kernel's resident blocks");
    return blocks * multiprocessors_;
  }

  void launch(const Job& job, Index blocks, BlockShape shape, void* stream) const override {
    require_current();
    Job copy = job;
    void* argument = std::visit([](auto& held) -> void* { return &held; }, copy);
    check(cudaLaunchKernel(kernel_for(job), blocks, shape.threads, &argument, shape.shared_bytes,
                           static_cast<cudaStream_t>(stream)),
          "launch a kernel");
  }

 private:
  // Changing the device and back could create a context on one that the caller never uses.
  void require_current() const {
    int current = 0;
    check(cudaGetDevice(&current), "find a GPU");
    if (current == ordinal_) return;
    throw std::invalid_argument("the plan is for GPU " + std::to_string(ordinal_) +
                                ", but the current one is " + std::to_string(current));
  }

  std::size_t attribute(cudaDeviceAttr name) const {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, name, ordinal_), "describe the GPU");
    return value;
  }

  // This also loads every kernel now, where CUDA would wait for its first launch.
  template <std::size_t... kKinds>
  void allow_shared_memory(std::index_sequence<kKinds...>) const {
    for (const Job& kind : {Job(std::in_place_index<kKinds>)...}) {
      check(cudaFuncSetAttribute(kernel_for(kind), cudaFuncAttributeMaxDynamicSharedMemorySize,
                                 static_cast<int>(shared_bytes_)),
            "load a kernel");
    }
  }

  int ordinal_;
  std::size_t shared_bytes_;
  std::size_t multiprocessors_;
};

}  // namespace

bool is_compiled() {
  return true;
}

std::unique_ptr<Device> open_gpu(int ordinal) {
  return std::make_unique<Gpu>(ordinal);
}

}  // namespace orthonet::cuda
