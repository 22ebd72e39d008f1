#include "orthonet/transform.hpp"

#include "bindings.hpp"
#include "io/transform_file.hpp"
#include "lines.hpp"
#include "orthonet/files.hpp"
#include "orthonet/runtime.hpp"
#include "orthonet/svg.hpp"

namespace orthonet::python {
namespace {

using Release = nb::call_guard<nb::gil_scoped_release>;

std::vector<double> vector_of(const Flat<const double>& values) {
  return {values.data(), values.data() + values.size()};
}

// False, with nothing written, if the arrays must be copied first.
bool apply(const Transform& transform, const Input& x, const Output& y, std::size_t axis,
           std::size_t threads) {
  const bool is_float = x.dtype() == nb::dtype<float>();
  if (x.dtype() != y.dtype() || !(is_float || x.dtype() == nb::dtype<double>()) ||
      x.ndim() != y.ndim() || axis >= x.ndim()) {
    fail("apply takes two float32 or two float64 arrays that have the axis");
  }
  if (x.size() == 0) return true;
  const Lines lines(x, y, axis);
  if (!lines.fit_kernels()) return false;
  const nb::gil_scoped_release released;
  const ScopedThreads scope(threads);
  if (is_float) {
    lines.apply(transform, static_cast<const float*>(x.data()), static_cast<float*>(y.data()));
  } else {
    lines.apply(transform, static_cast<const double*>(x.data()), static_cast<double*>(y.data()));
  }
  return true;
}

}  // namespace

void bind_transform(nb::module_& module) {
  nb::class_<Transform>(module, "Transform")
      .def_static(
          "make",
          [](const Wiring& wiring, std::string_view neuron, const Flat<const double>& weights,
             const Flat<const double>& input_gains, const Flat<const double>& output_gains) {
            return Transform(wiring, parse_neuron(neuron), vector_of(weights),
                             {vector_of(input_gains), vector_of(output_gains)});
          })
      .def_static("untrained",
                  [](const Wiring& wiring, std::string_view neuron) {
                    return Transform::untrained(wiring, parse_neuron(neuron));
                  })
      .def_static("known",
                  nb::overload_cast<std::string_view, std::size_t, std::size_t>(Transform::known),
                  Release())
      .def_static("random", Transform::random, Release())
      .def_prop_ro("wiring", &Transform::wiring)
      .def_prop_ro("neuron", [](const Transform& t) { return to_string(t.neuron()); })
      .def_prop_ro("num_inputs", &Transform::num_inputs)
      .def_prop_ro("num_outputs", &Transform::num_outputs)
      .def("weights",
           [](const Transform& t) {
             return to_numpy(std::vector(t.weights().begin(), t.weights().end()));
           })
      .def("input_gains", [](const Transform& t) { return to_numpy(t.gains().inputs); })
      .def("output_gains", [](const Transform& t) { return to_numpy(t.gains().outputs); })
      .def("report", [](const Transform& t) { return to_dict(t.report()); })
      .def(
          "as_complex",
          [](const Transform& t) { return t.with_report(Report(t.report()).set("complex", true)); })
      .def("is_orthogonal", &Transform::is_orthogonal, Release())
      .def("apply", apply, "x"_a.noconvert(), "y"_a.noconvert(), "axis"_a, "threads"_a)
      .def("inverse", &Transform::inverse, Release())
      .def("transposed", &Transform::transposed, Release())
      .def("then", &Transform::then, Release())
      .def("truncated", &Transform::truncated, Release())
      .def("to_dense",
           [](const Transform& t) { return to_numpy(without_gil([&] { return t.to_dense(); })); })
      .def("to_svg", to_svg, Release())
      .def(
          "save", [](const Transform& t, const std::string& path) { save(t, path); }, Release())
      .def("serialize", [](const Transform& t) { return to_bytes(file_of(t).serialize()); });
  module.def("known_names", known_names);
}

}  // namespace orthonet::python
