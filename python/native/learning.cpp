#include "bindings.hpp"
#include "orthonet/decorrelate.hpp"
#include "orthonet/diagonalize.hpp"
#include "orthonet/factorize.hpp"
#include "orthonet/fit.hpp"

namespace orthonet::python {
namespace {

Transform fit_examples(const Rows<const double>& inputs, const Rows<const double>& targets,
                       const nb::kwargs& arguments) {
  const Keywords keywords(arguments);
  FitOptions options{.on_progress = keywords.progress()};
  keywords.read("wiring", options.wiring);
  keywords.read("neuron", options.neuron, parse_neuron);
  keywords.read("optimizer", options.optimizer, parse_optimizer);
  keywords.read("inverse", options.inverse);
  keywords.read("held_out", options.held_out);
  keywords.read("max_iterations", options.max_iterations);
  keywords.read("seed", options.seed);
  return without_gil([&] { return fit(view_of(inputs), view_of(targets), options); });
}

template <class Options>
Options search_options(const Keywords& keywords) {
  Options options{.on_progress = keywords.progress()};
  keywords.read("stages", options.stages);
  keywords.read("max_iterations", options.max_iterations);
  return options;
}

Transform factorize_matrix(const Rows<const double>& matrix, const nb::kwargs& arguments) {
  const Keywords keywords(arguments);
  auto options = search_options<FactorizeOptions>(keywords);
  keywords.read("butterflies", options.butterflies);
  keywords.read("tolerance", options.tolerance);
  keywords.read("seed", options.seed);
  return without_gil([&] { return factorize(view_of(matrix), options); });
}

Transform diagonalize_matrix(const Rows<const double>& matrix, const nb::kwargs& arguments) {
  const Keywords keywords(arguments);
  auto options = search_options<DiagonalizeOptions>(keywords);
  keywords.read("butterflies", options.butterflies);
  keywords.read("keep", options.keep);
  keywords.read("shape", options.shape);
  return without_gil([&] { return diagonalize(view_of(matrix), options); });
}

template <class AnyMoments>
Transform decorrelate_moments(const AnyMoments& moments, const nb::kwargs& arguments) {
  const Keywords keywords(arguments);
  auto options = search_options<DecorrelateOptions>(keywords);
  keywords.read("keep", options.keep);
  keywords.read("shape", options.shape);
  keywords.read("noise_floor", options.noise_floor);
  keywords.read("dct_margin", options.dct_margin);
  return without_gil([&] { return decorrelate(moments, options); });
}

}  // namespace

void bind_learning(nb::module_& module) {
  module.def("fit", fit_examples);
  module.def("factorize", factorize_matrix);
  module.def("diagonalize", diagonalize_matrix);
  module.def("decorrelate", decorrelate_moments<Moments>);
  module.def("decorrelate", decorrelate_moments<SplitMoments>);
  module.def("transformed_diagonal", [](const Transform& transform, const Rows<const double>& a) {
    return to_numpy(without_gil([&] { return transformed_diagonal(transform, view_of(a)); }));
  });
}

}  // namespace orthonet::python
