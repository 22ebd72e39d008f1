// PyTorch owns the device's memory, so everything arrives as an address.
#include "orthonet/cuda.hpp"

#include <nanobind/stl/tuple.h>

#include <cstdint>
#include <tuple>

#include "bindings.hpp"

namespace orthonet::python {
namespace {

using Address = std::uintptr_t;
using DeviceSpan = std::pair<Address, std::size_t>;
using DeviceRows = std::tuple<Address, std::size_t, std::size_t, std::size_t, cuda::Storage>;
using DeviceContext = std::tuple<Address, DeviceSpan, DeviceSpan, Address>;

template <class T>
T* pointer_to(Address address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

template <class T>
std::span<T> span_at(const DeviceSpan& span) {
  return {pointer_to<T>(span.first), span.second};
}

template <class Void>
cuda::BasicRows<Void> rows_at(const DeviceRows& given) {
  const auto [address, rows, cols, stride, storage] = given;
  return {pointer_to<Void>(address), rows, cols, stride, storage};
}

cuda::Context context_at(const DeviceContext& given) {
  const auto [tables, weights, workspace, stream] = given;
  return {pointer_to<const void>(tables), span_at<const float>(weights),
          span_at<std::byte>(workspace), pointer_to<void>(stream)};
}

template <class AnyPlan>
auto bind_cuda_plan(nb::module_& module, const char* name) {
  return nb::class_<AnyPlan, cuda::Plan>(module, name)
      .def("__init__", [](AnyPlan* self, const Transform& transform, int device) {
        const nb::gil_scoped_release released;
        new (self)
            AnyPlan(transform.wiring(), transform.neuron(), transform.gains(), {.device = device});
      });
}

}  // namespace

void bind_cuda(nb::module_& module) {
  module.def("has_cuda_kernels", cuda::is_compiled);
  module.attr("CUDA_EMULATOR") = cuda::kEmulator;
  nb::enum_<cuda::Storage>(module, "CudaStorage")
      .value("float32", cuda::Storage::float32)
      .value("float16", cuda::Storage::float16)
      .value("bfloat16", cuda::Storage::bfloat16);
  nb::class_<cuda::Plan>(module, "CudaPlan")
      .def("workspace_bytes", &cuda::Plan::workspace_bytes)
      .def("tables", [](const cuda::Plan& plan) {
        const auto* bytes = reinterpret_cast<const std::uint8_t*>(plan.tables().data());
        return to_numpy(std::vector(bytes, bytes + plan.tables().size()));
      });
  bind_cuda_plan<cuda::ForwardPlan>(module, "CudaForwardPlan")
      .def(
          "run",
          [](const cuda::ForwardPlan& plan, const DeviceContext& context, const DeviceRows& x,
             const DeviceRows& y) {
            plan(context_at(context), rows_at<const void>(x), rows_at<void>(y));
          },
          nb::call_guard<nb::gil_scoped_release>());
  bind_cuda_plan<cuda::BackwardPlan>(module, "CudaBackwardPlan")
      .def(
          "run",
          [](const cuda::BackwardPlan& plan, const DeviceContext& context, const DeviceRows& x,
             const DeviceRows& y_gradient, const DeviceRows& x_gradient,
             const DeviceSpan& weight_gradient) {
            plan(context_at(context), rows_at<const void>(x), rows_at<const void>(y_gradient),
                 rows_at<void>(x_gradient), span_at<float>(weight_gradient));
          },
          nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace orthonet::python
