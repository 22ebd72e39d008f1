#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "orthonet/neuron.hpp"
#include "orthonet/transform.hpp"
#include "orthonet/wiring.hpp"

// Networks on a GPU. Link orthonet::cuda; this header needs nothing of CUDA's.
namespace orthonet::cuda {

/// Whether this build has the kernels for a GPU. It needs no driver.
bool is_compiled();

/// How rows are stored. The arithmetic is always in float32.
enum class Storage { float32, float16, bfloat16 };

/// Rows in the device's memory. A row is contiguous, and rows start `stride` elements apart.
template <class Void>
struct BasicRows {
  Void* data = nullptr;
  std::size_t rows = 0;
  std::size_t cols = 0;
  std::size_t stride = 0;
  Storage storage = Storage::float32;
};

using InputRows = BasicRows<const void>;
using OutputRows = BasicRows<void>;

/// A device that runs the kernels' own code on the CPU, thread by thread, in the host's memory.
/// It is slow, and meant for tests.
inline constexpr int kEmulator = -1;

struct Options {
  /// It must be the current device when the plan is made and whenever it is called.
  int device = 0;
  /// The most shared memory that a block may take; 0 for all that the device allows.
  std::size_t shared_bytes = 0;
  /// Rows that take several passes go in batches, which wait between passes in this much memory.
  std::size_t scratch_bytes = std::size_t{128} << 20;
};

/// What a call needs besides its rows. The pointers are to the device's memory.
struct Context {
  const void* tables = nullptr;    ///< A copy of `Plan::tables()`, aligned to 16 bytes.
  std::span<const float> weights;  ///< In the order of `Transform::weights()`.
  std::span<std::byte> workspace;  ///< `Plan::workspace_bytes` or more, aligned to 16 bytes.
  void* stream = nullptr;          ///< A cudaStream_t.
};

class Runner;

/// A network compiled for a device, without its weights. A plan never changes, is cheap to copy,
/// and may serve many threads and streams at once if each has a workspace of its own.
///
/// It owns none of the device's memory, and a call only queues kernels on the stream: nothing
/// allocates or waits, so a CUDA graph can capture it. What a call writes may not overlap what it
/// reads. Bad arguments throw std::invalid_argument, and CUDA's errors std::runtime_error.
class Plan {
 public:
  std::span<const std::byte> tables() const;
  std::size_t workspace_bytes(std::size_t rows) const;
  /// The number of pieces, one after another, that the network was cut into to fit shared memory.
  std::size_t num_passes() const;

 protected:
  explicit Plan(std::shared_ptr<const Runner> runner);
  const Runner& runner() const { return *runner_; }

 private:
  std::shared_ptr<const Runner> runner_;
};

/// `Transform::apply`.
class ForwardPlan : public Plan {
 public:
  ForwardPlan(const Wiring& wiring, Neuron neuron, const Gains& gains = {},
              const Options& options = {});
  void operator()(const Context& context, InputRows x, OutputRows y) const;
};

/// `Transform::inverse`, from the same weights. The constructor throws std::domain_error if the
/// fixed parts have no inverse. Only the device sees the weights, so a singular trainable block
/// gives infinities or NaNs. Only a network of rotations may leave inputs or outputs out.
class InversePlan : public Plan {
 public:
  InversePlan(const Wiring& wiring, Neuron neuron, const Gains& gains = {},
              const Options& options = {});
  void operator()(const Context& context, InputRows y, OutputRows x) const;
};

/// `TrainingPlan::backward`. The same call on the same device always gives the same bits.
class BackwardPlan : public Plan {
 public:
  BackwardPlan(const Wiring& wiring, Neuron neuron, const Gains& gains = {},
               const Options& options = {});
  /// `x_gradient` is left out if its `data` is null.
  void operator()(const Context& context, InputRows x, InputRows y_gradient, OutputRows x_gradient,
                  std::span<float> weight_gradient) const;
};

}  // namespace orthonet::cuda
