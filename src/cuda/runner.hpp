#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "cuda/device.hpp"
#include "cuda/network.hpp"
#include "cuda/tables.hpp"

namespace orthonet::cuda {

/// A network's tables, and the launches that run them. It trusts its arguments.
class Runner {
 public:
  /// With a recovery it can run backward.
  Runner(const Network& network, std::optional<Recovery> recovery, const Options& options);

  std::size_t num_inputs() const { return num_inputs_; }
  std::size_t num_outputs() const { return num_outputs_; }
  std::size_t num_weights() const { return num_weights_; }
  std::size_t num_passes() const { return passes_.size(); }
  std::span<const std::byte> tables() const { return bytes_; }
  std::size_t workspace_bytes(std::size_t rows) const { return layout_for(rows).end; }

  void forward(const Context& context, InputRows x, OutputRows y) const;
  void backward(const Context& context, InputRows x, InputRows y_gradient, OutputRows x_gradient,
                float* weight_gradient) const;

 private:
  struct Pass : Tables::Pass {
    Index quads = 0;  // Of rows, in a tile.
    BlockShape forward;
    BlockShape backward;
    std::size_t max_team = 0;

    std::size_t num_tiles(std::size_t rows) const;
    std::size_t team(std::size_t rows) const;
  };

  // A table, as it lies in `bytes_` and in the device's copy of them.
  template <class T>
  struct Section {
    std::size_t offset = 0;

    const T* in(const Context& context) const {
      return reinterpret_cast<const T*>(static_cast<const std::byte*>(context.tables) + offset);
    }
  };

  // Offsets in the workspace, which begins with the coefficients.
  struct Layout {
    std::size_t sums = 0;
    std::size_t scratch = 0;
    std::size_t buffer_bytes = 0;  // Of one batch, between two passes.
    std::size_t end = 0;
  };

  template <class T>
  Section<T> append(const std::vector<T>& table);
  Pass shape(const Tables::Pass& pass, const Budget& budget) const;
  std::size_t num_buffers() const;
  Layout layout_for(std::size_t rows) const;
  OutputRows buffer_after(std::size_t pass, const Context& context, const Layout& layout,
                          std::size_t rows) const;
  Tiling tiling_of(const Pass& pass, const Context& context) const;
  Weights weights_in(const Context& context) const;
  Job backward_job(const BackwardWork& work) const;

  template <class SiteJob>
  void launch_sites(const SiteJob& job, const Context& context) const;
  void write_coefficients(const Context& context) const;
  void run_passes(std::size_t count, const Context& context, const Layout& layout, InputRows x,
                  OutputRows y) const;

  std::unique_ptr<Device> device_;
  std::optional<Recovery> recovery_;
  Neuron neuron_;
  bool inverts_;
  std::size_t num_wires_;
  std::size_t num_inputs_;
  std::size_t num_outputs_;
  std::size_t num_weights_;
  std::size_t num_sites_ = 0;
  std::size_t num_coefficients_ = 0;
  std::size_t batch_rows_ = 0;
  std::vector<Pass> passes_;

  std::vector<std::byte> bytes_;
  Section<Part> parts_;
  Section<Round> rounds_;
  Section<Group> groups_;
  Section<Tap> taps_;
  Section<Site> sites_;
  Section<Site> readings_;
  Section<Block> fixed_blocks_;
};

}  // namespace orthonet::cuda
