#pragma once

#include "learn/learner.hpp"

namespace orthonet {

/// The search of `fit` when it is given no wiring: the catalogue, then `factorize` on the matrix
/// that the rows determine, then descent on a butterfly.
Candidate choose_wiring(Learner& learner, const Examples& training, const FitOptions& options);

}  // namespace orthonet
