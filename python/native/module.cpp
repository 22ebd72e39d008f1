#include <chrono>
#include <system_error>
#include <variant>

#include "bindings.hpp"
#include "io/model_file.hpp"
#include "orthonet/runtime.hpp"

namespace orthonet::python {
namespace {

// Taking the GIL from a busy thread costs milliseconds, so a silent job seldom does.
constexpr std::chrono::milliseconds kTimeBetweenSignalChecks{50};

void translate_system_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const std::system_error& error) {
    // From the number, OSError chooses its subclass, such as FileNotFoundError.
    PyErr_SetObject(PyExc_OSError, nb::make_tuple(error.code().value(), error.what()).ptr());
  }
}

nb::object contents_of(const TensorFile& file) {
  return std::visit([](auto saved) { return nb::cast(std::move(saved)); }, get_saved(file));
}

}  // namespace

nb::dict to_dict(const Report& report) {
  nb::dict entries;
  for (const auto& [name, value] : report.entries()) {
    entries[name.c_str()] = std::visit([](const auto& held) { return nb::cast(held); }, value);
  }
  return entries;
}

ProgressCallback progress_of(nb::handle callback) {
  using Clock = std::chrono::steady_clock;
  return [callback, is_silent = callback.is_none(),
          next_check = std::make_shared<Clock::time_point>()](const Progress& progress) {
    if (is_silent && Clock::now() < *next_check) return true;
    *next_check = Clock::now() + kTimeBetweenSignalChecks;
    const nb::gil_scoped_acquire held;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    return is_silent ||
           nb::cast<bool>(callback(progress.phase, progress.done, progress.total, progress.value));
  };
}

}  // namespace orthonet::python

NB_MODULE(_core, module) {
  using namespace orthonet;
  using namespace orthonet::python;

  // Objects that a module holds at exit are no leak that a user could mend.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate_system_error);
  module.def("version", version);
  module.def("set_num_threads", set_num_threads, "count"_a,
             "Set the most threads that one call may use; 0 restores the default.");
  module.def("get_num_threads", num_threads, "The most threads that one call may use.");
  module.def("simd_target", simd_target, "The instruction set that the kernels use.");
  module.def("load", [](const std::string& path) {
    return contents_of(without_gil([&] { return TensorFile::load(path); }));
  });
  module.def("parse", [](const nb::bytes& bytes) {
    return contents_of(TensorFile::parse(view_of(bytes), "the pickled data"));
  });
  bind_wiring(module);
  bind_transform(module);
  bind_training_plan(module);
  bind_cuda(module);
  bind_features(module);
  bind_learning(module);
  bind_model(module);
  bind_export(module);
}
