#include "transform/coefficients.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "core/arithmetic.hpp"
#include "transform/neuron_math.hpp"

namespace orthonet {
namespace {

using kernels::Form;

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

// Chooses the kernel that suits the forms of a group's steps.
void classify(kernels::Group& group, std::span<const kernels::Step> steps) {
  std::uint8_t bits = 0;
  bool plain = true;
  for (const kernels::Step& step : steps) {
    const bool within_vectors = bits == 0 && step.vector_xor == 0;
    const bool next_bit = step.vector_xor == 1 << bits && step.lane_xor == 0;
    plain = plain && step.form != Form::full && (within_vectors || next_bit);
    if (next_bit) ++bits;
  }
  group.shared = std::ranges::count(steps, Form::shared, &kernels::Step::form) == std::ssize(steps);
  group.plain_bits = plain ? bits : kernels::kNotPlain;
}

// Keeps the coefficients of a Hadamard transform, or of a DCT's additions, in the first cache
// whatever the size.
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

template <class T>
std::size_t count_shared(const kernels::Program<T>& program) {
  return std::ranges::count(program.steps, Form::shared, &kernels::Step::form);
}

}  // namespace

// Partners share a coefficient if their scales are equal. In a fast transform they have had the
// same history; in its transpose they have the same future, so there the scales are better paid
// first.
template <Real T>
void Coefficients<T>::write_once(const Circuit& circuit, const GroupSchedule& schedule,
                                 std::span<const Block> blocks, kernels::Program<T>& program) {
  write(circuit, schedule, blocks, program);
  const std::size_t shared = count_shared(program);
  if (2 * shared < program.steps.size() &&
      std::ranges::none_of(program.groups, &kernels::Group::reads_rows)) {
    for (const double scale : scales_) first_scales_.push_back(1 / scale);
    for (const Wire wire : circuit.inputs) {
      program.input_scales.push_back(static_cast<T>(scales_[wire]));
    }
    write(circuit, schedule, blocks, program);
    if (count_shared(program) < 2 * shared + 1) {
      first_scales_.clear();
      program.input_scales.clear();
      write(circuit, schedule, blocks, program);
    }
  }
  share_equal_coefficients(program);
}

template <Real T>
void Coefficients<T>::write(const Circuit& circuit, const GroupSchedule& schedule,
                            std::span<const Block> blocks, kernels::Program<T>& program) {
  scales_.assign(round_up(circuit.num_wires, schedule.width), 1.0);
  std::ranges::copy(first_scales_, scales_.begin());
  products_ = program.products;
  readings_.clear();
  reading_ends_.clear();
  // Room for every step to be full, so that no later weights need more.
  AlignedVector<T>& coefficients = program.coefficients;
  std::size_t most = 0;
  for (const kernels::Group& group : program.groups) {
    most += 2 * ((group.num_steps + 1) * schedule.width << group.bits);
  }
  coefficients.clear();
  coefficients.reserve(most);

  for (kernels::Group& group : program.groups) {
    const std::size_t lanes = schedule.width << group.bits;
    const auto steps = std::span(program.steps).subspan(group.first_step, group.num_steps);
    group.first_coefficient = coefficients.size();
    for (std::size_t i = 0; i < steps.size(); ++i) {
      std::array<T, 4 * kMaxLinks> step;
      steps[i].form = write_step(circuit, schedule.placements_of(group.first_step + i), blocks,
                                 lanes, step.data());
      const bool is_within = steps[i].vector_xor == 0;
      if (is_within && steps[i].form != Form::full) {
        const bool repeats = std::equal(&step[schedule.width], &step[lanes], step.data());
        steps[i].form = repeats ? Form::shared : Form::one_fma;
      }
      coefficients.insert(coefficients.end(), step.data(),
                          step.data() + (steps[i].form == Form::full ? 2 : 1) * lanes);
      if (trains() && steps[i].trains) reading_ends_.push_back(readings_.size());
    }
    classify(group, steps);
    group.factors = static_cast<std::uint16_t>(coefficients.size() - group.first_coefficient);
    append_factors(circuit, schedule, group, coefficients);
  }
  program.output_scales.resize(circuit.outputs.size());
  for (std::size_t j = 0; j < circuit.outputs.size(); ++j) {
    program.output_scales[j] =
        static_cast<T>(scales_[circuit.outputs[j]] * circuit.output_scales[j]);
  }
}

// On the way back a value, like an error, is held times its scale, not divided by it. Their product
// is kept as far from underflow as it is from overflow.
template <Real T>
void Coefficients<T>::append_factors(const Circuit& circuit, const GroupSchedule& schedule,
                                     const kernels::Group& group,
                                     AlignedVector<T>& coefficients) const {
  const std::span<const Slot> slots = schedule.slots_of(group);
  const auto append = [&](const auto& factor_of) {
    coefficients.resize(coefficients.size() + slots.size() * schedule.width);
    T* factor = &coefficients[coefficients.size() - slots.size() * schedule.width];
    for (std::size_t j = 0; j < slots.size(); ++j) {
      for (std::size_t lane = 0; lane < schedule.width; ++lane) {
        *factor++ = static_cast<T>(factor_of(j, slots[j] * schedule.width + lane));
      }
    }
  };
  if (group.writes_rows) {
    append([&](std::size_t /*j*/, std::size_t wire) {
      return wire < circuit.outputs.size() ? scales_[wire] * circuit.output_scales[wire] : 0;
    });
  }
  if (products_ == kernels::Products::angle && group.last_uses != 0) {
    append([&](std::size_t j, std::size_t wire) {
      return (group.last_uses >> j & 1) != 0 ? kMaxScale<T> * scales_[wire] * scales_[wire] : 1;
    });
  }
}

// `cross` has room for the diagonals too.
template <Real T>
Form Coefficients<T>::write_step(const Circuit& circuit,
                                 std::span<const GroupSchedule::Placement> placements,
                                 std::span<const Block> blocks, std::size_t lanes, T* cross) {
  std::array<std::array<double, 2>, kMaxLinks> inputs;
  bool full = false;
  for (std::size_t i = 0; i < placements.size(); ++i) {
    const Circuit::Link& link = circuit.links[placements[i].link];
    const std::array<double, 2> fixed = circuit.scales_of(placements[i].link);
    inputs[i] = {scales_[link.first] * fixed[0], scales_[link.second] * fixed[1]};
    const Block& block = circuit.block(link, blocks);
    full |= !in_range<T>(block.a * inputs[i][0]) || !in_range<T>(block.d * inputs[i][1]);
  }

  T* diagonal = std::fill_n(cross, lanes, T{0});
  if (full) std::fill_n(diagonal, lanes, T{1});
  bool antisymmetric = true;
  for (std::size_t i = 0; i < placements.size(); ++i) {
    const auto [index, first, second] = placements[i];
    const Circuit::Link& link = circuit.links[index];
    const Block& block = circuit.block(link, blocks);
    const std::array<double, 2> in = inputs[i];
    std::array<double, 2> out{block.a * in[0], block.d * in[1]};
    if (full) {
      diagonal[first] = static_cast<T>(std::exchange(out[0], 1));
      diagonal[second] = static_cast<T>(std::exchange(out[1], 1));
    }
    const double upper = block.b * in[1] / out[0];
    const double lower = block.c * in[0] / out[1];
    cross[first] = static_cast<T>(upper);
    cross[second] = static_cast<T>(lower);
    antisymmetric &= std::abs(upper + lower) <= std::numeric_limits<T>::epsilon() * std::abs(upper);
    scales_[link.first] = out[0];
    scales_[link.second] = out[1];
    if (trains() && link.trains) readings_.push_back({link.index, first, second, in, out});
  }
  if (full) return Form::full;
  return antisymmetric ? Form::shared : Form::one_fma;
}

// In the tile a value is divided by its scale, so its error is multiplied by it.
template <Real T>
void Coefficients<T>::read_gradient(const GroupSchedule& schedule, Neuron neuron,
                                    std::span<const Block> blocks, std::span<const double> totals,
                                    std::span<double> gradient) const {
  const std::size_t count = weights_per_butterfly(neuron);
  const double* sums = totals.data();
  auto reading = readings_.begin();
  auto end = reading_ends_.begin();
  for (const kernels::Group& group : schedule.groups) {
    const std::size_t lanes = schedule.width << group.bits;
    for (std::size_t step = 0; step < group.num_training_steps; ++step, ++end) {
      for (; reading != readings_.begin() + static_cast<std::ptrdiff_t>(*end); ++reading) {
        const auto& [butterfly, first, second, in, out] = *reading;
        if (products_ == kernels::Products::angle) {
          // By its angle, a rotation's outputs (y1, y2) have the derivatives (y2, -y1).
          gradient[butterfly] = (sums[first] - sums[second]) / (kMaxScale<T> * out[0] * out[1]);
        } else {
          const double* with_partner = sums + lanes;
          const Block by_entries{
              sums[first] * in[0] / out[0], with_partner[second] * in[1] / out[0],
              with_partner[first] * in[0] / out[1], sums[second] * in[1] / out[1]};
          if (neuron == Neuron::rotation) {
            gradient[butterfly] = angle_gradient(blocks[butterfly], by_entries);
          } else {
            write_weight_gradient(neuron, by_entries, &gradient[butterfly * count]);
          }
        }
      }
      sums += static_cast<std::size_t>(products_) * lanes;
    }
  }
}

template class Coefficients<float>;
template class Coefficients<double>;

}  // namespace orthonet
