#pragma once

#include <cstddef>
#include <vector>

#include "cuda/network.hpp"
#include "cuda/partition.hpp"
#include "cuda/program.hpp"

namespace orthonet::cuda {

/// A network in the terms of program.hpp.
///
/// Between two passes, rows wait in scratch memory as float32. Their columns there are in the order
/// of the next pass's parts, each of which so reads one run of them.
struct Tables {
  struct Pass {
    Index first_part = 0;
    Index num_parts = 0;
    Index first_reading = 0;
    Index num_readings = 0;
    Index num_sums = 0;
    Index widest_round = 0;          ///< In groups.
    std::size_t bytes_per_quad = 0;  ///< Of shared memory, in its largest part.
  };

  Tables(const Network& network, const Budget& budget);

  std::vector<Pass> passes;
  std::vector<Part> parts;
  std::vector<Round> rounds;
  std::vector<Group> groups;
  std::vector<Tap> taps;
  std::vector<Site> sites;     ///< For the coefficients of every pair of every step.
  std::vector<Site> readings;  ///< For the sums of every trainable butterfly, if there are sums.
  std::vector<Block> fixed_blocks;
  std::size_t num_coefficients = 0;  ///< In quads.
};

}  // namespace orthonet::cuda
