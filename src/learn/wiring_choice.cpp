#include "learn/wiring_choice.hpp"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

namespace orthonet {

Candidate choose_wiring(Learner& learner, const Examples& training, Neuron neuron) {
  const std::size_t inputs = training.inputs.cols();
  const std::size_t outputs = training.targets.cols();
  std::optional<Candidate> best;
  const auto keep_better = [&](Candidate candidate) {
    if (!best || candidate.error < best->error) best = std::move(candidate);
  };

  if (std::has_single_bit(inputs) && inputs > 1 && outputs <= inputs) {
    for (const std::string_view name : known_names()) {
      keep_better(
          learner.score(Transform::known(name, inputs / wires_per_point(name)).truncated(outputs)));
    }
  }
  if (best) {
    const Transform nearest = best->transform;
    best = neuron == Neuron::rotation ? learner.improve(nearest)
                                      : learner.search(nearest.wiring(), neuron);
    if (best->is_exact()) return *best;
  }
  Wiring generic = Wiring::butterfly(std::max(inputs, outputs));
  generic.inputs.resize(inputs);
  Candidate found =
      learner.search(Transform::untrained(generic).truncated(outputs).wiring(), neuron);
  return best && best->error <= found.error ? *best : found;
}

}  // namespace orthonet
