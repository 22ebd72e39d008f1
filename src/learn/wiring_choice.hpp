#pragma once

#include "learn/learner.hpp"

namespace orthonet {

/// The search of `fit` when it is given no wiring.
Candidate choose_wiring(Learner& learner, const Examples& training, Neuron neuron);

}  // namespace orthonet
