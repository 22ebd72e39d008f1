#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "core/checks.hpp"
#include "orthonet/matrix.hpp"
#include "orthonet/progress.hpp"
#include "orthonet/report.hpp"

// What the bindings share. The package's Python layer converts users' arguments, so nothing here
// converts an array: one that is written to would silently be a copy.
namespace orthonet::python {

namespace nb = nanobind;
using namespace nb::literals;

void bind_wiring(nb::module_& module);
void bind_transform(nb::module_& module);
void bind_training_plan(nb::module_& module);
void bind_cuda(nb::module_& module);
void bind_features(nb::module_& module);
void bind_learning(nb::module_& module);
void bind_model(nb::module_& module);
void bind_export(nb::module_& module);

template <class T>
using Rows = nb::ndarray<T, nb::ndim<2>, nb::device::cpu>;
template <class T>
using Flat = nb::ndarray<T, nb::c_contig, nb::device::cpu>;

template <class T>
MatrixView<T> view_of(const Rows<T>& rows) {
  if (rows.size() == 0) return {rows.data(), rows.shape(0), rows.shape(1)};
  const bool is_contiguous = rows.shape(1) == 1 || rows.stride(1) == 1;
  if (rows.shape(0) == 1 && is_contiguous) return {rows.data(), 1, rows.shape(1)};
  if (!is_contiguous || rows.stride(0) < 0) fail("the rows must be contiguous and in order");
  return {rows.data(), rows.shape(0), rows.shape(1), static_cast<std::size_t>(rows.stride(0))};
}

template <class T>
std::span<T> span_of(const Flat<T>& values) {
  return {values.data(), values.size()};
}

/// An array that takes over the memory of a vector or a matrix.
template <class Owner>
nb::object adopt(Owner values, std::initializer_list<std::size_t> shape) {
  auto kept = std::make_unique<Owner>(std::move(values));
  auto* data = kept->data();
  const nb::capsule owner(kept.release(),
                          [](void* own) noexcept { delete static_cast<Owner*>(own); });
  return nb::cast(
      nb::ndarray<nb::numpy, std::remove_pointer_t<decltype(data)>>(data, shape, owner));
}

template <class T>
nb::object to_numpy(Matrix<T> matrix) {
  const std::size_t rows = matrix.rows();
  const std::size_t cols = matrix.cols();
  return adopt(std::move(matrix), {rows, cols});
}

template <class T>
nb::object to_numpy(std::vector<T> values) {
  const std::size_t size = values.size();
  return adopt(std::move(values), {size});
}

template <class Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release released;
  return work();
}

nb::dict to_dict(const Report& report);

inline nb::bytes to_bytes(const std::string& bytes) {
  return nb::bytes(bytes.data(), bytes.size());
}

inline std::string_view view_of(const nb::bytes& bytes) {
  return {bytes.c_str(), bytes.size()};
}

/// For a job that runs without the GIL: lets Ctrl-C through, and calls `callback` unless it is
/// None. Its exceptions leave through the job. `callback` must outlive the result.
ProgressCallback progress_of(nb::handle callback);

/// Keyword arguments, read into a struct of options. None leaves the library's default.
class Keywords {
 public:
  explicit Keywords(nb::dict values) : values_(std::move(values)) {}

  template <class T>
  std::optional<T> get(const char* name) const {
    if (!values_.contains(name)) return std::nullopt;
    const nb::object value = values_[name];
    std::optional<T> result;
    if (!nb::try_cast(value, result)) fail("{} cannot be {}", name, nb::repr(value).c_str());
    return result;
  }

  template <class T>
  void read(const char* name, T& field) const {
    if (auto value = get<T>(name)) field = *std::move(value);
  }

  template <class T>
  void read(const char* name, std::optional<T>& field) const {
    if (auto value = get<T>(name)) field = std::move(value);
  }

  /// A choice that is given by name.
  template <class Field, class Choice>
  void read(const char* name, Field& field, Choice (*parse)(std::string_view)) const {
    if (const auto text = get<std::string>(name)) field = parse(*text);
  }

  ProgressCallback progress() const { return progress_of(nb::object(values_["progress"])); }

 private:
  nb::dict values_;
};

}  // namespace orthonet::python
