// Runs the kernels' own code on the CPU, as unkindly as a GPU may.
#include <Eigen/Core>
#include <limits>
#include <vector>

#include "core/checks.hpp"
#include "cuda/device.hpp"
#include "cuda/tiles.hpp"
#include "cuda/weights.hpp"

namespace orthonet::cuda {
namespace {

constexpr std::size_t kEmulatedSharedBytes = 163 << 10;  // As on sm_80.
constexpr std::size_t kEmulatedResidentBlocks = 3;       // Few, so that each takes several tiles.

// Shared memory has just the size that was asked for, and starts as NaNs. Every other block runs
// its tasks backwards, so that a task that depends on another gives a wrong result.
class EmulatedThreads {
 public:
  using Half = Eigen::half;
  using BFloat16 = Eigen::bfloat16;

  EmulatedThreads(Index block, std::size_t shared_bytes)
      : block_(block), shared_(shared_bytes / sizeof(Quad), {{kNan, kNan, kNan, kNan}}) {}

  Index block() const { return block_; }
  Quad* shared() const { return shared_.data(); }

  template <class Task>
  void for_each(Index count, const Task& task) const {
    for (Index i = 0; i < count; ++i) task(block_ % 2 == 0 ? i : count - 1 - i);
  }

 private:
  static constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

  Index block_;
  mutable std::vector<Quad> shared_;
};

class Emulator final : public Device {
 public:
  std::size_t shared_bytes() const override { return kEmulatedSharedBytes; }

  std::size_t resident_blocks(const Job& /*kind*/, BlockShape /*shape*/) const override {
    return kEmulatedResidentBlocks;
  }

  void launch(const Job& job, Index blocks, BlockShape shape, void* /*stream*/) const override {
    std::visit(
        [&](const auto& held) {
          if (blocks == 0 || shape.threads == 0 || shape.threads > held.kMaxThreads ||
              shape.shared_bytes > kEmulatedSharedBytes) {
            fail<std::runtime_error>("no GPU would launch {} blocks of {} threads and {} bytes",
                                     blocks, shape.threads, shape.shared_bytes);
          }
          for (Index block = blocks; block-- > 0;) {
            run_block(EmulatedThreads(block, shape.shared_bytes), held);
          }
        },
        job);
  }
};

}  // namespace

std::unique_ptr<Device> open_emulator() {
  return std::make_unique<Emulator>();
}

}  // namespace orthonet::cuda
