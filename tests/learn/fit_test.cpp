#include "orthonet/fit.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "learn/paper_tables.hpp"
#include "support/oracle.hpp"
#include "support/textbook.hpp"

namespace orthonet::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

// Rows to learn from, and others that `fit` never sees.
struct Task {
  Matrix<double> x;
  Matrix<double> y;
  std::size_t seen;

  Transform learn(const FitOptions& options) const {
    return fit(x.view().slice(0, seen), y.view().slice(0, seen), options);
  }
  double unseen_error(const Transform& transform) const {
    const std::size_t rest = x.rows() - seen;
    return worst_row_error(transform(x.view().slice(seen, rest)),
                           Matrix<double>(y.view().slice(seen, rest)));
  }
};

Task task_of(std::string_view name, const Matrix<double>& x) {
  return {x, textbook(name, x), x.rows() - 3};
}

void scale_columns(Matrix<double>& rows, const std::vector<double>& factors) {
  for (std::size_t r = 0; r < rows.rows(); ++r) {
    for (std::size_t c = 0; c < rows.cols(); ++c) rows(r, c) *= factors[c];
  }
}

// Like a real signal, these have a million times the energy at low frequencies as at high ones.
Matrix<double> smooth_rows(std::size_t rows, std::size_t size, Random& random) {
  Matrix<double> x = random.normal_matrix(rows, size);
  for (int pass = 0; pass < 2; ++pass) {
    for (std::size_t r = 0; r < rows; ++r) {
      for (std::size_t c = 1; c < size; ++c) x(r, c) += 0.95 * x(r, c - 1);
    }
  }
  return x;
}

class FitAtSize : public testing::TestWithParam<std::size_t> {};
INSTANTIATE_TEST_SUITE_P(Dct, FitAtSize,
                         testing::Values(8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096));

TEST_P(FitAtSize, LearnsItFromEachOfTwentyDataSets) {
  const std::size_t size = GetParam();
  const FitOptions options{.wiring = Wiring::named("dct2", size)};
  // The catalogue's test ties these exact weights to the definition, which costs N^2 a row.
  const Transform exact = Transform::known("dct2", size);
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Random random(seed);
    const std::size_t rows = std::min<std::size_t>(size / 2, 24) + 3;
    const Matrix<double> x =
        seed % 2 == 0 ? random.normal_matrix(rows, size) : random.uniform_matrix(rows, size, 0, 1);
    const Task task{x, oracle(exact, x), rows - 3};
    const Transform learned = task.learn(options);
    EXPECT_LT(task.unseen_error(learned), 1e-6) << "seed " << seed;
    EXPECT_LT(learned.report().number("held_out_error"), 1e-6);
    EXPECT_GT(learned.report().number("iterations"), 0);
    EXPECT_TRUE(learned.is_orthogonal());
  }
}

TEST(Fit, LearnsEveryCatalogueEntryOnItsWiring) {
  Random random(1);
  for (const std::string_view name : known_names()) {
    for (const std::size_t size : {2, 16, 128}) {
      const Task task = task_of(name, random.normal_matrix(43, size * wires_per_point(name)));
      EXPECT_LT(task.unseen_error(task.learn({.wiring = Wiring::named(name, size)})), 1e-9)
          << name << size;
    }
  }
}

TEST(Fit, WorksWithEveryNeuronAndOptimizer) {
  Random random(2);
  const Task task = task_of("fct2", random.normal_matrix(23, 32));
  for (const std::string_view name : {"dct2", "fct2", "mfct2"}) {
    for (const Neuron neuron : kNeurons) {
      for (const Optimizer optimizer : {Optimizer::lbfgs, Optimizer::conjugate_gradient}) {
        const Transform learned = task.learn({Wiring::named(name, 32), neuron, optimizer});
        EXPECT_EQ(learned.neuron(), neuron);
        EXPECT_LT(task.unseen_error(learned), 1e-8) << name << " " << to_string(neuron);
      }
    }
  }
}

TEST(Fit, TakesAnyScalingOfTheOutputs) {
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    Random random(seed);
    Task task = task_of(
        "dct2", seed % 2 == 0 ? random.normal_matrix(43, 128) : smooth_rows(63, 128, random));
    std::vector<double> gains(128);
    for (double& gain : gains)
      gain = std::pow(10, random.uniform(-3, 3)) * (random.below(2) == 0 ? 1 : -1);
    gains[17] = 0;
    scale_columns(task.y, gains);
    const Transform learned = task.learn({.wiring = Wiring::named("dct2", 128)});
    EXPECT_LT(task.unseen_error(learned), 1e-8) << seed;
    for (std::size_t k = 0; k < gains.size(); ++k) {
      EXPECT_NEAR(std::abs(learned.gains().outputs[k]), std::abs(gains[k]),
                  1e-6 * std::abs(gains[k]));
    }
  }
}

TEST(Fit, LearnsFromSmoothSignalsAndFromImpulses) {
  Random random(3);
  const FitOptions options{.wiring = Wiring::named("dct2", 512)};
  const Task smooth = task_of("fct2", smooth_rows(43, 512, random));
  EXPECT_LT(smooth.unseen_error(smooth.learn(options)), 1e-8);
  const Task impulses = task_of("dct2", Matrix<double>::identity(512));
  EXPECT_LT(impulses.unseen_error(impulses.learn(options)), 1e-8);
}

TEST(Fit, AveragesNoiseAwayAndReportsIt) {
  Random random(4);
  const Task clean = task_of("dct2", random.normal_matrix(2003, 64));
  Task noisy = clean;
  for (double& target : noisy.y.values()) target += 0.02 * random.normal();
  const Transform learned = noisy.learn({.wiring = Wiring::named("dct2", 64)});
  EXPECT_LT(clean.unseen_error(learned), 1.5e-3);
  EXPECT_NEAR(learned.report().number("held_out_error"), 0.02, 1e-3);
  EXPECT_EQ(learned.report().number("held_out_rows"), 400);
  EXPECT_FALSE(learned.report().flag("poor_fit"));
  EXPECT_TRUE(learned.is_orthogonal());
}

TEST(Fit, LearnsTheInverseOnTheTransposedWiring) {
  Random random(5);
  const Task task = task_of("fct2", random.normal_matrix(23, 64));
  for (const Neuron neuron : kNeurons) {
    const Wiring wiring = Wiring::named("mfct2", 64);
    const Transform inverse = task.learn({.wiring = wiring, .neuron = neuron, .inverse = true});
    EXPECT_EQ(inverse.wiring().inputs, wiring.outputs);
    EXPECT_LT((Task{task.y, task.x, task.seen}.unseen_error(inverse)), 1e-8);
  }
  // Given the transposed wiring instead, it needs gains on the inputs.
  const Task reversed{task.y, task.x, task.seen};
  EXPECT_LT(reversed.unseen_error(reversed.learn({.wiring = Wiring::named("dct3", 64)})), 1e-8);
}

TEST(Fit, LearnsOnAUsersWiringAndFreesTheNeuronsWhenItMust) {
  Random random(6);
  Wiring wiring = Wiring::straight(12);
  for (int stage = 0; stage < 3; ++stage) {
    const std::vector<Wire> order = shuffled_wires(12, random);
    wiring.stages.emplace_back();
    for (std::size_t i = 0; i < 12; i += 2)
      wiring.stages.back().butterflies.push_back({order[i], order[i + 1]});
  }
  for (const Neuron neuron : {Neuron::rotation, Neuron::general}) {
    const Matrix<double> x = random.normal_matrix(33, 12);
    const Task task{x, oracle(wiring, neuron, random_weights(wiring, neuron, random), {}, x), 30};
    const Transform learned = task.learn({.wiring = wiring});
    EXPECT_EQ(learned.neuron(), neuron);
    EXPECT_LT(task.unseen_error(learned), 1e-8);
  }
}

TEST(Fit, FindsTheWiringAndTakesFewerTargetsThanInputs) {
  Random random(7);
  Task task = task_of("dst4", random.normal_matrix(103, 64));
  EXPECT_EQ(task.learn({}).report().text("wiring"), "dst4");
  task.y = Matrix<double>(MatrixView(task.y.data(), 103, 10, 64));
  EXPECT_LT(task.unseen_error(task.learn({})), 1e-8);
  EXPECT_LT(task.unseen_error(task.learn({.wiring = Wiring::named("dst4", 64)})), 1e-8);
}

TEST(Fit, SaysPlainlyWhenTheFitIsPoor) {
  Random random(8);
  const Matrix<double> x = random.normal_matrix(100, 32);
  const FitOptions options{.wiring = Wiring::named("dct2", 32)};
  const Report dense = fit(x, times_transpose(x, random.normal_matrix(32, 32)), options).report();
  EXPECT_TRUE(dense.flag("poor_fit"));
  EXPECT_THAT(dense.text("verdict"), HasSubstr("no fast form"));

  const Matrix<double> y = textbook("dct2", x);
  const Report starved = fit(x.view().slice(0, 2), y.view().slice(0, 2), options).report();
  EXPECT_TRUE(starved.flag("poor_fit"));
  EXPECT_THAT(starved.text("verdict"), HasSubstr("more rows are needed"));
  const Report unchecked = fit(x.view().slice(0, 1), y.view().slice(0, 1), options).report();
  EXPECT_THAT(unchecked.text("verdict"), HasSubstr("none were held out"));
}

TEST(Fit, StopsWhenCancelledWithWhatItHas) {
  Random random(9);
  const Task task = task_of("dct2", random.normal_matrix(43, 256));
  int calls = 0;
  const Transform partial =
      task.learn({.wiring = Wiring::named("dct2", 256),
                  .on_progress = [&](const Progress&) { return ++calls < 7; }});
  EXPECT_EQ(calls, 7);
  EXPECT_EQ(partial.report().text("stopped"), "cancelled");
  EXPECT_THAT(task.unseen_error(partial), testing::AllOf(testing::Gt(1e-4), testing::Lt(0.5)));
}

TEST(Fit, RefusesBadExamplesByPlace) {
  const auto refuses = [](const char* text) {
    return ThrowsMessage<std::invalid_argument>(HasSubstr(text));
  };
  const Matrix<double> x = Random(1).normal_matrix(9, 8);
  Matrix<double> y = x;
  y(4, 6) = NAN;
  EXPECT_THAT([&] { fit(x, y); }, refuses("the targets: row 4, column 6"));
  EXPECT_THAT([&] { fit(x, x.view().slice(0, 5)); }, refuses("9 rows of inputs but 5"));
  EXPECT_THAT([&] { fit(x, Matrix<double>(9, 8)); }, refuses("all zero"));
  EXPECT_THAT([&] { fit(x, x, {.wiring = Wiring::butterfly(16)}); },
              refuses("the wiring has 16 inputs"));
  EXPECT_THAT([&] { fit(x, x, {.held_out = 1}); }, refuses("below 1"));
}

TEST(PaperTables, HaveThePapersWeightsAndLearnTheTangents) {
  for (const paper::Experiment& experiment : paper::experiments()) {
    SCOPED_TRACE(testing::Message() << "table " << experiment.table << ", N = " << experiment.size);
    const paper::Outcome outcome = paper::run(experiment, 10, 0);
    EXPECT_EQ(outcome.measured.weights, experiment.published.weights);
    EXPECT_EQ(outcome.learned.size() + outcome.failed_starts, 10);
    EXPECT_GE(outcome.learned.size(), 5);
    if (experiment.neuron != Neuron::tangent) continue;

    // Level by level, each of the N / M transforms of size M has tan(pi k / 2M) for 0 < k < M / 2.
    std::vector<double> tangents;
    for (std::size_t m = 4; m <= experiment.size; m *= 2) {
      for (std::size_t i = 0; i < experiment.size / m * (m / 2 - 1); ++i) {
        const auto k = static_cast<double>(1 + i % (m / 2 - 1));
        tangents.push_back(std::tan(std::numbers::pi * k / static_cast<double>(2 * m)));
      }
    }
    EXPECT_EQ(outcome.failed_starts, 0);
    for (const Transform& learned : outcome.learned) {
      EXPECT_THAT(std::vector(learned.weights().begin(), learned.weights().end()),
                  testing::Pointwise(testing::DoubleNear(1e-4), tangents));
    }
  }
}

}  // namespace
}  // namespace orthonet::test
