#include "learn/search/known_shapes.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <iterator>

#include "core/checks.hpp"
#include "learn/search/cosine_basis.hpp"

namespace orthonet::search {

Transform KnownShape::make() const {
  if (std::has_single_bit(height * width)) {
    return Transform::known(name, height, width / wires_per_point(name));
  }
  const Transform dct = exact_dct(height, width);
  const Transform result = name == "dct2" ? dct : dct.transposed();
  Wiring wiring = result.wiring();
  wiring.name = label();
  return rewired(result, std::move(wiring), result.gains());
}

std::string KnownShape::label() const {
  if (height == 1) return std::string(name);
  return fmt::format("{} {}x{}", name, height, width / wires_per_point(name));
}

std::vector<KnownShape> known_of_shape(std::size_t height, std::size_t width, Budget budget) {
  std::vector<KnownShape> entries;
  if (width < 2) return entries;
  if (std::has_single_bit(height * width)) {
    for (const std::string_view name : known_names()) entries.push_back({name, height, width});
  } else if (const auto [stages, butterflies] = dct_size(height, width);
             stages <= budget.stages && butterflies <= budget.butterflies) {
    entries = {{"dct2", height, width}, {"dct3", height, width}};
  }
  return entries;
}

std::vector<KnownShape> known_of_size(std::size_t size, Budget budget) {
  std::vector<KnownShape> entries;
  for (std::size_t height = 1; height < size; ++height) {
    if (size % height != 0) continue;
    std::ranges::copy(known_of_shape(height, size / height, budget), std::back_inserter(entries));
  }
  return entries;
}

std::vector<std::size_t> likely_heights(std::size_t size, std::span<const std::size_t> shape) {
  auto height = static_cast<std::size_t>(std::lround(std::sqrt(static_cast<double>(size))));
  if (shape.empty()) {
    if (height * height != size) height = 1;
  } else if (shape.size() != 2) {
    fail("a shape is a height and a width, not {} numbers", shape.size());
  } else if (shape[0] == 0 || size % shape[0] != 0 || size / shape[0] != shape[1]) {
    fail("the shape {}x{} does not fit rows of {} numbers", shape[0], shape[1], size);
  } else {
    height = shape[0];
  }
  if (height == 1 || height == size) return {1};
  return {1, height};
}

}  // namespace orthonet::search
