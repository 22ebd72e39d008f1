// time_apply MODEL ROWS THREADS: prints the least of several times, in seconds, that the transform
// takes on all the rows in float32, leaving the files out of it.

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <exception>
#include <limits>
#include <stdexcept>
#include <string>

#include "orthonet/files.hpp"
#include "orthonet/runtime.hpp"

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument("usage: time_apply MODEL ROWS THREADS");
  const orthonet::Transform transform = orthonet::load_transform(argv[1]);
  const auto rows = orthonet::load_array<float>(argv[2]);
  orthonet::set_num_threads(std::stoul(argv[3]));
  orthonet::Matrix<float> outputs = transform(rows);
  double least = std::numeric_limits<double>::infinity();
  for (int repeat = 0; repeat < 20; ++repeat) {
    const auto start = std::chrono::steady_clock::now();
    transform.apply(rows, outputs);
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    least = std::min(least, time.count());
  }
  fmt::print("{}\n", least);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
