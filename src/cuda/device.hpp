#pragma once

#include <cstddef>
#include <memory>

#include "cuda/program.hpp"

namespace orthonet::cuda {

struct BlockShape {
  Index threads = 0;
  std::size_t shared_bytes = 0;
};

/// Runs jobs: a GPU, or the emulator.
class Device {
 public:
  virtual ~Device() = default;

  /// The most that one block may have.
  virtual std::size_t shared_bytes() const = 0;
  /// How many blocks of this kind of job can run at once.
  virtual std::size_t resident_blocks(const Job& kind, BlockShape shape) const = 0;
  virtual void launch(const Job& job, Index blocks, BlockShape shape, void* stream) const = 0;
};

/// The build defines this in gpu.cu or in no_gpu.cpp.
std::unique_ptr<Device> open_gpu(int ordinal);
std::unique_ptr<Device> open_emulator();

}  // namespace orthonet::cuda
