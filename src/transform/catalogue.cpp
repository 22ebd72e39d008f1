#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <string>

#include "core/checks.hpp"
#include "orthonet/transform.hpp"
#include "transform/algorithms.hpp"

namespace orthonet {
namespace {

struct Entry {
  std::string_view name;
  algorithms::Algorithm algorithm;
  bool transposed = false;
  std::size_t wires_per_point = 1;
  Neuron neuron = Neuron::rotation;
};

constexpr std::array<Entry, 13> kCatalogue{{
    {"dct2", algorithms::dct2},
    {.name = "dct3", .algorithm = algorithms::dct2, .transposed = true},
    {"dct4", algorithms::dct4},
    {"dst2", algorithms::dst2},
    {.name = "dst3", .algorithm = algorithms::dst2, .transposed = true},
    {"dst4", algorithms::dst4},
    {"hartley", algorithms::hartley},
    {"rfft", algorithms::rfft},
    {.name = "dft", .algorithm = algorithms::dft, .wires_per_point = 2},
    {"hadamard", algorithms::hadamard},
    {"haar", algorithms::haar},
    {.name = "fct2", .algorithm = algorithms::fct2, .neuron = Neuron::scaled},
    {.name = "mfct2", .algorithm = algorithms::fct2, .neuron = Neuron::tangent},
}};

constexpr std::string_view kButterfly = "butterfly";

const Entry& entry_named(std::string_view name) {
  const auto* entry = std::ranges::find(kCatalogue, name, &Entry::name);
  if (entry == kCatalogue.end()) {
    std::vector<std::string_view> names = wiring_names();
    std::erase(names, kButterfly);
    fail("'{}' is not in the catalogue, which has {}", name, fmt::join(names, ", "));
  }
  return *entry;
}

void require_side(std::string_view name, std::size_t size) {
  if (size == 0 || size > kMaxWires)
    fail("{} takes a size of 1 to {}, not {}", name, kMaxWires, size);
  if (!std::has_single_bit(size)) {
    fail("{} needs a power of two, such as {} or {}, not {}; butterfly and random take any size",
         name, std::bit_floor(size), std::bit_ceil(size), size);
  }
}

// Transforms each line of a grid. Lines are `line_step` signals apart, and their `points` points
// `point_step` apart.
void transform_lines(const Entry& entry, NetworkBuilder& network, Signals& grid, std::size_t points,
                     std::size_t point_step, std::size_t line_step) {
  const std::size_t width = entry.wires_per_point;
  const std::size_t first = network.depth();
  Signals line(points * width);
  for (std::size_t index = 0; index < grid.size() / line.size(); ++index) {
    const auto place = [&](std::size_t i) -> Signal& {
      return grid[index * line_step + i / width * point_step + i % width];
    };
    for (std::size_t i = 0; i < line.size(); ++i) line[i] = place(i);
    line = entry.algorithm(network, line, first);
    for (std::size_t i = 0; i < line.size(); ++i) place(i) = line[i];
  }
}

}  // namespace

Transform Transform::known(std::string_view name, std::size_t size) {
  return known(name, 1, size);
}

Transform Transform::known(std::string_view name, std::size_t rows, std::size_t cols) {
  const Entry& entry = entry_named(name);
  require_side(name, rows);
  require_side(name, cols);
  const std::size_t width = entry.wires_per_point;
  NetworkBuilder network(rows * cols * width,
                         rows == 1 ? std::string(name) : fmt::format("{} {}x{}", name, rows, cols),
                         entry.neuron);
  Signals grid = network.inputs();
  transform_lines(entry, network, grid, cols, width, cols * width);
  if (rows > 1) transform_lines(entry, network, grid, rows, cols * width, width);
  const Transform transform = std::move(network).finish(grid);
  if (width == 2) return transform.with_report(Report().set("complex", true));
  return entry.transposed ? transform.transposed() : transform;
}

Wiring Wiring::named(std::string_view name, std::size_t size) {
  return named(name, 1, size);
}

Wiring Wiring::named(std::string_view name, std::size_t rows, std::size_t cols) {
  if (name != kButterfly) return Transform::known(name, rows, cols).wiring();
  if (rows > kMaxWires || cols > kMaxWires) fail("{}x{} is too large for a wiring", rows, cols);
  return butterfly(rows * cols);
}

std::size_t wires_per_point(std::string_view name) {
  const auto* entry = std::ranges::find(kCatalogue, name, &Entry::name);
  return entry == kCatalogue.end() ? 1 : entry->wires_per_point;
}

std::vector<std::string_view> known_names() {
  std::vector<std::string_view> names;
  for (const Entry& entry : kCatalogue) {
    if (entry.neuron == Neuron::rotation) names.push_back(entry.name);
  }
  return names;
}

std::vector<std::string_view> wiring_names() {
  std::vector<std::string_view> names;
  names.reserve(kCatalogue.size() + 1);
  for (const Entry& entry : kCatalogue) names.push_back(entry.name);
  names.push_back(kButterfly);
  return names;
}

}  // namespace orthonet
