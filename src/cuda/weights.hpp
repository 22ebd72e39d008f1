#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <numbers>

#include "cuda/program.hpp"
#include "transform/neuron_math.hpp"

// From weights to coefficients, and from sums to the weights' gradient. Both run on the device, so
// the host never needs to see a weight. They run once a call, and can afford double precision.
namespace orthonet::cuda {

inline constexpr Index kMaxWeights = 4;  // Of a butterfly.

ORTHONET_HOST_DEVICE Block trainable_block(const Weights& weights, Index butterfly) {
  const float* own = weights.data + std::size_t{butterfly} * weights.per_butterfly;
  std::array<double, kMaxWeights> widened{};
  ORTHONET_UNROLL
  for (Index i = 0; i < kMaxWeights; ++i) {
    if (i < weights.per_butterfly) widened[i] = own[i];
  }
#ifdef __CUDA_ARCH__
  // Unlike the sin and cos of `block_at`, this needs no local memory.
  const double* w = widened.data();
  if (weights.neuron == Neuron::tangent) return block_at(Neuron::tangent, w);
  if (weights.neuron == Neuron::general) return block_at(Neuron::general, w);
  if (weights.neuron == Neuron::rotation) {
    sincospi(widened[0] * std::numbers::inv_pi, &widened[1], &widened[0]);
  }
  return block_at(Neuron::scaled, w);
#else
  return block_at(weights.neuron, widened.data());
#endif
}

constexpr Block with_columns_scaled(const Block& block, const Site& site) {
  return {block.a * site.scales[0], block.b * site.scales[1], block.c * site.scales[0],
          block.d * site.scales[1]};
}

/// From the butterfly's order of its two wires to the group's, or back.
constexpr Block oriented(const Block& block, const Site& site) {
  return site.swapped ? Block{block.d, block.c, block.b, block.a} : block;
}

constexpr Block inverse_of(const Block& block) {
  const double factor = 1 / (block.a * block.d - block.b * block.c);
  return {factor * block.d, -factor * block.b, -factor * block.c, factor * block.a};
}

ORTHONET_HOST_DEVICE void run_site(const CoefficientJob& job, const Site& site) {
  Block block =
      site.trains ? trainable_block(job.weights, site.block) : job.fixed_blocks[site.block];
  block = oriented(with_columns_scaled(block, site), site);
  if (job.inverts) block = inverse_of(block);
  float* coefficients = job.coefficients + std::size_t{2} * site.offset;
  coefficients[0] = static_cast<float>(block.a);
  coefficients[1] = static_cast<float>(block.b);
  if (site.compact) return;
  coefficients[2] = static_cast<float>(block.c);
  coefficients[3] = static_cast<float>(block.d);
}

ORTHONET_HOST_DEVICE void run_site(const GradientJob& job, const Site& site) {
  const auto total = [&](Index index) {
    const float* sums = job.sums + site.offset + index;
    double sum = 0;
    for (std::size_t member = 0; member < job.team; ++member) sum += sums[member * job.num_sums];
    return sum;
  };
  std::array<double, kMaxWeights> gradient{};
  if (job.reversed) {
    gradient[0] = site.swapped ? -total(0) : total(0);
  } else {
    const Block by_entries =
        with_columns_scaled(oriented({total(0), total(1), total(2), total(3)}, site), site);
    if (job.weights.neuron == Neuron::rotation) {
      const Block block = trainable_block(job.weights, site.block);
      gradient[0] = angle_gradient(block, by_entries);
    } else {
      write_weight_gradient(job.weights.neuron, by_entries, gradient.data());
    }
  }
  float* own = job.gradient + std::size_t{site.block} * job.weights.per_butterfly;
  ORTHONET_UNROLL
  for (Index i = 0; i < kMaxWeights; ++i) {
    if (i < job.weights.per_butterfly) {
      own[i] = static_cast<float>(job.adds ? own[i] + gradient[i] : gradient[i]);
    }
  }
}

template <class Threads, class SiteJob>
  requires requires(SiteJob job) { job.sites; }
ORTHONET_HOST_DEVICE void run_block(const Threads& threads, const SiteJob& job) {
  threads.for_each(SiteJob::kMaxThreads, [&](Index task) {
    const Index index = threads.block() * SiteJob::kMaxThreads + task;
    if (index < job.num_sites) run_site(job, job.sites[index]);
  });
}

}  // namespace orthonet::cuda
