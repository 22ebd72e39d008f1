#include "orthonet/export.hpp"

#include <cstdint>

#include "bindings.hpp"

namespace orthonet::python {
namespace {

template <class Exported>
nb::dict export_to(const Exported& exported, const std::string& path, const std::string& name,
                   std::string_view arithmetic, std::optional<bool> unroll) {
  const ExportOptions options{name, parse_arithmetic(arithmetic), unroll};
  return to_dict(without_gil([&] { return export_c(exported, path, options); }));
}

template <auto kPass>
nb::object run_integers(const IntegerTransform& transform, const Rows<const std::int32_t>& rows) {
  return to_numpy(without_gil([&] { return (transform.*kPass)(view_of(rows)); }));
}

}  // namespace

void bind_export(nb::module_& module) {
  module.def("export_c", export_to<Transform>, "exported"_a, "path"_a, "name"_a, "arithmetic"_a,
             "unroll"_a.none());
  module.def("export_c", export_to<Model>, "exported"_a, "path"_a, "name"_a, "arithmetic"_a,
             "unroll"_a.none());
  nb::class_<IntegerTransform>(module, "IntegerTransform")
      .def_static("make",
                  [](const Transform& transform, std::string_view arithmetic) {
                    return IntegerTransform(transform, parse_arithmetic(arithmetic));
                  })
      .def_prop_ro("output_shift", &IntegerTransform::output_shift)
      .def("forward", run_integers<&IntegerTransform::forward>)
      .def("inverse", run_integers<&IntegerTransform::inverse>);
}

}  // namespace orthonet::python
