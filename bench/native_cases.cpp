// The cases that are timed in C++, ours and FFTW's, behind a C interface. The script takes turns
// between these and the peers that live in Python, so that all meet the same noise.
#include <fftw3.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <numbers>
#include <string>
#include <string_view>
#include <vector>

#include "core/random.hpp"
#include "orthonet/files.hpp"
#include "orthonet/runtime.hpp"
#include "orthonet/training_plan.hpp"
#include "orthonet/transform.hpp"

namespace {

using orthonet::MatrixView;
using orthonet::Transform;
using Case = std::function<void()>;

// A known transform, a file, or "butterfly", with arbitrary angles as if it had been learned.
Transform transform_named(std::string_view name, std::size_t size) {
  if (name.ends_with(".safetensors")) return orthonet::load_transform(std::string(name));
  if (name != "butterfly") return Transform::known(name, size / orthonet::wires_per_point(name));
  const orthonet::Wiring wiring = orthonet::Wiring::butterfly(size);
  return {wiring, orthonet::Neuron::rotation,
          orthonet::Random(1).uniform_vector(wiring.num_trainable(), -std::numbers::pi,
                                             std::numbers::pi)};
}

// The gradients of half the squared output, by the weights and by the inputs.
template <class T>
Case training_case(const Transform& transform, MatrixView<T> x, MatrixView<T> y,
                   bool sets_weights) {
  auto plan = std::make_shared<orthonet::TrainingPlan<T>>(transform.wiring(), transform.neuron());
  plan->set_weights(transform.weights());
  return [=, gradient = std::vector<double>(plan->num_weights())]() mutable {
    if (sets_weights) plan->set_weights(transform.weights());
    plan->forward(x, y);
    plan->backward(x, y, y, gradient);
  };
}

template <class T>
struct Fftw;

template <>
struct Fftw<float> {
  using Complex = fftwf_complex;
  static constexpr auto kPlanReal = fftwf_plan_many_r2r;
  static constexpr auto kPlanRealToComplex = fftwf_plan_many_dft_r2c;
  static constexpr auto kPlanComplex = fftwf_plan_many_dft;
  static constexpr auto kExecute = fftwf_execute;
};

template <>
struct Fftw<double> {
  using Complex = fftw_complex;
  static constexpr auto kPlanReal = fftw_plan_many_r2r;
  static constexpr auto kPlanRealToComplex = fftw_plan_many_dft_r2c;
  static constexpr auto kPlanComplex = fftw_plan_many_dft;
  static constexpr auto kExecute = fftw_execute;
};

// For "rfft", `y` needs two more numbers for each row.
template <class T>
auto fftw_plan_for(std::string_view name, MatrixView<T> x, MatrixView<T> y) {
  const int rows = static_cast<int>(x.rows());
  const int size = static_cast<int>(x.cols() / orthonet::wires_per_point(name));
  const auto complex = [](T* data) { return reinterpret_cast<typename Fftw<T>::Complex*>(data); };
  if (name == "dft") {
    return Fftw<T>::kPlanComplex(1, &size, rows, complex(x.data()), nullptr, 1, size,
                                 complex(y.data()), nullptr, 1, size, FFTW_FORWARD, FFTW_MEASURE);
  }
  if (name == "rfft") {
    return Fftw<T>::kPlanRealToComplex(1, &size, rows, x.data(), nullptr, 1, size,
                                       complex(y.data()), nullptr, 1, size / 2 + 1, FFTW_MEASURE);
  }
  const std::map<std::string_view, fftw_r2r_kind> kinds{
      {"dct2", FFTW_REDFT10}, {"dct3", FFTW_REDFT01}, {"dct4", FFTW_REDFT11},
      {"dst2", FFTW_RODFT10}, {"dst3", FFTW_RODFT01}, {"dst4", FFTW_RODFT11},
      {"hartley", FFTW_DHT}};
  return Fftw<T>::kPlanReal(1, &size, rows, x.data(), nullptr, 1, size, y.data(), nullptr, 1, size,
                            &kinds.at(name), FFTW_MEASURE);
}

template <class T>
Case fftw_case(std::string_view name, MatrixView<T> x, MatrixView<T> y) {
  const orthonet::Matrix<T> saved(x);  // Planning overwrites the arrays.
  auto* plan = fftw_plan_for(name, x, y);
  std::ranges::copy(saved.values(), x.data());
  return [plan] { Fftw<T>::kExecute(plan); };
}

template <class T>
Case make_case(std::string_view kind, std::string_view name, MatrixView<T> x, MatrixView<T> y) {
  if (kind == "fftw") return fftw_case(name, x, y);
  if (kind == "plan")
    return [=, kept = std::string(name)] { transform_named(kept, x.cols()).apply(x, y); };
  const Transform transform = transform_named(name, x.cols());
  if (kind == "forward") return [=] { transform.apply(x, y); };
  if (kind == "inverse") return [=, inverse = transform.inverse()] { inverse.apply(x, y); };
  return training_case(transform, x, y, kind == "step");
}

}  // namespace

extern "C" {

/// `kind` is "forward", "inverse", "both" (passes), "step" (new weights, then both), "plan" (a new
/// transform, applied once) or "fftw". The case reads `x` and writes `y`.
Case* case_create(const char* kind, const char* name, void* x, void* y, std::size_t rows,
                  std::size_t size, std::size_t element_bytes) {
  const auto make = [&]<class T>(T) {
    return new Case(make_case<T>(kind, name, {static_cast<T*>(x), rows, size},
                                 {static_cast<T*>(y), rows, size}));
  };
  return element_bytes == sizeof(float) ? make(0.0F) : make(0.0);
}

double case_seconds(Case* timed, std::size_t calls) {
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t i = 0; i < calls; ++i) (*timed)();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void case_destroy(Case* timed) {
  delete timed;
}

/// Sets the number of threads, and returns the instruction set.
const char* configure(std::size_t threads) {
  orthonet::set_num_threads(threads);
  static const std::string target = orthonet::simd_target();
  return target.c_str();
}
}
