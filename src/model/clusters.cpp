#include "orthonet/clusters.hpp"

#include <cmath>
#include <vector>

#include "core/checks.hpp"
#include "core/random.hpp"

namespace orthonet {

LabelledPoints gaussian_clusters(const ClusterOptions& options) {
  const std::size_t size = options.dimensions;
  const std::size_t count = options.classes * options.clusters_per_class;
  if (size == 0 || count == 0 || !std::isfinite(options.spread)) {
    fail("gaussian_clusters needs a dimension, a class, a cluster and a finite spread");
  }
  Random random(options.seed);
  const Matrix<double> centres = random.uniform_matrix(count, size, -1, 1);
  const Matrix<double> shapes = random.normal_matrix(count * size, size);
  const double scale = options.spread / std::sqrt(static_cast<double>(size));

  LabelledPoints result{{options.rows, size}, {Column::numbers("class", {})}};
  for (std::size_t r = 0; r < options.rows; ++r) {
    const std::size_t cluster = r % count;
    std::ranges::copy(centres.row(cluster), result.points.row(r).begin());
    for (std::size_t axis = 0; axis < size; ++axis) {
      const double distance = scale * random.normal();
      for (std::size_t c = 0; c < size; ++c) {
        result.points(r, c) += distance * shapes(cluster * size + axis, c);
      }
    }
    result.labels[0].values.push_back(static_cast<double>(cluster % options.classes));
  }
  return result;
}

}  // namespace orthonet
