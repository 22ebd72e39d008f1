#include "io/transform_file.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "orthonet/files.hpp"

namespace orthonet {
namespace {

using Index = std::uint32_t;

constexpr std::string_view kKind = "transform";

/// An empty list is left out of the file.
template <class T>
void put_list(TensorFile& file, const std::string& name, std::span<const T> values,
              std::size_t width = 0) {
  if (values.empty()) return;
  file.put<T>(name, values,
              width == 0 ? TensorFile::Shape{} : TensorFile::Shape{values.size() / width, width});
}

template <class T>
std::vector<T> get_list(const TensorFile& file, const std::string& name) {
  return file.has(name) ? file.get<T>(name) : std::vector<T>();
}

/// Runs `make`, and blames the file for whatever the library's own checks refuse.
template <class Make>
auto checked(const TensorFile& file, const Make& make) {
  try {
    return make();
  } catch (const std::invalid_argument& error) {
    file.reject(error.what());
  }
}

std::vector<Stage> get_stages(const TensorFile& file, const std::string& prefix) {
  const auto sizes = get_list<Index>(file, prefix + "stage_sizes");
  const auto pairs = get_list<Index>(file, prefix + "pairs");
  const auto blocks = get_list<Index>(file, prefix + "pair_blocks");
  std::size_t total = 0;
  for (const Index size : sizes) total += size;
  if (2 * total != pairs.size() || (!blocks.empty() && blocks.size() != total)) {
    file.reject("the sizes of the stages do not add up to the number of pairs");
  }
  std::vector<Stage> stages(sizes.size());
  for (std::size_t s = 0, next = 0; s < stages.size(); ++s) {
    stages[s].butterflies.resize(sizes[s]);
    for (Butterfly& butterfly : stages[s].butterflies) {
      butterfly = {pairs[2 * next], pairs[2 * next + 1]};
      if (!blocks.empty()) butterfly.block = blocks[next];
      ++next;
    }
  }
  return stages;
}

void get_scales(const TensorFile& file, const std::string& prefix, Wiring& wiring) {
  const auto stages = get_list<Index>(file, prefix + "scaled_stages");
  if (stages.empty()) return;
  const auto scales = file.get_matrix<double>(prefix + "scales");
  if (scales.rows() != stages.size() || std::ranges::max(stages) >= wiring.stages.size()) {
    file.reject("the scales do not match the stages");
  }
  for (std::size_t i = 0; i < stages.size(); ++i) {
    wiring.stages[stages[i]].scales.assign(scales.row(i).begin(), scales.row(i).end());
  }
}

}  // namespace

void put_wiring(TensorFile& file, const std::string& prefix, const Wiring& wiring) {
  std::vector<Index> sizes, pairs, blocks, scaled_stages;
  std::vector<double> scales, fixed;
  for (const Stage& stage : wiring.stages) {
    if (!stage.scales.empty()) scaled_stages.push_back(static_cast<Index>(sizes.size()));
    scales.insert(scales.end(), stage.scales.begin(), stage.scales.end());
    sizes.push_back(static_cast<Index>(stage.butterflies.size()));
    for (const Butterfly& butterfly : stage.butterflies) {
      pairs.insert(pairs.end(), {butterfly.first, butterfly.second});
      if (!wiring.fixed_blocks.empty()) blocks.push_back(butterfly.block);
    }
  }
  for (const auto& [a, b, c, d] : wiring.fixed_blocks) fixed.insert(fixed.end(), {a, b, c, d});

  file.put_text(prefix + "wiring", wiring.name);
  file.put_text(prefix + "wires", std::to_string(wiring.num_wires));
  put_list<Index>(file, prefix + "inputs", wiring.inputs);
  put_list<Index>(file, prefix + "outputs", wiring.outputs);
  put_list<Index>(file, prefix + "stage_sizes", sizes);
  put_list<Index>(file, prefix + "pairs", pairs, 2);
  put_list<Index>(file, prefix + "pair_blocks", blocks);
  put_list<double>(file, prefix + "fixed_blocks", fixed, 4);
  put_list<Index>(file, prefix + "scaled_stages", scaled_stages);
  put_list<double>(file, prefix + "scales", scales, wiring.num_wires);
}

Wiring get_wiring(const TensorFile& file, const std::string& prefix) {
  Wiring wiring{.name = file.text(prefix + "wiring"),
                .inputs = file.get<Index>(prefix + "inputs"),
                .stages = get_stages(file, prefix),
                .outputs = file.get<Index>(prefix + "outputs")};
  // Anything but a number leaves no wires, which `validate` refuses.
  const std::string& wires = file.text(prefix + "wires");
  std::from_chars(wires.data(), wires.data() + wires.size(), wiring.num_wires);
  const auto fixed = get_list<double>(file, prefix + "fixed_blocks");
  if (fixed.size() % 4 != 0) file.reject("a fixed block does not have four numbers");
  for (std::size_t i = 0; i < fixed.size(); i += 4) {
    wiring.fixed_blocks.push_back({fixed[i], fixed[i + 1], fixed[i + 2], fixed[i + 3]});
  }
  get_scales(file, prefix, wiring);
  checked(file, [&] { wiring.validate(); });
  return wiring;
}

TensorFile file_of(const Transform& transform) {
  TensorFile file(kKind);
  put_wiring(file, "", transform.wiring());
  file.put_text("neuron", std::string(to_string(transform.neuron())));
  file.put_report("report", transform.report());
  put_list<double>(file, "weights", transform.weights(), weights_per_butterfly(transform.neuron()));
  put_list<double>(file, "input_gains", transform.gains().inputs);
  put_list<double>(file, "output_gains", transform.gains().outputs);
  return file;
}

Transform get_transform(const TensorFile& file) {
  file.require_kind(kKind);
  Wiring wiring = get_wiring(file, "");
  const std::string& neuron = file.text("neuron");
  auto weights = get_list<double>(file, "weights");
  Gains gains{get_list<double>(file, "input_gains"), get_list<double>(file, "output_gains")};
  const Transform transform = checked(file, [&] {
    return Transform(std::move(wiring), parse_neuron(neuron), std::move(weights), std::move(gains));
  });
  return transform.with_report(file.report("report"));
}

void save(const Transform& transform, const std::string& path) {
  file_of(transform).save(path);
}

Transform load_transform(const std::string& path) {
  return get_transform(TensorFile::load(path));
}

}  // namespace orthonet
