#include "transform/coefficients.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace orthonet {
namespace {

// The one-FMA form is as accurate for a large tangent as for a small one; only the range suffers.
// Scales within 2^30 of one leave float32 room for values from about 1e-28 to 1e28, while under one
// step in a hundred of a network with uniformly random angles needs the full form.
template <class T>
constexpr double kMaxScale = sizeof(T) == sizeof(float) ? 0x1p30 : 0x1p60;

template <class T>
bool in_range(double scale) {
  return std::abs(scale) >= 1 / kMaxScale<T> && std::abs(scale) <= kMaxScale<T>;
}

// The most links in a step: two lanes each, in the largest group of the widest vectors.
constexpr std::size_t kMaxLinks = (std::size_t{16} << kernels::kMaxGroupBits) / 2;

}  // namespace

template <Real T>
void Coefficients<T>::write(const Circuit& circuit, const Schedule& schedule,
                            std::span<const Block> blocks, kernels::Program<T>& program) {
  scales_.assign(circuit.num_wires, 1.0);
  carried_.resize(circuit.num_trainable);
  std::size_t most = 0;
  for (const kernels::Group& group : program.groups) {
    most += 2 * (group.num_steps * schedule.width << group.bits);
  }
  program.coefficients.clear();
  program.coefficients.reserve(most);

  for (kernels::Group& group : program.groups) {
    group.first_coefficient = program.coefficients.size();
    for (std::size_t step = group.first_step; step < group.first_step + group.num_steps; ++step) {
      program.steps[step].full = write_step(circuit, schedule.placements_of(step), blocks,
                                            schedule.width << group.bits, program.coefficients);
    }
  }
  program.output_scales.resize(circuit.outputs.size());
  for (std::size_t j = 0; j < circuit.outputs.size(); ++j) {
    program.output_scales[j] =
        static_cast<T>(scales_[circuit.outputs[j]] * circuit.output_scales[j]);
  }
}

// Returns whether the step needs the full form.
template <Real T>
bool Coefficients<T>::write_step(const Circuit& circuit,
                                 std::span<const Schedule::Placement> placements,
                                 std::span<const Block> blocks, std::size_t lanes,
                                 AlignedVector<T>& out) {
  std::array<std::array<double, 2>, kMaxLinks> inputs;
  bool full = false;
  for (std::size_t i = 0; i < placements.size(); ++i) {
    const Circuit::Link& link = circuit.links[placements[i].link];
    const std::array<double, 2> fixed = circuit.scales_of(placements[i].link);
    inputs[i] = {scales_[link.first] * fixed[0], scales_[link.second] * fixed[1]};
    const Block& block = circuit.block(link, blocks);
    full |= !in_range<T>(block.a * inputs[i][0]) || !in_range<T>(block.d * inputs[i][1]);
  }

  const std::size_t begin = out.size();
  out.resize(begin + lanes, T{0});
  if (full) out.resize(begin + 2 * lanes, T{1});
  T* cross = out.data() + begin;
  T* diagonal = cross + lanes;
  for (std::size_t i = 0; i < placements.size(); ++i) {
    const auto [index, first, second] = placements[i];
    const Circuit::Link& link = circuit.links[index];
    const Block& block = circuit.block(link, blocks);
    const std::array<double, 2> in = inputs[i];
    std::array<double, 2> scale{block.a * in[0], block.d * in[1]};
    if (full) {
      diagonal[first] = static_cast<T>(std::exchange(scale[0], 1));
      diagonal[second] = static_cast<T>(std::exchange(scale[1], 1));
    }
    const std::array<double, 2> per_out{1 / scale[0], 1 / scale[1]};
    cross[first] = static_cast<T>(block.b * in[1] * per_out[0]);
    cross[second] = static_cast<T>(block.c * in[0] * per_out[1]);
    scales_[link.first] = scale[0];
    scales_[link.second] = scale[1];
    if (link.trains) carried_[link.index] = {in, per_out};
  }
  return full;
}

template <Real T>
void Coefficients<T>::read_gradients(const Circuit& circuit, const Schedule& schedule,
                                     std::span<const double> totals,
                                     std::span<Block> gradients) const {
  const double* with_own = totals.data();
  for (const kernels::Group& group : schedule.groups) {
    const std::size_t lanes = schedule.width << group.bits;
    for (std::size_t step = group.first_step; step < group.first_step + group.num_steps; ++step) {
      if (!schedule.steps[step].trains) continue;
      const double* with_partner = with_own + lanes;
      for (const auto [index, first, second] : schedule.placements_of(step)) {
        const Circuit::Link& link = circuit.links[index];
        if (!link.trains) continue;
        const auto& [in, per_out] = carried_[link.index];
        gradients[link.index] = {
            with_own[first] * in[0] * per_out[0], with_partner[second] * in[1] * per_out[0],
            with_partner[first] * in[0] * per_out[1], with_own[second] * in[1] * per_out[1]};
      }
      with_own += 2 * lanes;
    }
  }
}

template <Real T>
void share_equal_coefficients(kernels::Program<T>& program) {
  const AlignedVector<T> all = std::exchange(program.coefficients, {});
  std::unordered_map<std::string_view, std::size_t> places;
  for (std::size_t g = 0; g < program.groups.size(); ++g) {
    const std::size_t begin = program.groups[g].first_coefficient;
    const std::size_t end =
        g + 1 < program.groups.size() ? program.groups[g + 1].first_coefficient : all.size();
    const std::string_view bytes(reinterpret_cast<const char*>(all.data() + begin),
                                 (end - begin) * sizeof(T));
    const auto [place, is_new] = places.try_emplace(bytes, program.coefficients.size());
    if (is_new)
      program.coefficients.insert(program.coefficients.end(), all.data() + begin, all.data() + end);
    program.groups[g].first_coefficient = place->second;
  }
}

template class Coefficients<float>;
template class Coefficients<double>;
template void share_equal_coefficients(kernels::Program<float>&);
template void share_equal_coefficients(kernels::Program<double>&);

}  // namespace orthonet
