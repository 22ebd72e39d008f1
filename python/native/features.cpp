#include <algorithm>

#include "bindings.hpp"
#include "orthonet/decorrelate.hpp"
#include "orthonet/head.hpp"
#include "orthonet/moments.hpp"
#include "orthonet/orthogonality.hpp"
#include "orthonet/runtime.hpp"
#include "orthonet/train.hpp"

namespace orthonet::python {
namespace {

// The multiplications between two chances for Ctrl-C.
constexpr std::size_t kWorkPerBlock = std::size_t{1} << 32;

template <class T>
void update_split(SplitMoments& moments, const Rows<const T>& array, nb::handle callback) {
  const ProgressCallback progress = progress_of(callback);
  const MatrixView<const T> rows = view_of(array);
  const nb::gil_scoped_release released;
  require_finite(rows, "the rows");
  const std::size_t block = 256 + kWorkPerBlock / (rows.cols() * (rows.cols() + 256) + 1);
  for (std::size_t first = 0; first < rows.rows(); first += block) {
    moments.update(rows.slice(first, std::min(block, rows.rows() - first)));
    if (!progress({"reading", std::min(first + block, rows.rows()), rows.rows()})) return;
  }
}

nb::tuple to_tuple(const Orthogonality& measure) {
  return nb::make_tuple(measure.covariance, measure.correlation, measure.effective_rank,
                        measure.dead);
}

template <class T>
void bind_for(nb::module_& module, nb::class_<Moments>& moments, nb::class_<SplitMoments>& split) {
  moments.def("update",
              [](Moments& self, const Rows<const T>& rows, const Flat<const double>& weights) {
                without_gil([&] { self.update(view_of(rows), span_of(weights)); });
              });
  split.def("update", update_split<T>, "rows"_a, "progress"_a.none());
  module.def("orthogonality", [](const Rows<const T>& features) {
    return to_tuple(without_gil([&] { return orthogonality(view_of(features)); }));
  });
  module.def(
      "orthogonality_gradient",
      [](const Rows<const T>& features, const Rows<T>& gradient, std::string_view form,
         std::size_t threads) {
        const nb::gil_scoped_release released;
        const ScopedThreads scope(threads);
        return orthogonality_gradient(view_of(features), view_of(gradient),
                                      parse_choice<MeasureForm>(form));
      },
      "features"_a.noconvert(), "gradient"_a.noconvert(), "form"_a, "threads"_a);
}

nb::tuple project(const Moments& moments, std::size_t num_features, std::optional<double> ridge) {
  LinearHead head = without_gil([&] {
    const Projection projection(moments, num_features);
    return projection.head(ridge ? *ridge : projection.best_ridge());
  });
  return nb::make_tuple(to_numpy(std::move(head.weights)), to_numpy(std::move(head.intercept)));
}

}  // namespace

void bind_features(nb::module_& module) {
  nb::class_<Moments> moments(module, "Moments");
  moments.def(nb::init<std::size_t>())
      .def_static("restore",
                  [](double count, std::vector<double> mean, const Rows<const double>& scatter) {
                    return Moments(count, std::move(mean), Matrix<double>(view_of(scatter)));
                  })
      .def("merge", &Moments::merge)
      .def_prop_ro("size", &Moments::size)
      .def_prop_ro("count", &Moments::count)
      .def("mean", [](const Moments& self) { return to_numpy(self.mean()); })
      .def("scatter", [](const Moments& self) { return to_numpy(self.scatter()); })
      .def("covariance", [](const Moments& self) { return to_numpy(self.covariance()); })
      .def("orthogonality",
           [](const Moments& self) {
             return to_tuple(orthogonality_of_covariance(self.covariance()));
           })
      .def("project", project, "num_features"_a, "ridge"_a.none());
  nb::class_<SplitMoments> split(module, "SplitMoments");
  split.def(nb::init<std::size_t, std::uint64_t>()).def("joined", [](const SplitMoments& self) {
    Moments all = self.training();
    all.merge(self.held_out());
    return all;
  });
  bind_for<float>(module, moments, split);
  bind_for<double>(module, moments, split);
}

}  // namespace orthonet::python
