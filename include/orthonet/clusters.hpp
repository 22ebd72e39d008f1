#pragma once

#include <cstddef>
#include <cstdint>

#include "orthonet/matrix.hpp"
#include "orthonet/table.hpp"

namespace orthonet {

/// The defaults are those of Figure 5 in Münzel's paper, which does not give the spread.
struct ClusterOptions {
  std::size_t rows = 2000;
  std::size_t dimensions = 2;
  std::size_t classes = 4;
  std::size_t clusters_per_class = 5;
  /// A cluster's deviation in each direction, on average. Centres are uniform in [-1, 1].
  double spread = 0.1;
  std::uint64_t seed = 0;
};

struct LabelledPoints {
  Matrix<double> points;
  Table labels;  ///< One column of class numbers, from 0.
};

/// Points from Gaussian clusters, each with a random covariance and a class. The rows take the
/// clusters in turn, so more rows from the same seed extend fewer.
LabelledPoints gaussian_clusters(const ClusterOptions& options = {});

}  // namespace orthonet
