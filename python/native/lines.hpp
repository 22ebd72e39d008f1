#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "bindings.hpp"
#include "orthonet/transform.hpp"

namespace orthonet::python {

using Input = nb::ndarray<nb::ro, nb::device::cpu>;
using Output = nb::ndarray<nb::device::cpu>;

/// The lines along one axis of an input and an output array, seen as a stack of matrices.
class Lines {
 public:
  Lines(const Input& x, const Output& y, std::size_t axis)
      : inputs_(x.shape(axis)),
        outputs_(y.shape(axis)),
        along_{0, inputs_ == 1 ? 1 : x.stride(axis), outputs_ == 1 ? 1 : y.stride(axis)} {
    std::vector<Axis> others;
    for (std::size_t i = 0; i < x.ndim(); ++i) {
      if (i == axis) continue;
      if (x.shape(i) != y.shape(i)) fail("the input and the output differ in axis {}", i);
      if (x.shape(i) != 1) others.push_back({x.shape(i), x.stride(i), y.stride(i)});
    }
    std::ranges::sort(others, {}, &Axis::x);
    for (const Axis& next : others) {
      if (!across_.empty() && across_.back().continues_as(next)) {
        across_.back().size *= next.size;
      } else {
        across_.push_back(next);
      }
    }
    if (across_.empty()) across_.push_back({1, stride_of(inputs_), stride_of(outputs_)});
    if (across_.size() == 1) across_.push_back({1, 0, 0});
  }

  /// Whether the kernels can take the arrays as they lie.
  bool fit_kernels() const { return across_.size() == 2 && (are_rows() || are_columns()); }

  template <class T>
  void apply(const Transform& transform, const T* x, T* y) const {
    const Axis inner = across_[0];
    const Axis outer = across_[1];
    for (std::size_t i = 0; i < outer.size; ++i, x += outer.x, y += outer.y) {
      if (are_rows()) {
        transform.apply(MatrixView(x, inner.size, inputs_, inner.x),
                        MatrixView(y, inner.size, outputs_, inner.y));
      } else {
        transform.apply_to_columns(MatrixView(x, inputs_, inner.size, along_.x),
                                   MatrixView(y, outputs_, inner.size, along_.y));
      }
    }
  }

 private:
  // Fewer columns than this leave most of each vector idle, and a copy is quicker.
  static constexpr std::size_t kFewestColumns = 4;

  struct Axis {
    std::size_t size;
    std::int64_t x;  // The strides in each array.
    std::int64_t y;

    bool continues_as(const Axis& next) const {
      return next.x == x * stride_of(size) && next.y == y * stride_of(size);
    }
    bool is_contiguous() const { return x == 1 && y == 1; }
    bool leaves_room_for(std::size_t in_x, std::size_t in_y) const {
      return x >= stride_of(in_x) && y >= stride_of(in_y);
    }
  };

  static std::int64_t stride_of(std::size_t size) { return static_cast<std::int64_t>(size); }

  bool are_rows() const {
    return along_.is_contiguous() && across_[0].leaves_room_for(inputs_, outputs_);
  }
  bool are_columns() const {
    const Axis& inner = across_[0];
    return inner.is_contiguous() && inner.size >= kFewestColumns &&
           along_.leaves_room_for(inner.size, inner.size);
  }

  std::size_t inputs_;
  std::size_t outputs_;
  Axis along_;
  std::vector<Axis> across_;  // Innermost first.
};

}  // namespace orthonet::python
