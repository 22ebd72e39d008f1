#pragma once

#include "learn/fitter.hpp"

namespace orthonet {

/// The search of `fit` when it is given no wiring: the catalogue, then `factorize` on the matrix
/// that the rows determine, then descent on a butterfly.
Candidate choose_wiring(Fitter& fitter, const RowPairs& training, const FitOptions& options);

}  // namespace orthonet
