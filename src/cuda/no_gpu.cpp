// Takes the place of gpu.cu in a build without a CUDA compiler.
#include "core/checks.hpp"
#include "cuda/device.hpp"

namespace orthonet::cuda {

bool is_compiled() {
  return false;
}

std::unique_ptr<Device> open_gpu(int /*ordinal*/) {
  fail<std::runtime_error>(
      "this build of orthonet has no CUDA kernels; build it again with nvcc 12 or later on PATH");
}

}  // namespace orthonet::cuda
