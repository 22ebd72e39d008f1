#include "cuda/runner.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "core/arithmetic.hpp"
#include "core/checks.hpp"
#include "cuda/rows.hpp"

namespace orthonet::cuda {
namespace {

constexpr std::size_t kWarp = 32;
constexpr std::size_t kAlignment = 256;  // Of each table and each region of the workspace.
constexpr std::size_t kMaxBlocks = std::numeric_limits<int>::max();
// Enough for a group with all its steps in training, and as many places as sixteen bits can tell.
constexpr std::size_t kMinSharedBytes = 4 << 10;
constexpr std::size_t kMaxSharedBytes = sizeof(Quad) << 16;
// A tile of 2048 wires has a group for each of 128 threads, and several such blocks share a
// multiprocessor: some compute while others wait for their rows.
constexpr std::size_t kPreferredWires = 2048;
// Replay's work grows with the square of the rounds in a pass.
constexpr std::size_t kMaxReplayedRounds = 8;

Budget budget_for(std::optional<Recovery> recovery, const Options& options, const Device& device) {
  if (options.shared_bytes != 0 && options.shared_bytes < kMinSharedBytes) {
    fail("a block needs {} bytes of shared memory, not {}", kMinSharedBytes, options.shared_bytes);
  }
  const std::size_t allowed = options.shared_bytes == 0 ? kMaxSharedBytes : options.shared_bytes;
  const std::size_t max_bytes = std::min({allowed, device.shared_bytes(), kMaxSharedBytes});
  const std::size_t bytes_per_wire = (recovery ? 2 : 1) * sizeof(Quad);
  return {.bytes_per_wire = bytes_per_wire,
          .sums_per_pair = recovery ? sums_per_pair(*recovery) : 0,
          .max_bytes = max_bytes,
          .preferred_bytes = std::min(kPreferredWires * bytes_per_wire, max_bytes),
          .max_rounds = recovery == Recovery::replay ? kMaxReplayedRounds : SIZE_MAX};
}

}  // namespace

std::size_t Runner::Pass::num_tiles(std::size_t rows) const {
  return divide_up(rows, std::size_t{quads} * kQuad);
}

std::size_t Runner::Pass::team(std::size_t rows) const {
  return std::min(num_tiles(rows), max_team);
}

Runner::Runner(const Network& network, std::optional<Recovery> recovery, const Options& options)
    : device_(options.device == kEmulator ? open_emulator() : open_gpu(options.device)),
      recovery_(recovery),
      neuron_(network.neuron),
      inverts_(network.inverts),
      num_wires_(network.circuit.num_wires),
      num_inputs_(network.circuit.inputs.size()),
      num_outputs_(network.circuit.outputs.size()),
      num_weights_(network.circuit.num_trainable * weights_per_butterfly(neuron_)) {
  const Budget budget = budget_for(recovery, options, *device_);
  const Tables tables(network, budget);
  parts_ = append(tables.parts);
  rounds_ = append(tables.rounds);
  groups_ = append(tables.groups);
  taps_ = append(tables.taps);
  sites_ = append(tables.sites);
  readings_ = append(tables.readings);
  fixed_blocks_ = append(tables.fixed_blocks);
  num_sites_ = tables.sites.size();
  num_coefficients_ = tables.num_coefficients;
  for (const Tables::Pass& pass : tables.passes) passes_.push_back(shape(pass, budget));

  std::size_t quads = kMaxBlocks / tables.parts.size();
  if (num_buffers() > 0) {
    quads = std::min(quads, options.scratch_bytes / (num_buffers() * num_wires_ * sizeof(Quad)));
  }
  batch_rows_ = std::max<std::size_t>(quads, 1) * kQuad;
}

template <class T>
Runner::Section<T> Runner::append(const std::vector<T>& table) {
  const std::size_t offset = round_up(bytes_.size(), kAlignment);
  const std::span<const std::byte> bytes = std::as_bytes(std::span(table));
  bytes_.resize(offset + bytes.size());
  std::ranges::copy(bytes, bytes_.data() + offset);
  return {offset};
}

Runner::Pass Runner::shape(const Tables::Pass& pass, const Budget& budget) const {
  const std::size_t quads =
      std::bit_floor(std::max<std::size_t>(budget.preferred_bytes / pass.bytes_per_quad, 1));
  const auto threads = [&](std::size_t most) {
    return static_cast<Index>(std::clamp(round_up(quads * pass.widest_round, kWarp), kWarp, most));
  };
  // Where there are errors too, the values take at most half.
  const std::size_t bytes = quads * pass.bytes_per_quad;
  Pass shaped{pass, static_cast<Index>(quads)};
  shaped.forward = {threads(ForwardJob::kMaxThreads), recovery_ ? bytes / 2 : bytes};
  if (recovery_) {
    shaped.backward = {threads(BackwardWork::kMaxThreads), bytes};
    const std::size_t resident = device_->resident_blocks(backward_job({}), shaped.backward);
    shaped.max_team = std::max<std::size_t>(resident / pass.num_parts, 1);
  }
  return shaped;
}

// Forward, two take turns. Backward keeps the input of every pass, until its gradient replaces it.
std::size_t Runner::num_buffers() const {
  return recovery_ ? passes_.size() - 1 : std::min<std::size_t>(passes_.size() - 1, 2);
}

Runner::Layout Runner::layout_for(std::size_t rows) const {
  rows = std::min(rows, batch_rows_);
  std::size_t num_sums = 0;
  for (const Pass& pass : passes_) num_sums = std::max(num_sums, pass.team(rows) * pass.num_sums);
  Layout layout;
  layout.sums = round_up(num_coefficients_ * sizeof(Quad), kAlignment);
  layout.scratch = layout.sums + round_up(num_sums * sizeof(float), kAlignment);
  layout.buffer_bytes = round_up(rows * num_wires_ * sizeof(float), kAlignment);
  layout.end = layout.scratch + num_buffers() * layout.buffer_bytes;
  return layout;
}

OutputRows Runner::buffer_after(std::size_t pass, const Context& context, const Layout& layout,
                                std::size_t rows) const {
  const std::size_t offset = layout.scratch + pass % num_buffers() * layout.buffer_bytes;
  return {context.workspace.data() + offset, rows, num_wires_, num_wires_};
}

Tiling Runner::tiling_of(const Pass& pass, const Context& context) const {
  return {.parts = parts_.in(context) + pass.first_part,
          .rounds = rounds_.in(context),
          .groups = groups_.in(context),
          .taps = taps_.in(context),
          .coefficients = reinterpret_cast<const Quad*>(context.workspace.data()),
          .num_parts = pass.num_parts,
          .quads = pass.quads};
}

Weights Runner::weights_in(const Context& context) const {
  return {context.weights.data(), neuron_, static_cast<Index>(weights_per_butterfly(neuron_))};
}

Job Runner::backward_job(const BackwardWork& work) const {
  if (recovery_ == Recovery::reversal) return BackwardJob<Recovery::reversal>{work};
  return BackwardJob<Recovery::replay>{work};
}

template <class SiteJob>
void Runner::launch_sites(const SiteJob& job, const Context& context) const {
  if (job.num_sites == 0) return;
  const auto blocks = static_cast<Index>(divide_up(job.num_sites, SiteJob::kMaxThreads));
  device_->launch(job, blocks, {.threads = SiteJob::kMaxThreads}, context.stream);
}

void Runner::write_coefficients(const Context& context) const {
  launch_sites(CoefficientJob{.sites = sites_.in(context),
                              .num_sites = static_cast<Index>(num_sites_),
                              .fixed_blocks = fixed_blocks_.in(context),
                              .weights = weights_in(context),
                              .inverts = inverts_,
                              .coefficients = reinterpret_cast<float*>(context.workspace.data())},
               context);
}

void Runner::run_passes(std::size_t count, const Context& context, const Layout& layout,
                        InputRows x, OutputRows y) const {
  for (std::size_t i = 0; i < count; ++i) {
    const Pass& pass = passes_[i];
    const OutputRows result = i + 1 < passes_.size() ? buffer_after(i, context, layout, x.rows) : y;
    const auto blocks = static_cast<Index>(pass.num_tiles(x.rows) * pass.num_parts);
    device_->launch(ForwardJob{tiling_of(pass, context), x, result}, blocks, pass.forward,
                    context.stream);
    x = as_input(result);
  }
}

void Runner::forward(const Context& context, InputRows x, OutputRows y) const {
  const Layout layout = layout_for(x.rows);
  write_coefficients(context);
  for (std::size_t first = 0; first < x.rows; first += batch_rows_) {
    const std::size_t rows = std::min(batch_rows_, x.rows - first);
    run_passes(passes_.size(), context, layout, slice(x, first, rows), slice(y, first, rows));
  }
}

void Runner::backward(const Context& context, InputRows x, InputRows y_gradient,
                      OutputRows x_gradient, float* weight_gradient) const {
  const Layout layout = layout_for(x.rows);
  auto* sums = reinterpret_cast<float*>(context.workspace.data() + layout.sums);
  write_coefficients(context);
  // With no rows there is still one batch, which writes a gradient of zero.
  for (std::size_t first = 0; first == 0 || first < x.rows; first += batch_rows_) {
    const std::size_t rows = std::min(batch_rows_, x.rows - first);
    if (rows > 0) run_passes(passes_.size() - 1, context, layout, slice(x, first, rows), {});
    InputRows errors = slice(y_gradient, first, rows);
    for (std::size_t i = passes_.size(); i-- > 0;) {
      const Pass& pass = passes_[i];
      const OutputRows result =
          i > 0 ? buffer_after(i - 1, context, layout, rows) : slice(x_gradient, first, rows);
      const InputRows values = i > 0 ? as_input(result) : slice(x, first, rows);
      const auto team = static_cast<Index>(pass.team(rows));
      if (team > 0) {
        device_->launch(backward_job({tiling_of(pass, context), values, errors, result, team,
                                      pass.num_sums, sums}),
                        team * pass.num_parts, pass.backward, context.stream);
      }
      launch_sites(GradientJob{.sites = readings_.in(context) + pass.first_reading,
                               .num_sites = pass.num_readings,
                               .sums = sums,
                               .team = team,
                               .num_sums = pass.num_sums,
                               .reversed = recovery_ == Recovery::reversal,
                               .weights = weights_in(context),
                               .adds = first > 0,
                               .gradient = weight_gradient},
                   context);
      errors = as_input(result);
    }
  }
}

}  // namespace orthonet::cuda
