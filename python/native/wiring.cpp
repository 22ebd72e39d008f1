#include "orthonet/wiring.hpp"

#include <cstdint>
#include <vector>

#include "bindings.hpp"
#include "orthonet/files.hpp"

namespace orthonet::python {
namespace {

using Pairs = std::vector<std::pair<Wire, Wire>>;

Wiring from_pairs(std::size_t size, const std::vector<Pairs>& stages, std::string name) {
  Wiring wiring = Wiring::straight(size, std::move(name));
  for (const Pairs& pairs : stages) {
    Stage& stage = wiring.stages.emplace_back();
    for (const auto& [first, second] : pairs) stage.butterflies.push_back({first, second});
  }
  wiring.validate();
  return wiring;
}

// A row for each butterfly: its wires, and its fixed block or -1.
nb::object butterflies_of(const Wiring& wiring, std::size_t stage) {
  const std::vector<Butterfly>& butterflies = wiring.stages.at(stage).butterflies;
  Matrix<std::int64_t> table(butterflies.size(), 3);
  for (std::size_t i = 0; i < butterflies.size(); ++i) {
    table(i, 0) = butterflies[i].first;
    table(i, 1) = butterflies[i].second;
    table(i, 2) = butterflies[i].trainable() ? -1 : std::int64_t{butterflies[i].block};
  }
  return to_numpy(std::move(table));
}

nb::object fixed_blocks_of(const Wiring& wiring) {
  std::vector<double> entries;
  for (const auto [a, b, c, d] : wiring.fixed_blocks) entries.insert(entries.end(), {a, b, c, d});
  return adopt(std::move(entries), {wiring.fixed_blocks.size(), 2, 2});
}

}  // namespace

void bind_wiring(nb::module_& module) {
  nb::class_<Wiring>(module, "Wiring")
      .def_static("from_pairs", from_pairs)
      .def_static("butterfly", Wiring::butterfly)
      .def_static("named",
                  nb::overload_cast<std::string_view, std::size_t, std::size_t>(Wiring::named))
      .def_static("load", load_wiring)
      .def("save", save_wiring)
      .def("equals", [](const Wiring& wiring, const Wiring& other) { return wiring == other; })
      .def_ro("name", &Wiring::name)
      .def_ro("num_wires", &Wiring::num_wires)
      .def_prop_ro("num_stages", [](const Wiring& wiring) { return wiring.stages.size(); })
      .def_prop_ro("num_butterflies", &Wiring::num_butterflies)
      .def_prop_ro("num_trainable", &Wiring::num_trainable)
      .def("inputs", [](const Wiring& wiring) { return to_numpy(wiring.inputs); })
      .def("outputs", [](const Wiring& wiring) { return to_numpy(wiring.outputs); })
      .def("butterflies", butterflies_of)
      .def("scales", [](const Wiring& wiring,
                        std::size_t stage) { return to_numpy(wiring.stages.at(stage).scales); })
      .def("fixed_blocks", fixed_blocks_of)
      .def("transposed", &Wiring::transposed)
      .def("narrowed", [](Wiring wiring, std::size_t inputs) {
        wiring.inputs.resize(std::min(inputs, wiring.inputs.size()));
        return wiring;
      });
  module.def("wires_per_point", wires_per_point);
}

}  // namespace orthonet::python
