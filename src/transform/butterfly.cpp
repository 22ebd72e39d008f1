// The generic network of any size, and the random rotation that is built on it.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

#include "core/checks.hpp"
#include "core/random.hpp"
#include "orthonet/transform.hpp"

namespace orthonet {
namespace {

// One pass spreads a basis vector evenly, but its outputs are far from independent. Three passes
// make the entries as good as Gaussian, like the three rounds of a randomised Hadamard transform.
constexpr std::size_t kRandomPasses = 3;
// Random signs alone would leave a lattice of values. Much more play than this would undo the
// even spread: uniform angles put a column's weight on some 17 of 1024 outputs in one pass.
constexpr double kAnglePlay = 0.2;

std::size_t num_bits(std::size_t size) {
  return std::bit_width(size - 1);
}

// Wires past the last power of two lack partners in some stages. So the top bit comes first as
// well as last: they hand their values to the whole hypercube below them, and get its mix back.
std::size_t extra_stages(std::size_t size) {
  return std::has_single_bit(size) ? 0 : 1;
}

// The angle that shares energy between the two halves of a pair's block of wires in proportion to
// their sizes: 45 degrees, unless the block is cut short.
double even_angle(const Butterfly& butterfly, std::size_t size) {
  const std::size_t half = butterfly.second - butterfly.first;
  const std::size_t block = std::min(2 * half, size - butterfly.first / (2 * half) * (2 * half));
  return std::asin(std::sqrt(static_cast<double>(half) / static_cast<double>(block)));
}

}  // namespace

Wiring Wiring::butterfly(std::size_t size, std::size_t depth) {
  Wiring wiring = straight(size, "butterfly");
  const std::size_t bits = num_bits(size);
  if (bits == 0) return wiring;
  if (depth == 0) depth = bits + extra_stages(size);
  if (depth > kMaxButterflies / std::max<std::size_t>(size / 2, 1024)) {
    fail("a butterfly of {} wires cannot have {} stages", size, depth);
  }
  for (std::size_t index = 0; index < depth; ++index) {
    const Wire distance = Wire{1} << ((index + bits - extra_stages(size)) % bits);
    Stage& stage = wiring.stages.emplace_back();
    stage.butterflies.reserve(size / 2);
    for (Wire wire = 0; wire + distance < size; ++wire) {
      if ((wire & distance) == 0) stage.butterflies.push_back({wire, wire + distance});
    }
  }
  return wiring;
}

Transform Transform::random(std::size_t size, std::uint64_t seed, std::size_t depth) {
  if (depth == 0) depth = kRandomPasses * num_bits(size) + extra_stages(size);
  Wiring wiring = Wiring::butterfly(size, depth);
  wiring.name = "random";
  Random random(seed);
  std::vector<double> angles;
  angles.reserve(wiring.num_butterflies());
  for (const Stage& stage : wiring.stages) {
    for (const Butterfly& butterfly : stage.butterflies) {
      const double angle = even_angle(butterfly, size) + random.uniform(-kAnglePlay, kAnglePlay);
      // Any of the four angles with these magnitudes of sine and cosine.
      const std::uint64_t signs = random.bits();
      const double folded = (signs & 1) != 0 ? std::numbers::pi - angle : angle;
      angles.push_back((signs & 2) != 0 ? -folded : folded);
    }
  }
  return {std::move(wiring), Neuron::rotation, std::move(angles)};
}

}  // namespace orthonet
