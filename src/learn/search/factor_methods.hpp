#pragma once

#include <optional>
#include <vector>

#include "core/random.hpp"
#include "learn/search/common.hpp"
#include "learn/search/equilibrate.hpp"
#include "orthonet/transform.hpp"

// The ways to a network for `target.core`, whose rows are nearly orthonormal if it has a fast form.
// Each proposes orthogonal transforms, with signs as their gains, and leaves it to the caller to
// measure and refine them.
namespace orthonet::search {

struct FactorTask {
  const Equilibrated& target;
  Budget budget;
  Random& random;
  Monitor& monitor;
};

/// The entries of the catalogue, of any shape, whose first rows look like the matrix but for signs.
std::vector<Transform> match_known(const FactorTask& task);

/// An entry of the catalogue with its columns in another order, and any of its rows in any order.
std::vector<Transform> match_shuffled(const FactorTask& task);

/// A butterfly of log2 N stages, with its rows and columns in any order.
std::vector<Transform> peel_butterfly(const FactorTask& task);

/// Rotations that make the matrix sparse, and then rotations that make it a signed permutation.
std::vector<Transform> peel_greedily(const FactorTask& task);

/// Only the second kind, which is better for a matrix that is near a permutation or has no pattern.
std::vector<Transform> align_greedily(const FactorTask& task);

/// `known` with the signs on its inputs and outputs that bring it nearest to `target`.
Transform with_best_signs(const Transform& known, const Matrix<double>& target);

}  // namespace orthonet::search
