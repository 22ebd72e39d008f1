#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "learn/search/jacobi.hpp"
#include "orthonet/decorrelate.hpp"
#include "orthonet/diagonalize.hpp"
#include "search/matrices.hpp"
#include "support/simd_targets.hpp"

namespace orthonet::test {
namespace {

using namespace search;
using testing::HasSubstr;
using testing::ThrowsMessage;

Matrix<double> sandwich(const Matrix<double>& q, const Matrix<double>& a) {
  return times_transpose(times_transpose(q, a), q);
}

std::vector<double> diagonal(const Matrix<double>& matrix) {
  std::vector<double> values(matrix.rows());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = matrix(i, i);
  return values;
}

double off_diagonal_share(Matrix<double> matrix) {
  const double whole = norm(matrix);
  for (std::size_t i = 0; i < matrix.rows(); ++i) matrix(i, i) = 0;
  return norm(matrix) / whole;
}

template <class IsEdge>
Matrix<double> laplacian(std::size_t size, const IsEdge& is_edge) {
  Matrix<double> matrix(size, size);
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = i + 1; j < size; ++j) {
      if (!is_edge(i, j)) continue;
      matrix(i, j) = matrix(j, i) = -1;
      ++matrix(i, i);
      ++matrix(j, j);
    }
  }
  return matrix;
}

// Jacobi's method as textbooks give it.
double classical_jacobi_error(Matrix<double> a, std::size_t rotations) {
  for (; rotations > 0; --rotations) {
    std::size_t p = 0;
    std::size_t q = 1;
    for (std::size_t i = 0; i < a.rows(); ++i) {
      for (std::size_t j = i + 1; j < a.rows(); ++j) {
        if (std::abs(a(i, j)) > std::abs(a(p, q))) std::tie(p, q) = std::pair(i, j);
      }
    }
    const double angle = std::atan2(2 * a(p, q), a(p, p) - a(q, q)) / 2;
    const auto turn = [c = std::cos(angle), s = std::sin(angle)](double& x, double& y) {
      y = c * y - s * std::exchange(x, c * x + s * y);
    };
    for (std::size_t k = 0; k < a.rows(); ++k) turn(a(p, k), a(q, k));
    for (std::size_t k = 0; k < a.rows(); ++k) turn(a(k, p), a(k, q));
  }
  return off_diagonal_share(a);
}

// Each row is a stretch of one first-order autoregressive signal.
Matrix<double> smooth_rows(std::size_t rows, std::size_t cols, Random& random) {
  double value = 0;
  return tabulate(rows, cols,
                  [&](std::size_t, std::size_t) { return value = 0.95 * value + random.normal(); });
}

// Independent sources of falling strength, mixed by `mixing`.
Matrix<double> mixed_rows(std::size_t rows, const Matrix<double>& mixing, Random& random) {
  const auto source = [&](std::size_t, std::size_t c) {
    return random.normal() / static_cast<double>(1 + c);
  };
  return times_transpose(tabulate(rows, mixing.cols(), source), mixing);
}

Matrix<double> covariance(const Matrix<double>& rows) {
  Matrix<double> columns = rows.transposed();
  const auto count = static_cast<double>(rows.rows());
  for (std::size_t c = 0; c < columns.rows(); ++c) {
    double sum = 0;
    for (const double value : columns.row(c)) sum += value;
    for (double& value : columns.row(c)) value = (value - sum / count) / std::sqrt(count);
  }
  return times_transpose(columns, columns);
}

double coding_gain(const Matrix<double>& q, const Matrix<double>& rows) {
  const std::vector<double> variances = diagonal(covariance(times_transpose(rows, q)));
  const auto count = static_cast<double>(variances.size());
  double mean = 0;
  for (const double variance : variances) mean += variance / count;
  double gain = 0;
  for (const double variance : variances)
    gain += std::log10(1.001 * mean / (variance + 0.001 * mean));
  return 10 * gain / count;
}

TEST(Diagonalize, FindsEveryEigenvalueGivenEnoughRotations) {
  for_each_simd_target([] {
    Random random(2);
    for (const std::size_t size : {1, 2, 3, 13}) {
      std::vector<double> spectrum = random.uniform_vector(size, -5, 5);
      std::ranges::sort(spectrum);
      const Matrix<double> matrix = sandwich(
          dense_orthogonal(size, random), tabulate(size, size, [&](std::size_t r, std::size_t c) {
            return r == c ? spectrum[r] : 0;
          }));
      for (const auto& options :
           {DiagonalizeOptions{.butterflies = 1000}, DiagonalizeOptions{.stages = 200}}) {
        const Transform t = diagonalize(matrix, options);
        EXPECT_LT(off_diagonal_share(sandwich(matrix_of(t), matrix)), 1e-12);
        EXPECT_LT(t.report().number("error"), 1e-12);
        EXPECT_THAT(transformed_diagonal(t, matrix),
                    testing::Pointwise(testing::DoubleNear(1e-12), spectrum));
      }
    }
  });
}

TEST(Diagonalize, BeatsClassicalJacobiOnAGraphWithOrWithoutTuning) {
  Random random(3);
  const Matrix<double> matrix =
      laplacian(90, [&](std::size_t, std::size_t) { return random.below(25) == 0; });
  double to_beat = classical_jacobi_error(matrix, 1168);
  for (const std::size_t iterations : {0, 30}) {
    const Transform t = diagonalize(matrix, {.max_iterations = iterations});
    const Matrix<double> turned = sandwich(matrix_of(t), matrix);
    EXPECT_EQ(t.wiring().num_butterflies(), 1168);
    EXPECT_TRUE(t.is_orthogonal());
    EXPECT_TRUE(std::ranges::is_sorted(diagonal(turned)));
    EXPECT_NEAR(t.report().number("error"), off_diagonal_share(turned), 1e-10);
    EXPECT_LT(off_diagonal_share(turned),
              0.95 * std::exchange(to_beat, t.report().number("error")));
  }
  EXPECT_EQ(diagonalize(matrix, {.stages = 5}).wiring().stages.size(), 5);
  const Transform low = diagonalize(matrix, {.stages = 5, .keep = 3});
  EXPECT_EQ(low.num_outputs(), 3);
  EXPECT_LE(low.wiring().num_butterflies(), 3 * 31);
}

TEST(Diagonalize, KnowsPathsRingsAndGrids) {
  const auto expect_exact = [](const Matrix<double>& matrix, const char* name) {
    const Transform t = diagonalize(matrix);
    EXPECT_EQ(t.report().text("wiring"), name);
    EXPECT_LT(off_diagonal_share(sandwich(matrix_of(t), matrix)), 1e-12);
  };
  using Index = std::size_t;
  expect_exact(laplacian(64, [](Index i, Index j) { return j == i + 1; }), "dct2");
  expect_exact(laplacian(48, [](Index i, Index j) { return j == i + 1; }), "dct2");
  expect_exact(laplacian(64, [](Index i, Index j) { return j - i == 1 || j - i == 63; }),
               "hartley");
  expect_exact(
      laplacian(64, [](Index i, Index j) { return j == i + 8 || (j == i + 1 && j % 8 != 0); }),
      "dct2 8x8");
}

TEST(Diagonalize, LeavesADiagonalMatrixAloneAndRefusesOthersByName) {
  for (const Matrix<double>& matrix : {Matrix<double>(4, 4), Matrix<double>::identity(4)}) {
    const Transform t = diagonalize(matrix);
    EXPECT_EQ(t.wiring().num_butterflies(), 0);
    EXPECT_EQ(t.report().number("error"), 0);
  }
  const auto refuses = [](const Matrix<double>& matrix, const char* words) {
    EXPECT_THAT([&] { diagonalize(matrix); },
                ThrowsMessage<std::invalid_argument>(HasSubstr(words)));
  };
  refuses(Matrix<double>(2, 3), "2x3");
  refuses({{1, 2}, {3, 1}}, "row 0, column 1 holds 2");
  refuses({{1, 2}, {2, INFINITY}}, "row 1");
}

TEST(Decorrelate, ComesNearPcaOnUnseenRowsAndReportsTheTruth) {
  Random random(4);
  for (const std::size_t size : {12, 32, 100}) {
    SCOPED_TRACE(size);
    const Matrix<double> mixing =
        shuffled(matrix_of(with_uniform_angles(Wiring::butterfly(size, 4), random)), random);
    const Matrix<double> rows = mixed_rows(1500, mixing, random);
    const Transform t = decorrelate(rows, {.max_iterations = 10});
    const Matrix<double> q = matrix_of(t);
    EXPECT_TRUE(t.is_orthogonal());
    EXPECT_LE(t.wiring().stages.size(), 2 * std::bit_width(size - 1));
    EXPECT_TRUE(std::ranges::is_sorted(diagonal(sandwich(q, covariance(rows))), std::greater{}));
    EXPECT_NEAR(t.report().number("coding_gain_db"), coding_gain(q, rows), 1e-9);
    double dct_gain = coding_gain(cosines(size), rows);
    if (size == 100) {
      dct_gain = std::max(dct_gain, coding_gain(kronecker(cosines(10), cosines(10)), rows));
    }
    EXPECT_NEAR(t.report().number("dct_coding_gain_db"), dct_gain, 1e-9);
    EXPECT_GT(t.report().number("pca_coding_gain_db"), t.report().number("coding_gain_db"));
    const Matrix<double> unseen = mixed_rows(1500, mixing, random);
    EXPECT_GT(coding_gain(q, unseen), coding_gain(mixing.transposed(), unseen) - 0.2);
  }
}

TEST(Decorrelate, GainsByTuningInSinglePrecisionToo) {
  Random random(12);
  // Two passes, for after one the greedy angles leave tuning next to nothing to gain.
  const Transform mixing = with_uniform_angles(Wiring::butterfly(260, 18), random);
  const Matrix<double> rows = mixing(mixed_rows(2000, Matrix<double>::identity(260), random));
  const auto gain = [&](std::size_t iterations) {
    return decorrelate(rows, {.max_iterations = iterations})
        .report()
        .number("held_out_coding_gain_db");
  };
  EXPECT_GT(gain(8), gain(0) + 0.1);
}

TEST(Tune, GainsAsMuchInSingleAsInDoublePrecision) {
  for_each_simd_target([] {
    Random random(13);
    const Matrix<double> rows = mixed_rows(400, dense_orthogonal(24, random), random);
    const Matrix<double> matrix = covariance(rows);
    const ProgressCallback silent;
    Monitor monitor(silent);
    RotationNetwork grown(24);
    grow(grown, {matrix, Criterion::coding_gain, false, monitor}, {.stages = 8});
    const auto lead = [&](bool in_float) {
      RotationNetwork network = grown;
      tune(network, {matrix, Criterion::coding_gain, in_float, monitor}, 20);
      return coding_gain(matrix_of(network.transform()), rows) -
             coding_gain(matrix_of(grown.transform()), rows);
    };
    EXPECT_GT(lead(false), 0.1);
    EXPECT_NEAR(lead(true), lead(false), 0.01);
  });
}

TEST(Decorrelate, DoesNotLoseToTheDctOnASmoothSignal) {
  Random random(5);
  for (const std::size_t size : {16, 24, 36, 50, 64, 101}) {
    for (const std::size_t count : {40, 1000}) {
      SCOPED_TRACE(testing::Message() << count << " rows of " << size);
      const Transform t = decorrelate(smooth_rows(count, size, random));
      const Matrix<double> unseen = smooth_rows(2000, size, random);
      EXPECT_GT(coding_gain(matrix_of(t), unseen), coding_gain(cosines(size), unseen) - 0.05);
    }
  }
}

TEST(Decorrelate, KeepsTheDctUnlessItIsBeatenByTheMargin) {
  Random random(14);
  const Transform dct = Transform::known("dct2", 16);
  std::vector<double> angles(dct.weights().begin(), dct.weights().end());
  for (double& angle : angles) angle += 0.04;
  const Matrix<double> mixing = matrix_of({dct.wiring(), Neuron::rotation, angles}).transposed();
  const Matrix<double> rows = mixed_rows(20000, mixing, random);
  EXPECT_THAT(decorrelate(rows).report().text("verdict"), HasSubstr("within the margin"));
  EXPECT_GT(coding_gain(matrix_of(decorrelate(rows, {.dct_margin = 0})), rows),
            coding_gain(cosines(16), rows) + 0.02);
}

TEST(Decorrelate, SaysHowManyStagesTheDctNeedsWhereItDoesNotFit) {
  Random random(6);
  const Matrix<double> rows = smooth_rows(1000, 62, random);
  EXPECT_THAT(decorrelate(rows).report().text("verdict"), HasSubstr("Allow 19 stages"));
  EXPECT_EQ(decorrelate(rows, {.stages = 19}).report().text("wiring"), "dct2");
}

TEST(Decorrelate, UsesTheShapeOfPicturesOrGuessesASquare) {
  Random random(7);
  const auto pictures = [&](std::size_t height, std::size_t width) {
    return mixed_rows(500, kronecker(cosines(height), cosines(width)).transposed(), random);
  };
  EXPECT_EQ(decorrelate(pictures(8, 8)).report().text("wiring"), "dct2 8x8");
  EXPECT_EQ(decorrelate(pictures(4, 12), {.shape = {4, 12}}).report().text("wiring"), "dct2 4x12");
}

TEST(Decorrelate, KeepsTheStrongestOutputsAtALowerCost) {
  Random random(8);
  const Matrix<double> rows = mixed_rows(400, dense_orthogonal(40, random), random);
  const Transform all = decorrelate(rows, {.stages = 6});
  const Transform few = decorrelate(rows, {.stages = 6, .keep = 3});
  EXPECT_LT(few.wiring().num_butterflies(), all.wiring().num_butterflies() * 3 / 4);
  EXPECT_LT(distance(matrix_of(few), Matrix<double>(matrix_of(all).view().slice(0, 3))), 1e-12);
  const auto total = [](const Matrix<double>& x) {
    const std::vector<double> variances = diagonal(covariance(x));
    return std::accumulate(variances.begin(), variances.end(), 0.0);
  };
  EXPECT_NEAR(few.report().number("energy_kept"), total(oracle(few, rows)) / total(rows), 1e-12);
}

TEST(Decorrelate, StreamsInAnyBatchesAndIgnoresAnOffset) {
  Random random(9);
  const Matrix<double> rows = mixed_rows(1024, dense_orthogonal(5, random), random);
  const auto moved = [&](std::size_t r, std::size_t c) { return rows(r, c) + 1e8; };
  const Matrix<double> far = tabulate(rows.rows(), rows.cols(), moved);
  SplitMoments split(5);
  for (std::size_t first = 0; first < rows.rows(); first += 7) {
    split.update(far.view().slice(first, std::min<std::size_t>(7, rows.rows() - first)));
  }
  EXPECT_EQ(split.held_out().count(), 255);
  Moments moments(5);
  moments.update(rows);
  for (const Transform& t : {decorrelate(rows), decorrelate(split), decorrelate(moments)}) {
    EXPECT_NEAR(t.report().number("coding_gain_db"), coding_gain(matrix_of(t), rows), 1e-6);
    EXPECT_NEAR(t.report().number("coding_gain_db"), t.report().number("pca_coding_gain_db"), 0.01);
  }
}

TEST(Decorrelate, SurvivesSingularCovariances) {
  Random random(10);
  const auto repeated = [](std::size_t r, std::size_t c) {
    return static_cast<double>(r * (c % 2));
  };
  for (const Matrix<double>& rows :
       {random.normal_matrix(2, 9), random.normal_matrix(24, 72), Matrix<double>(100, 8),
        tabulate(100, 6, repeated), random.normal_matrix(100, 1)}) {
    for (const double floor : {0.0, 1e-3}) {
      const Transform t = decorrelate(rows, {.noise_floor = floor, .max_iterations = 20});
      const Matrix<double> q = matrix_of(t);
      EXPECT_LT(distance(times_transpose(q, q), Matrix<double>::identity(rows.cols())), 1e-12);
      for (const auto& [name, value] : t.report().entries()) {
        EXPECT_TRUE(!std::holds_alternative<double>(value) ||
                    std::isfinite(std::get<double>(value)))
            << name;
      }
    }
  }
}

TEST(Decorrelate, GivesTheSameOnAnyNumberOfThreadsAndCanBeCancelled) {
  Random random(11);
  const Matrix<double> rows = mixed_rows(300, dense_orthogonal(128, random), random);
  const auto on_threads = [&](std::size_t count) {
    const ScopedThreads threads(count);
    return decorrelate(rows, {.max_iterations = 6}).to_dense();
  };
  EXPECT_EQ(on_threads(1), on_threads(3));
  const Transform t = decorrelate(rows, {.on_progress = [](const Progress&) { return false; }});
  EXPECT_TRUE(t.report().flag("cancelled"));
  EXPECT_TRUE(t.is_orthogonal());
}

TEST(Decorrelate, NamesWhatIsWrongWithItsInput) {
  const auto refuses = [](const Matrix<double>& rows, const DecorrelateOptions& options,
                          const char* words) {
    EXPECT_THAT([&] { decorrelate(rows, options); },
                ThrowsMessage<std::invalid_argument>(HasSubstr(words)));
  };
  Matrix<double> rows(100, 6);
  refuses(Matrix<double>(1, 6), {}, "at least 2 rows");
  refuses(rows, {.keep = 7}, "from 1 to 6");
  refuses(rows, {.shape = {2, 2}}, "2x2");
  refuses(rows, {.noise_floor = -1}, "noise floor");
  rows(77, 4) = NAN;
  refuses(rows, {}, "row 77");
}

}  // namespace
}  // namespace orthonet::test
