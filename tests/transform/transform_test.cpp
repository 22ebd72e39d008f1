// The catalogue, the generic networks and the algebra of transforms.
#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "support/oracle.hpp"
#include "support/textbook.hpp"

namespace orthonet::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

template <class Error = std::invalid_argument>
auto refuses(const char* text) {
  return ThrowsMessage<Error>(HasSubstr(text));
}

TEST(Catalogue, EqualsTheTextbookDefinitions) {
  Random random(1);
  for (const std::string_view name : wiring_names()) {
    if (name == "butterfly") continue;
    for (std::size_t size = 1; size <= 4096; size *= 2) {
      SCOPED_TRACE(testing::Message() << name << " " << size);
      const Transform transform = Transform::known(name, size);
      const std::size_t wires = size * wires_per_point(name);
      const Matrix<double> x =
          size <= 64 ? Matrix<double>::identity(wires) : random.normal_matrix(2, wires);
      EXPECT_LT(worst_row_error(transform(x), textbook(name, x)), 1e-12);
      EXPECT_LE(transform.wiring().num_butterflies(), wires * std::countr_zero(wires));
      EXPECT_EQ(transform.is_orthogonal(), size == 1 || !name.ends_with("fct2"));
    }
  }
}

TEST(Catalogue, LosesNoLengthToTheRoundingOfItsConstants) {
  const Matrix<double> x = Random(1).normal_matrix(1, 4096);
  const auto energy = [](const Matrix<double>& row) {
    long double sum = 0;
    for (const long double value : row.values()) sum += value * value;
    return sum;
  };
  for (const char* name : {"dct2", "dct3", "hartley", "dft"}) {
    const Transform transform = Transform::known(name, 4096 / wires_per_point(name));
    EXPECT_LT(std::abs(energy(transform(x)) / energy(x) - 1), 8e-16) << name;
  }
}

TEST(Catalogue, HasSeparableFormsInTwoDimensions) {
  Random random(2);
  for (const std::string_view name : known_names()) {
    for (const auto& [rows, cols] : {std::pair<std::size_t, std::size_t>{8, 8}, {4, 16}, {16, 1}}) {
      const std::size_t width = wires_per_point(name);
      const Matrix<double> image = random.normal_matrix(rows, cols * width);
      const auto flipped = [&](const Matrix<double>& grid) {
        Matrix<double> result(grid.cols() / width, grid.rows() * width);
        for (std::size_t r = 0; r < grid.rows(); ++r) {
          for (std::size_t c = 0; c < grid.cols(); ++c)
            result(c / width, r * width + c % width) = grid(r, c);
        }
        return result;
      };
      const Matrix<double> expected = flipped(textbook(name, flipped(textbook(name, image))));
      const std::size_t size = image.values().size();
      EXPECT_LT(
          worst_row_error(Transform::known(name, rows, cols)(MatrixView(image.data(), 1, size)),
                          Matrix<double>(MatrixView(expected.data(), 1, size))),
          1e-13)
          << name << " " << rows << "x" << cols;
    }
  }
}

TEST(Catalogue, HasThePapersWeightCounts) {
  for (const auto& [size, count] : {std::pair{8, 5}, {16, 17}, {32, 49}, {64, 129}}) {
    EXPECT_EQ(Transform::known("mfct2", size).weights().size(), count);
    EXPECT_EQ(Transform::known("fct2", size).weights().size(), 2 * count);
    EXPECT_EQ(Transform::untrained(Wiring::named("fct2", size), Neuron::general).weights().size(),
              4 * count);
  }
}

TEST(Catalogue, SaysWhatDoesWork) {
  EXPECT_THAT([] { Transform::known("dct2", 100); },
              refuses("such as 64 or 128, not 100; butterfly"));
  EXPECT_THAT([] { Transform::known("dct", 8); }, refuses("which has dct2, dct3"));
  EXPECT_THAT([] { Transform::known("dct2", 0); }, refuses("not 0"));
  EXPECT_THAT([] { Transform::known("dct2", kMaxWires, kMaxWires); }, refuses("wires"));
  EXPECT_THAT([] { Transform::random(0, 0); }, refuses("not 0"));
  EXPECT_THAT([] { Wiring::butterfly(8, std::size_t{1} << 40); }, refuses("cannot have"));
}

TEST(Butterfly, ConnectsEveryInputToEveryOutputAtAnySize) {
  for (std::size_t size = 1; size <= 140; ++size) {
    const Wiring wiring = Wiring::butterfly(size);
    const Transform paths(wiring, Neuron::general,
                          std::vector<double>(4 * wiring.num_trainable(), 1));
    EXPECT_GE(std::ranges::min(paths.to_dense().values()), 1) << size;
  }
}

TEST(RandomRotation, IsOrthogonalAndSpreadsLikeADenseOne) {
  for (const std::size_t size : {64, 65, 67, 96, 129, 520, 768, 1000, 1024, 1025, 13696}) {
    SCOPED_TRACE(size);
    const Transform rotation = Transform::random(size, 7);
    // All columns of a small one; of a large one, a sample that ends with the last.
    const std::size_t step = size > 2000 ? 107 : 1;
    Matrix<double> basis(size / step, size);
    for (std::size_t r = 0; r < basis.rows(); ++r) basis(r, size - 1 - r * step) = 1;
    const Matrix<double> columns = rotation(basis);
    EXPECT_LT(worst_row_error(rotation.transposed()(columns), basis), 1e-14);

    const auto n = static_cast<double>(size);
    double total = 0;
    for (std::size_t r = 0; r < columns.rows(); ++r) {
      double fourth_powers = 0;
      double in_last_third = 0;
      for (std::size_t j = 0; j < size; ++j) {
        fourth_powers += std::pow(columns(r, j), 4);
        if (3 * j >= 2 * size) in_last_third += std::pow(columns(r, j), 2);
      }
      total += fourth_powers;
      ASSERT_GT(1 / fourth_powers, n / 10) << "column " << r;
      ASSERT_NEAR(in_last_third, 1.0 / 3, 3.5 / std::sqrt(n)) << "column " << r;
    }
    EXPECT_GE(static_cast<double>(columns.rows()) / total, n / 4);
  }
}

TEST(RandomRotation, DependsOnItsSeedAlone) {
  EXPECT_EQ(Transform::random(12, 1).to_dense(), Transform::random(12, 1).to_dense());
  EXPECT_GT(
      worst_row_error(Transform::random(12, 1).to_dense(), Transform::random(12, 2).to_dense()), 1);
}

TEST(Algebra, TransposesComposesAndTruncatesAsMatricesDo) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Transform first =
        random_transform(random_wiring(1 + random.below(40), random), kNeurons[seed % 4], random);
    const Matrix<double> basis = Matrix<double>::identity(first.num_inputs());
    const Matrix<double> dense = oracle(first, basis).transposed();
    EXPECT_LT(worst_row_error(first.to_dense(), dense), 1e-12);

    Wiring wiring = random_wiring(first.num_outputs() + random.below(9), random, true);
    wiring.inputs.resize(first.num_outputs());
    const Transform second = random_transform(wiring, kNeurons[seed / 4 % 4], random);
    EXPECT_LT(worst_row_error(first.then(second)(basis), oracle(second, oracle(first, basis))),
              1e-12);

    const std::size_t count = 1 + random.below(first.num_outputs());
    EXPECT_LT(worst_row_error(first.truncated(count).to_dense(),
                              Matrix<double>(dense.view().slice(0, count))),
              1e-12);
  }
}

TEST(Algebra, InvertsEveryNeuron) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    Random random(seed);
    const Transform transform = random_transform(random_wiring(1 + random.below(70), random, true),
                                                 kNeurons[seed % 4], random);
    const Matrix<double> x = random.normal_matrix(3, transform.num_inputs());
    EXPECT_LT(worst_row_error(transform.inverse()(oracle(transform, x)), x), 1e-12) << seed;
  }
}

TEST(Algebra, InvertsAPrunedRotationByFillingInZeros) {
  Random random(1);
  const Transform whole = Transform::known("dct2", 64);
  const Transform pruned = whole.truncated(4);
  EXPECT_TRUE(pruned.is_orthogonal());
  EXPECT_LT(pruned.wiring().num_butterflies(), whole.wiring().num_butterflies());
  const Matrix<double> y = random.normal_matrix(1, 4);
  Matrix<double> padded(1, 64);
  std::ranges::copy(y.values(), padded.data());
  EXPECT_LT(worst_row_error(pruned.inverse()(y), textbook("dct3", padded)), 1e-14);
}

TEST(Algebra, RefusesAMissingInverseByName) {
  const Wiring wiring = Wiring::butterfly(4);
  const Transform singular(wiring, Neuron::general,
                           {1, 0, 0, 1, 1, 0, 0, 1, 1, 0, 0, 1, 1, 2, 2, 4});
  EXPECT_THAT([&] { singular.inverse(); },
              refuses<std::domain_error>("stage 1, pair 1 is singular"));
  const Transform muted(wiring, Neuron::rotation, {0, 0, 0, 0}, {.outputs = {1, 1, 0, 1}});
  EXPECT_THAT([&] { muted.inverse(); }, refuses<std::domain_error>("the gain of output 2 is 0"));
  const Transform narrow = Transform(wiring, Neuron::tangent, {1, 2, 3, 4}).truncated(2);
  EXPECT_THAT([&] { narrow.inverse(); }, refuses<std::domain_error>("4 inputs and 2 outputs"));
}

TEST(Algebra, KnowsWhetherItIsOrthogonal) {
  const Wiring wiring = Wiring::butterfly(4);
  EXPECT_TRUE(Transform(wiring, Neuron::rotation, {100, -250, 3e4, 1e-9}).is_orthogonal());
  EXPECT_FALSE(
      Transform(wiring, Neuron::rotation, {1, 2, 3, 4}, {.inputs = {1, 1, 2, 1}}).is_orthogonal());
  const Gains halves{.outputs = {0.5, 0.5, -0.5, 0.5}};
  EXPECT_TRUE(Transform(wiring, Neuron::tangent, {1, 1, 1, -1}, halves).is_orthogonal());
  EXPECT_FALSE(Transform(wiring, Neuron::tangent, {0, 1, 1, 1}, halves).is_orthogonal());
}

TEST(Validation, NamesThePlaceAndTheCause) {
  const auto with_stage = [](const Stage& stage) {
    return [=] {
      Wiring wiring = Wiring::butterfly(4, 1);
      wiring.stages.push_back(stage);
      Transform::untrained(wiring);
    };
  };
  EXPECT_THAT(with_stage({{{0, 1}, {2, 4}}}), refuses("stage 1, pair 1: there is no wire 4"));
  EXPECT_THAT(with_stage({{{0, 1}, {1, 2}}}), refuses("stage 1, pair 1: wire 1 is used twice"));
  EXPECT_THAT(with_stage({{{3, 3}}}), refuses("wire 3 is used twice"));
  EXPECT_THAT(with_stage({{{0, 1, 0}}}), refuses("there is no fixed block 0"));
  EXPECT_THAT(with_stage({.scales = {1, 2}}), refuses("2 scales for 4 wires"));
  EXPECT_THAT(with_stage({.scales = {1, 2, NAN, 1}}), refuses("the scale of wire 2 is nan"));

  Wiring wiring = Wiring::butterfly(2);
  EXPECT_THAT([&] { Transform(wiring, Neuron::scaled, {1}); }, refuses("got 1 weights"));
  EXPECT_THAT([&] { Transform(wiring, Neuron::tangent, {INFINITY}); }, refuses("weight 0 is inf"));
  const Transform good = Transform::untrained(wiring);
  EXPECT_THAT([&] { good(Matrix<float>(1, 3)); }, refuses("has 3 columns, but should have 2"));
  EXPECT_THAT([&] { good.then(Transform::random(3, 0)); },
              refuses("2 outputs and the second takes 3"));
  wiring.outputs = {1, 1};
  EXPECT_THAT([&] { wiring.validate(); }, refuses("output 1 is on wire 1, as an earlier one is"));
}

}  // namespace
}  // namespace orthonet::test
