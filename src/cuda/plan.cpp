// The public plans: they check a call, and hand it to their runner.
#include <algorithm>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "core/checks.hpp"
#include "cuda/rows.hpp"
#include "cuda/runner.hpp"
#include "orthonet/cuda.hpp"

namespace orthonet::cuda {
namespace {

// Memory that a call uses. The host may not touch it, but can compare its addresses.
struct Region {
  std::string_view name;
  std::uintptr_t begin = 0;
  std::size_t bytes = 0;
};

Region checked_region(std::string_view name, const void* data, std::size_t bytes,
                      std::size_t alignment) {
  const auto begin = reinterpret_cast<std::uintptr_t>(data);
  if (bytes > 0 && data == nullptr) fail("the pointer to {} is null", name);
  if (bytes > 0 && begin % alignment != 0) fail("{} must be aligned to {} bytes", name, alignment);
  return {name, begin, bytes};
}

Region checked_rows(std::string_view name, const InputRows& given, std::size_t rows,
                    std::size_t cols) {
  if (given.rows != rows || given.cols != cols) {
    fail("{} must be {} x {}, not {} x {}", name, rows, cols, given.rows, given.cols);
  }
  const std::size_t size = element_bytes(given.storage);
  const std::size_t elements = rows == 0 ? 0 : (rows - 1) * given.stride + cols;
  return checked_region(name, given.data, elements * size, size);
}

Region checked_rows(std::string_view name, const OutputRows& given, std::size_t rows,
                    std::size_t cols) {
  if (rows > 1 && given.stride < cols) {
    fail("{} has rows of {} that start only {} apart", name, cols, given.stride);
  }
  return checked_rows(name, as_input(given), rows, cols);
}

Region checked_weights(std::string_view name, std::span<const float> given, const Runner& runner) {
  if (given.size() != runner.num_weights()) {
    fail("{} must be {} numbers, not {}", name, runner.num_weights(), given.size());
  }
  return checked_region(name, given.data(), given.size_bytes(), sizeof(float));
}

void check_call(const Runner& runner, const Context& context, std::size_t rows,
                std::vector<Region> read, std::vector<Region> written) {
  const std::size_t needed = runner.workspace_bytes(rows);
  if (context.workspace.size() < needed) {
    fail("{} rows need a workspace of {} bytes, not {}", rows, needed, context.workspace.size());
  }
  read.push_back(checked_weights("the weights", context.weights, runner));
  read.push_back(
      checked_region("the tables", context.tables, runner.tables().size(), sizeof(Quad)));
  written.push_back(
      checked_region("the workspace", context.workspace.data(), needed, sizeof(Quad)));
  for (const Region& region : written) {
    for (const Region& other : read) {
      if (std::max(region.begin, other.begin) <
          std::min(region.begin + region.bytes, other.begin + other.bytes)) {
        fail("{} may not overlap {}", region.name, other.name);
      }
    }
    read.push_back(region);
  }
}

void checked_forward(const Runner& runner, const Context& context, InputRows x, OutputRows y) {
  check_call(runner, context, x.rows, {checked_rows("the input", x, x.rows, runner.num_inputs())},
             {checked_rows("the output", y, x.rows, runner.num_outputs())});
  runner.forward(context, x, y);
}

std::shared_ptr<const Runner> backward_runner(const Network& network, const Options& options) {
  const Recovery recovery = network.is_reversible() ? Recovery::reversal : Recovery::replay;
  return std::make_shared<Runner>(network, recovery, options);
}

}  // namespace

Plan::Plan(std::shared_ptr<const Runner> runner) : runner_(std::move(runner)) {}

std::span<const std::byte> Plan::tables() const {
  return runner_->tables();
}

std::size_t Plan::workspace_bytes(std::size_t rows) const {
  return runner_->workspace_bytes(rows);
}

std::size_t Plan::num_passes() const {
  return runner_->num_passes();
}

ForwardPlan::ForwardPlan(const Wiring& wiring, Neuron neuron, const Gains& gains,
                         const Options& options)
    : Plan(std::make_shared<Runner>(Network(wiring, neuron, gains), std::nullopt, options)) {}

void ForwardPlan::operator()(const Context& context, InputRows x, OutputRows y) const {
  checked_forward(runner(), context, x, y);
}

InversePlan::InversePlan(const Wiring& wiring, Neuron neuron, const Gains& gains,
                         const Options& options)
    : Plan(std::make_shared<Runner>(Network(wiring, neuron, gains).inverse(), std::nullopt,
                                    options)) {}

void InversePlan::operator()(const Context& context, InputRows y, OutputRows x) const {
  checked_forward(runner(), context, y, x);
}

BackwardPlan::BackwardPlan(const Wiring& wiring, Neuron neuron, const Gains& gains,
                           const Options& options)
    : Plan(backward_runner(Network(wiring, neuron, gains), options)) {}

void BackwardPlan::operator()(const Context& context, InputRows x, InputRows y_gradient,
                              OutputRows x_gradient, std::span<float> weight_gradient) const {
  const std::size_t inputs = runner().num_inputs();
  std::vector written{checked_weights("the weights' gradient", weight_gradient, runner())};
  if (x_gradient.data != nullptr) {
    written.push_back(checked_rows("the input's gradient", x_gradient, x.rows, inputs));
  }
  check_call(runner(), context, x.rows,
             {checked_rows("the input", x, x.rows, inputs),
              checked_rows("the output's gradient", y_gradient, x.rows, runner().num_outputs())},
             std::move(written));
  runner().backward(context, x, y_gradient, x_gradient, weight_gradient.data());
}

}  // namespace orthonet::cuda
