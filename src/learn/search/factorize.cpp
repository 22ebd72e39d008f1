#include "orthonet/factorize.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>
#include <string>
#include <utility>

#include "core/checks.hpp"
#include "learn/descent.hpp"
#include "learn/search/factor_methods.hpp"

namespace orthonet {
namespace {

using namespace search;

struct Method {
  std::string_view name;
  std::vector<Transform> (*propose)(const FactorTask&);
  bool has_fixed_size;  // Whether it only ever finds networks of O(N log N) butterflies.
};

// Exact forms first, and the quickest to rule out first among those.
constexpr std::array<Method, 5> kMethods{{{"catalogue", match_known, true},
                                          {"peeling", peel_butterfly, true},
                                          {"catalogue", match_shuffled, true},
                                          {"greedy", peel_greedily, false},
                                          {"greedy", align_greedily, false}}};

constexpr double kExact = 1e-10;

struct Factorization {
  const Method* method;
  Transform transform;
  double error;
};

// For a matrix with no more rows than columns.
class Factorizer {
 public:
  Factorizer(MatrixView<const double> matrix, const FactorizeOptions& options)
      : options_(options),
        random_(options.seed),
        monitor_(options.on_progress),
        target_(equilibrate(matrix, random_)),
        rows_(static_cast<double>(matrix.rows())),
        cols_(static_cast<double>(matrix.cols())) {}

  Factorization run() {
    const Budget budget = Budget::of(target_.core.cols(), options_.stages, options_.butterflies);
    const FactorTask task{target_, budget, random_, monitor_};
    std::optional<Factorization> best;
    for (const Method& method : kMethods) {
      // The last method always gives a result, and gives it at once after a cancellation.
      if (monitor_.cancelled() && (best || &method != &kMethods.back())) continue;
      for (const Transform& proposal : method.propose(task)) {
        Factorization candidate = refined({&method, proposal, error_of(proposal)});
        if (!best || is_better(candidate, *best)) best = std::move(candidate);
        if (is_fast(*best) && is_at_noise(*best)) return with_gains(*best);
      }
    }
    if (!best) throw std::logic_error("factorize: no method proposed a network");
    return with_gains(*best);
  }

  bool is_fast(const Factorization& candidate) const {
    return candidate.error <= options_.tolerance + kExact && is_small(candidate);
  }

  // Enough rotations match any orthogonal matrix, so a match by about that many shows nothing.
  bool is_small(const Factorization& candidate) const {
    const auto count = static_cast<double>(candidate.transform.wiring().num_butterflies());
    return candidate.method->has_fixed_size ||
           count <= std::max(free_angles() / 2, cols_ * std::log2(cols_) / 2);
  }

  double defect() const { return target_.defect; }
  bool cancelled() const { return monitor_.cancelled(); }

 private:
  // The dimension of the matrices of this shape with orthonormal rows.
  double free_angles() const { return rows_ * cols_ - rows_ * (rows_ + 1) / 2; }

  double error_of(const Transform& transform) const {
    return relative_error(transform.to_dense(), target_.core);
  }

  // Whether the error is what the noise that the defect shows would explain.
  bool is_at_noise(const Factorization& candidate) const {
    const double noise = target_.defect * std::sqrt(cols_ / (2 * rows_));
    return candidate.error <= (1.2 + 4 / rows_) * noise + kExact;
  }

  bool is_better(const Factorization& next, const Factorization& best) const {
    if (is_fast(next) != is_fast(best)) return is_fast(next);
    return next.error < 0.95 * best.error - kExact;
  }

  Factorization refined(Factorization candidate) {
    const Wiring& wiring = candidate.transform.wiring();
    std::size_t iterations =
        affordable_iterations(options_.max_iterations, wiring.num_wires, wiring.num_butterflies());
    // Textbook weights are better than any that also fit the noise.
    const bool is_textbook = candidate.method->name == "catalogue" && is_at_noise(candidate);
    if (candidate.error <= kExact || is_textbook || wiring.num_trainable() == 0 ||
        iterations == 0 || monitor_.cancelled()) {
      return candidate;
    }
    const RowPairs columns{Matrix<double>::identity(target_.core.cols()),
                           target_.core.transposed()};
    const MinimizeOptions limits{.max_iterations = iterations,
                                 .target_value = 1e-26,
                                 .relative_tolerance = 1e-3,
                                 .on_progress = monitor_.callback("tuning")};
    candidate.transform =
        descend(candidate.transform, columns, {.gains = FreeGains::none, .minimize = limits})
            .transform;
    candidate.error = error_of(candidate.transform);
    return candidate;
  }

  Factorization with_gains(Factorization candidate) const {
    candidate.transform = with_more_gains(candidate.transform, target_.gains);
    return candidate;
  }

  const FactorizeOptions& options_;
  Random random_;
  Monitor monitor_;
  Equilibrated target_;
  double rows_;
  double cols_;
};

std::string verdict(const Factorizer& search, const Factorization& best, double tolerance) {
  const std::string network =
      fmt::format("{} butterflies ({})", best.transform.wiring().num_butterflies(),
                  best.transform.wiring().name);
  if (search.is_fast(best)) {
    return best.error <= kExact
               ? fmt::format("The matrix has an exact fast form of {}.", network)
               : fmt::format("The matrix has a fast form of {}, with an error of {:.2g}%.", network,
                             100 * best.error);
  }
  if (best.error <= tolerance) {
    return fmt::format(
        "The matrix has no fast form that this search finds: {} match it to {:.2g}%, "
        "but that is about as many as any matrix of its size takes.",
        network, 100 * best.error);
  }
  return fmt::format(
      "The matrix has no fast form that this search finds: the best network, of {}, is off by "
      "{:.3g}%.{}",
      network, 100 * best.error,
      search.defect() > 2 * tolerance
          ? " No gains make the matrix orthogonal, as a network of rotations is."
          : "");
}

std::vector<std::size_t> nonzero_rows(const Matrix<double>& matrix) {
  std::vector<std::size_t> rows;
  for (std::size_t r = 0; r < matrix.rows(); ++r) {
    if (std::ranges::any_of(matrix.row(r), [](double value) { return value != 0; }))
      rows.push_back(r);
  }
  return rows;
}

// Puts the outputs at `places` among `count`. The others get new wires, which stay at zero.
Transform with_zero_outputs(const Transform& transform, std::span<const std::size_t> places,
                            std::size_t count) {
  Wiring wiring = transform.wiring();
  Gains gains = transform.gains();
  for (std::size_t output = 0; output < count; ++output) {
    if (std::ranges::binary_search(places, output)) continue;
    const auto offset = static_cast<std::ptrdiff_t>(output);
    wiring.outputs.insert(wiring.outputs.begin() + offset, static_cast<Wire>(wiring.num_wires++));
    if (!gains.outputs.empty()) gains.outputs.insert(gains.outputs.begin() + offset, 1);
  }
  for (Stage& stage : wiring.stages) {
    if (!stage.scales.empty()) stage.scales.resize(wiring.num_wires, 1);
  }
  return rewired(transform, std::move(wiring), std::move(gains));
}

void require_arguments(MatrixView<const double> matrix, const FactorizeOptions& options) {
  if (matrix.empty()) fail("factorize: the matrix is {}x{}", matrix.rows(), matrix.cols());
  require_finite(matrix, "the matrix");
  if (scaled_to_unit(matrix).second == 0) fail("factorize: the matrix is all zeros");
  if (!(options.tolerance >= 0)) {
    fail("factorize: the tolerance is {}, but must be 0 or more", options.tolerance);
  }
}

}  // namespace

Transform factorize(MatrixView<const double> matrix, const FactorizeOptions& options) {
  require_arguments(matrix, options);
  const Matrix<double> given(matrix);
  // The search takes no rows of zeros, and no more rows than columns.
  Matrix<double> wide = given.transposed();
  const bool is_tall = nonzero_rows(given).size() > nonzero_rows(wide).size();
  if (!is_tall) wide = given;
  const std::vector<std::size_t> rows = nonzero_rows(wide);
  for (std::size_t r = 0; r < rows.size(); ++r) {
    if (rows[r] != r) std::ranges::copy(wide.row(rows[r]), wide.row(r).begin());
  }

  Factorizer search(wide.view().slice(0, rows.size()), options);
  Factorization best = search.run();
  best.transform = with_zero_outputs(best.transform, rows, wide.rows());
  if (is_tall) best.transform = best.transform.transposed();
  best.error = relative_error(best.transform.to_dense(), given);

  const Wiring& wiring = best.transform.wiring();
  Report report;
  report.set("method", std::string(best.method->name))
      .set("wiring", wiring.name)
      .set("stages", wiring.stages.size())
      .set("butterflies", wiring.num_butterflies())
      .set("error", best.error)
      .set("operations", count_operations(best.transform))
      .set("dense_operations", matrix.rows() * matrix.cols())
      .set("fast_form", search.is_fast(best))
      .set("cancelled", search.cancelled())
      .set("verdict", verdict(search, best, options.tolerance));
  return best.transform.with_report(std::move(report));
}

}  // namespace orthonet
