#include "orthonet/training_plan.hpp"

#include <algorithm>
#include <mutex>

#include "bindings.hpp"
#include "orthonet/runtime.hpp"

namespace orthonet::python {
namespace {

// A training plan that threads may share, and that compiles weights only when they have changed.
template <class T>
class SharedPlan {
 public:
  explicit SharedPlan(const Wiring& wiring) : plan_(wiring, Neuron::rotation) {}

  void forward(const Flat<const double>& angles, const Rows<const T>& x, const Rows<T>& y,
               std::size_t threads) {
    run(angles, threads, [&] { plan_.forward(view_of(x), view_of(y)); });
  }

  void backward(const Flat<const double>& angles, const Rows<const T>& x,
                const Rows<const T>& y_gradient, const Rows<T>& x_gradient,
                const Flat<double>& angle_gradient, std::size_t threads) {
    run(angles, threads, [&] {
      plan_.backward(view_of(x), view_of(y_gradient), view_of(x_gradient), span_of(angle_gradient));
    });
  }

 private:
  template <class Pass>
  void run(const Flat<const double>& angles, std::size_t threads, const Pass& pass) {
    const nb::gil_scoped_release released;
    const std::lock_guard lock(mutex_);
    const ScopedThreads scope(threads);
    if (!std::ranges::equal(angles_, span_of(angles))) {
      plan_.set_weights(span_of(angles));
      angles_.assign(angles.data(), angles.data() + angles.size());
    }
    pass();
  }

  std::mutex mutex_;
  TrainingPlan<T> plan_;
  std::vector<double> angles_;
};

template <class T>
void bind_plan(nb::module_& module, const char* name) {
  nb::class_<SharedPlan<T>>(module, name)
      .def(nb::init<const Wiring&>())
      .def("forward", &SharedPlan<T>::forward, "angles"_a, "x"_a, "y"_a.noconvert(), "threads"_a)
      .def("backward", &SharedPlan<T>::backward, "angles"_a, "x"_a, "y_gradient"_a,
           "x_gradient"_a.noconvert(), "angle_gradient"_a.noconvert(), "threads"_a);
}

}  // namespace

void bind_training_plan(nb::module_& module) {
  bind_plan<float>(module, "FloatPlan");
  bind_plan<double>(module, "DoublePlan");
}

}  // namespace orthonet::python
