#include <gtest/gtest.h>

#include <algorithm>
#include <bit>

#include "learn/search/cosine_basis.hpp"
#include "learn/search/matching.hpp"
#include "orthonet/diagonalize.hpp"
#include "search/matrices.hpp"
#include "support/simd_targets.hpp"

namespace orthonet::test {
namespace {

using namespace search;

TEST(Matching, EqualsTakingTheBestPairOverAndOver) {
  for_each_simd_target([] {
    Random random(1);
    for (std::size_t size = 1; size < 40; ++size) {
      const Matrix<double> half = random.normal_matrix(size, size);
      const Matrix<double> matrix = times_transpose(half, half);
      PairScores scores = PairScores::of(matrix);
      scores.weights = random.uniform_vector(size, 0.5, 2);
      const std::vector<Pair> pairs = greedy_matching(scores);
      ASSERT_EQ(pairs.size(), size / 2);
      for (const Pair& pair : pairs) {
        for (std::size_t i = 0; i < size; ++i) {
          for (std::size_t j = 0; j < i; ++j) ASSERT_LE(scores(i, j), pair.score * (1 + 1e-12));
        }
        ASSERT_NEAR(scores(pair.first, pair.second) / pair.score, 1, 1e-12);
        scores.weights[pair.first] = scores.weights[pair.second] = 0;
      }
    }
  });
}

TEST(Matching, ClosesASquareOnlyWhereThatCostsLittle) {
  for (const double square_side : {0.99, 0.5}) {
    Matrix<double> matrix(6, 6);
    for (const auto& [i, j, value] :
         {Pair{0, 2, 2}, {1, 4, 1}, {3, 5, 1}, {1, 3, square_side}, {4, 5, 0.99}}) {
      matrix(i, j) = matrix(j, i) = value;
    }
    std::vector<Pair> pairs = greedy_matching(PairScores::of(matrix));
    prefer_squares(pairs, std::vector<Pair>{{0, 1}, {2, 3}}, PairScores::of(matrix));
    EXPECT_EQ(std::ranges::find(pairs, 1U, &Pair::first)->second, square_side > 0.9 ? 3 : 4);
  }
}

TEST(CosineBasis, IsTheDctOfAnyShapeAtTheStatedCost) {
  for (const std::size_t height : {1, 2, 5}) {
    for (std::size_t width = 1; width <= (height == 1 ? 135 : 12); ++width) {
      SCOPED_TRACE(testing::Message() << height << "x" << width);
      const Transform t = exact_dct(height, width);
      EXPECT_LT(distance(matrix_of(t), kronecker(cosines(height), cosines(width))), 1e-12);
      EXPECT_LE(t.wiring().stages.size(), dct_size(height, width).stages);
      EXPECT_EQ(t.wiring().num_butterflies(), dct_size(height, width).butterflies);
    }
  }
}

TEST(CosineBasis, HasAStandInOfEverySizeThatFitsTheDefaultStages) {
  for (std::size_t size = 2; size <= 300; size += size < 140 ? 1 : 7) {
    SCOPED_TRACE(size);
    const std::size_t stages = 2 * std::bit_width(size - 1);
    const Transform t = lapped_dct(1, size, stages);
    EXPECT_LE(t.wiring().stages.size(), stages);
    const Matrix<double> correlations = tabulate(size, size, [](std::size_t r, std::size_t c) {
      return std::pow(0.95, r < c ? c - r : r - c);
    });
    const auto gain = [&](const Transform& basis) {
      double sum = 0;
      for (const double variance : transformed_diagonal(basis, correlations)) {
        sum -= 10 * std::log10(variance);
      }
      return sum / static_cast<double>(size);
    };
    EXPECT_GT(gain(t), gain(exact_dct(1, size)) - (size < 64 ? 0.3 : 0.05));
  }
}

}  // namespace
}  // namespace orthonet::test
