#include "orthonet/factorize.hpp"

#include <gmock/gmock.h>

#include <bit>

#include "orthonet/fit.hpp"
#include "search/matrices.hpp"
#include "support/simd_targets.hpp"

namespace orthonet::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Matrix<double> random_butterfly(std::size_t size, Random& random) {
  return shuffled(matrix_of(with_uniform_angles(Wiring::butterfly(size), random)), random);
}

Matrix<double> with_noise(const Matrix<double>& matrix, Random& random) {
  const Matrix<double> noise = random.normal_matrix(matrix.rows(), matrix.cols());
  const double scale = 0.01 * norm(matrix) / norm(noise);
  return tabulate(matrix.rows(), matrix.cols(),
                  [&](std::size_t r, std::size_t c) { return matrix(r, c) + scale * noise(r, c); });
}

Matrix<double> with_gains(const Matrix<double>& matrix, Random& random) {
  std::vector<double> gains = random.uniform_vector(matrix.rows() + matrix.cols(), 0.3, 3);
  for (double& gain : gains) gain *= random.below(2) == 0 ? 1 : -1;
  return tabulate(matrix.rows(), matrix.cols(), [&](std::size_t r, std::size_t c) {
    return gains[r] * matrix(r, c) * gains[matrix.rows() + c];
  });
}

Transform expect_found(const Matrix<double>& given, const Matrix<double>& clean, double tolerance) {
  Transform t = factorize(given);
  const Matrix<double> found = matrix_of(t);
  EXPECT_LT(distance(found, clean), tolerance);
  EXPECT_NEAR(t.report().number("error"), distance(found, given), 1e-12);
  EXPECT_TRUE(t.report().flag("fast_form")) << t.report().text("verdict");
  const std::size_t size = std::max(given.rows(), given.cols());
  EXPECT_LE(t.wiring().num_butterflies(), 2 * size * std::bit_width(size - 1));
  return t;
}

Transform expect_exact(const Matrix<double>& matrix) {
  return expect_found(matrix, matrix, 1e-7);
}

void expect_found_in_every_guise(const Matrix<double>& matrix, Random& random) {
  EXPECT_TRUE(expect_exact(matrix).is_orthogonal());
  EXPECT_TRUE(expect_found(with_noise(matrix, random), matrix, 0.015).is_orthogonal());
  expect_exact(with_gains(matrix, random));
}

bool is_on_the_hypercube(const Wiring& wiring) {
  for (std::size_t stage = 0; stage < wiring.stages.size(); ++stage) {
    for (const Butterfly& pair : wiring.stages[stage].butterflies) {
      if ((pair.first ^ pair.second) != 1U << stage) return false;
    }
  }
  return true;
}

TEST(Factorize, FindsTheCatalogueAsItStandsAndShuffled) {
  Random random(1);
  for (const std::size_t size : {16, 64}) {
    for (const std::string_view name : known_names()) {
      SCOPED_TRACE(testing::Message() << name << " " << size);
      const Matrix<double> matrix = known_matrix(name, size);
      const Transform t = factorize(matrix);
      EXPECT_EQ(t.report().text("wiring"), name);
      EXPECT_EQ(t.gains(), Gains{});
      expect_found_in_every_guise(matrix, random);
      expect_found_in_every_guise(shuffled(matrix, random), random);
    }
  }
}

TEST(Factorize, FindsTransformsOfPictures) {
  Random random(2);
  const Matrix<double> dct = kronecker(known_matrix("dct2", 16), known_matrix("dct2", 8));
  EXPECT_EQ(expect_exact(dct).report().text("wiring"), "dct2 16x8");
  expect_found_in_every_guise(shuffled(dct, random), random);
}

TEST(Factorize, FindsTheDctOfOtherSizes) {
  Random random(14);
  const Matrix<double> picture = kronecker(known_matrix("dct2", 6), known_matrix("dct2", 5));
  EXPECT_EQ(expect_exact(picture).report().text("wiring"), "dct2 6x5");
  EXPECT_EQ(expect_exact(known_matrix("dct3", 45)).report().text("wiring"), "dct3");
  expect_found_in_every_guise(shuffled(known_matrix("dct2", 100), random), random);
}

TEST(Factorize, PeelsShuffledButterfliesOntoTheHypercube) {
  Random random(3);
  for (const std::size_t size : {16, 16, 32, 32, 64, 128}) {
    for (const Matrix<double>& matrix :
         {random_butterfly(size, random), shuffled(known_matrix("hadamard", size), random)}) {
      SCOPED_TRACE(size);
      expect_found_in_every_guise(matrix, random);
      EXPECT_TRUE(is_on_the_hypercube(factorize(matrix).wiring()));
    }
  }
}

TEST(Factorize, PeelsALargeButterflyWhoseEntriesAreMostlyBelowTheNoise) {
  Random random(4);
  const Matrix<double> matrix = random_butterfly(512, random);
  expect_found(with_noise(matrix, random), matrix, 0.002);
}

TEST(Factorize, PeelsNearlyDegeneratePairs) {
  Random random(5);
  const Wiring wiring = Wiring::butterfly(64);
  for (const double tiny : {1e-2, 1e-4, 1e-7, 1e-12, 0.0}) {
    SCOPED_TRACE(tiny);
    std::vector<double> angles = random.uniform_vector(wiring.num_trainable(), -3, 3);
    for (double& angle : angles) {
      if (random.below(5) == 0) angle = tiny * angle + std::round(angle) * std::numbers::pi / 2;
    }
    expect_found_in_every_guise(shuffled(matrix_of({wiring, Neuron::rotation, angles}), random),
                                random);
  }
}

TEST(Factorize, TunesAnEntryWhoseAnglesHaveMoved) {
  Random random(6);
  const Transform dct = Transform::known("dct4", 64);
  std::vector<double> angles(dct.weights().begin(), dct.weights().end());
  for (double& angle : angles) angle += random.uniform(-0.05, 0.05);
  expect_exact(matrix_of({dct.wiring(), Neuron::rotation, angles}));
}

TEST(Factorize, FindsShallowNetworksOfAnySize) {
  Random random(7);
  for (const std::size_t size : {1, 2, 3, 12, 64, 100}) {
    SCOPED_TRACE(size);
    const Matrix<double> permutation = shuffled(Matrix<double>::identity(size), random);
    EXPECT_EQ(expect_exact(with_gains(permutation, random)).wiring().num_butterflies(), 0);

    Wiring wiring = Wiring::straight(size);
    wiring.stages.resize(std::bit_width(size) / 2);
    for (Stage& stage : wiring.stages) {
      const std::vector<Wire> order = shuffled_wires(size, random);
      for (std::size_t i = 0; i + 1 < size; i += 2)
        stage.butterflies.push_back({order[i], order[i + 1]});
    }
    expect_exact(shuffled(matrix_of(with_uniform_angles(wiring, random)), random));
  }
}

TEST(Factorize, TakesRectanglesAndRowsOfZeros) {
  Random random(8);
  const Matrix<double> dct = known_matrix("dct2", 32);
  const Matrix<double> cepstrum(dct.view().slice(0, 13));
  EXPECT_LT(expect_exact(cepstrum).wiring().num_butterflies(),
            factorize(dct).wiring().num_butterflies());
  expect_exact(cepstrum.transposed());
  expect_exact(shuffled(cepstrum, random));

  const Matrix<double> row = random.normal_matrix(1, 20);
  EXPECT_EQ(expect_exact(row).wiring().num_butterflies(), 19);

  Matrix<double> masked = dct;
  std::ranges::fill(masked.row(5), 0);
  expect_exact(masked);
}

TEST(Factorize, DoesNotDependOnTheScale) {
  for (const double scale : {1e-200, 4.0, 1e200}) {
    Matrix<double> matrix = known_matrix("hadamard", 16);
    for (double& value : matrix.values()) value *= scale;
    const Transform t = factorize(matrix);
    EXPECT_LT(t.report().number("error"), 1e-12);
    EXPECT_NEAR(matrix_of(t)(3, 1) / scale, -0.25, 1e-12);
  }
}

TEST(Factorize, SaysThatADenseMatrixHasNoFastForm) {
  Random random(9);
  for (const std::size_t size : {8, 16, 50, 64}) {
    for (const Matrix<double>& matrix :
         {dense_orthogonal(size, random), random.normal_matrix(size, size)}) {
      const Transform t = factorize(matrix, {.max_iterations = 20});
      EXPECT_FALSE(t.report().flag("fast_form"));
      EXPECT_THAT(t.report().text("verdict"), HasSubstr("no fast form"));
      EXPECT_NEAR(t.report().number("error"), distance(matrix_of(t), matrix), 1e-12);
    }
  }
}

TEST(Factorize, KeepsToItsBudgetAndGainsByALargerOne) {
  const Matrix<double> matrix = known_matrix("dct2", 32);
  const Transform few = factorize(matrix, {.butterflies = 30});
  const Transform more = factorize(matrix, {.butterflies = 100});
  EXPECT_LE(few.wiring().num_butterflies(), 30);
  EXPECT_LE(more.wiring().num_butterflies(), 100);
  EXPECT_LT(more.report().number("error"), 0.7 * few.report().number("error"));
  for (const std::size_t stages : {0, 3}) {
    EXPECT_LE(factorize(matrix, {.stages = stages}).wiring().stages.size(), stages);
  }
}

TEST(Factorize, WorksOnEveryInstructionSet) {
  Random random(10);
  const Matrix<double> matrix = random_butterfly(32, random);
  for_each_simd_target([&] { expect_exact(matrix); });
}

TEST(Factorize, CanBeCancelledAtAnyPoint) {
  Random random(11);
  const Matrix<double> matrix = dense_orthogonal(16, random);
  for (int calls = 1; calls < 150; calls += 7) {
    int left = calls;
    const Transform t =
        factorize(matrix, {.on_progress = [&](const Progress&) { return --left > 0; }});
    EXPECT_EQ(t.report().flag("cancelled"), left == 0);
    EXPECT_NEAR(t.report().number("error"), distance(matrix_of(t), matrix), 1e-12);
  }
}

TEST(Factorize, NamesWhatIsWrongWithItsInput) {
  const auto refuses = [](const Matrix<double>& matrix, const char* words) {
    EXPECT_THAT([&] { factorize(matrix); }, ThrowsMessage<std::invalid_argument>(HasSubstr(words)));
  };
  refuses(Matrix<double>(0, 3), "0x3");
  refuses(Matrix<double>(2, 2), "all zeros");
  refuses({{1, 0}, {NAN, 1}}, "row 1");
}

TEST(FitWithoutAWiring, FindsWhatFactorizeFinds) {
  Random random(12);
  const Matrix<double> inputs = random.normal_matrix(200, 64);
  for (const Matrix<double>& matrix :
       {random_butterfly(64, random),
        with_gains(shuffled(known_matrix("dst3", 64), random), random),
        shuffled(known_matrix("haar", 64), random)}) {
    const Matrix<double> targets = times_transpose(inputs, matrix);
    for (const Neuron neuron : {Neuron::rotation, Neuron::general}) {
      const Transform t = fit(inputs, targets, {.neuron = neuron});
      EXPECT_EQ(t.neuron(), neuron);
      EXPECT_LT(distance(matrix_of(t), matrix), 1e-7);
    }
    EXPECT_LT(distance(matrix_of(fit(inputs, with_noise(targets, random))), matrix), 0.01);
  }
}

TEST(FitWithoutAWiring, FindsTransformsOfPicturesFromAFewRows) {
  Random random(13);
  const Matrix<double> dct = kronecker(known_matrix("dct2", 4), known_matrix("dct2", 16));
  const Matrix<double> inputs = random.normal_matrix(10, 64);
  EXPECT_LT(distance(matrix_of(fit(inputs, times_transpose(inputs, dct))), dct), 1e-9);
}

}  // namespace
}  // namespace orthonet::test
