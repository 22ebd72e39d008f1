#include <algorithm>
#include <utility>

#include "model/samples.hpp"
#include "model/study.hpp"
#include "orthonet/clusters.hpp"
#include "orthonet/model_files.hpp"
#include "orthonet/runtime.hpp"
#include "support/files.hpp"

namespace orthonet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

double accuracy(const Model& model, const Sample& sample) {
  return evaluate(model, sample.inputs, sample.grades).number("accuracy");
}

TEST(Train, LearnsLabelsAndAmountsWithItsDefaults) {
  const Sample seen(400), unseen(1000, 2);
  const Model classifier = train(seen.inputs, seen.grades);
  EXPECT_GT(accuracy(classifier, unseen), 0.92);
  EXPECT_NEAR(classifier.report().number("validation_accuracy"), accuracy(classifier, unseen),
              0.06);
  EXPECT_LT(classifier.report().number("baseline_accuracy"), 0.45);
  const Model regression = train(seen.inputs, seen.amounts);
  EXPECT_GT(evaluate(regression, unseen.inputs, unseen.amounts).number("r2"), 0.99);
}

TEST(Train, LearnsSeveralTargetsInTheirOwnUnitsWithButterflies) {
  const Sample sample(600);
  Table targets{sample.amounts[0], Column::numbers("far", sample.inputs[1].values)};
  for (double& value : targets[1].values) value = 1e6 - 500 * value;
  const Model model =
      train(sample.inputs, targets, {.layer = LayerKind::butterfly, .hidden = {50}, .epochs = 30});
  const Matrix<double> values = model.predict(sample.inputs).values;
  double squares = 0;
  for (std::size_t r = 0; r < 600; ++r) squares += std::pow(values(r, 1) - targets[1].values[r], 2);
  const Report score = evaluate(model, sample.inputs, targets);
  EXPECT_NEAR(score.number("rmse of far"), std::sqrt(squares / 600), 1e-6);
  EXPECT_GT(score.number("r2 of far"), 0.99);
  EXPECT_GT(score.number("r2 of amount"), 0.97);
}

TEST(Train, GivesOneModelForOneSeedWhateverTheThreads) {
  const Sample sample(700);
  for (TrainOptions options : std::vector<TrainOptions>{
           {.epochs = 2},
           {.hidden = {300, 70}, .orthogonality_weight = 0.1, .epochs = 2, .batch_size = 200},
           {.layer = LayerKind::butterfly, .hidden = {530}, .epochs = 1, .batch_size = 200}}) {
    const auto on = [&](std::size_t threads) {
      const ScopedThreads scope(threads);
      return serialize(train(sample.inputs, sample.grades, options));
    };
    const std::string first = on(1);
    EXPECT_TRUE(on(3) == first);
    options.seed = 1;
    EXPECT_FALSE(on(1) == first);
  }
}

TEST(Train, ReturnsOrthogonalFeatures) {
  const Sample sample(500);
  const Model model = train(sample.inputs, sample.grades, {.epochs = 5});
  const Matrix<float> features = model.predict(sample.inputs, {.features = true}).features;
  const Orthogonality measure = orthogonality(features);
  EXPECT_GT(measure.covariance, 0.999999);
  EXPECT_GT(measure.correlation, 0.999999);
  EXPECT_EQ(measure.dead, 0);
  EXPECT_LT(orthogonality(model.raw_features(sample.inputs)).correlation, 0.9);
  Moments moments(features.cols());
  moments.update(features);
  for (std::size_t f = 0; f < features.cols(); ++f) {
    EXPECT_NEAR(moments.covariance()(f, f) / model.feature_variances()[f], 1, 1e-3) << f;
  }
}

TEST(Train, RaisesTheMeasureThatItRewards) {
  const Sample sample(500);
  const auto measure = [&](double weight, MeasureForm form) {
    TrainOptions options = quick(40);
    options.orthogonality_weight = weight;
    options.measure = form;
    return orthogonality(train(sample.inputs, sample.grades, options).raw_features(sample.inputs));
  };
  const Orthogonality plain = measure(0, MeasureForm::covariance);
  EXPECT_GT(measure(0.3, MeasureForm::covariance).covariance, plain.covariance + 0.3);
  EXPECT_GT(measure(0.3, MeasureForm::correlation).correlation, plain.correlation + 0.2);
}

TEST(Train, GivesCalibratedProbabilitiesThatAgreeWithItsLabels) {
  // A label is 1 with the probability x.
  Random random(4);
  const auto draw = [&](std::size_t rows) {
    const std::vector<double> x = random.uniform_vector(rows, 0, 1);
    std::vector<double> labels(rows);
    for (std::size_t r = 0; r < rows; ++r) labels[r] = random.uniform() < x[r];
    return std::pair<Table, Table>{{Column::numbers("x", x)}, {Column::numbers("hit", labels)}};
  };
  const auto [inputs, labels] = draw(6000);
  const Prediction prediction =
      train(inputs, labels, quick(4)).predict(inputs, {.probabilities = true});
  double miss = 0;
  for (std::size_t r = 0; r < 6000; ++r) {
    const std::span row = prediction.values.row(r);
    ASSERT_NEAR(row[0] + row[1], 1, 1e-12);
    ASSERT_EQ(prediction.labels[r], row[1] > row[0]);
    miss += std::abs(row[1] - inputs[0].values[r]) / 6000;
  }
  EXPECT_LT(miss, 0.035);
}

TEST(Train, SpellsLabelsAsTheyWereGiven) {
  const Sample sample(300);
  const auto check = [&](const std::vector<std::string>& names) {
    std::vector<std::string> cells;
    for (const double y : sample.inputs[1].values) {
      cells.push_back(
          names[static_cast<std::size_t>((y + 1) / 2 * static_cast<double>(names.size()))]);
    }
    const Model model = train(sample.inputs, {parse_column("label", cells)}, quick(60));
    EXPECT_GT(model.report().number("validation_rows"), 0);
    EXPECT_THAT(model.classes(), testing::UnorderedElementsAreArray(names));
    const Prediction prediction = model.predict(sample.inputs);
    std::size_t right = 0;
    for (std::size_t r = 0; r < 300; ++r)
      right += model.classes()[prediction.labels[r]] == cells[r];
    EXPECT_GT(right, 240);
  };
  check({"1", "2", "3", "4", "5", "7"});
  check({"True", "False"});
  check({"Adélie", "a, b", "=1"});
}

TEST(Train, SaysThatItDiverged) {
  const Sample sample(200);
  for (const LayerKind layer : {LayerKind::dense, LayerKind::butterfly}) {
    for (const Solver solver : {Solver::adam, Solver::sgd}) {
      for (const Table* targets : {&sample.grades, &sample.amounts}) {
        const TrainOptions options{
            .layer = layer, .hidden = {16}, .solver = solver, .learning_rate = 1e6};
        EXPECT_THAT(error_of([&] { train(sample.inputs, *targets, options); }),
                    HasSubstr("training diverged"));
      }
    }
  }
}

TEST(Train, TakesConstantInputsAndALastBatchOfOneRow) {
  const Sample sample(33);
  TrainOptions options = quick(3);
  options.batch_size = 16;
  options.validation_fraction = 0;
  options.orthogonality_weight = 0.1;
  EXPECT_TRUE(std::isfinite(train(sample.inputs, sample.amounts, options).history().back().loss));
  const Matrix<float> zeros(33, 4);
  double mean = 0;
  for (const double amount : sample.amounts[0].values) mean += amount / 33;
  EXPECT_NEAR(train(zeros, sample.amounts, options).predict(zeros).values(0, 0), mean, 1e-5);
}

TEST(Train, ContinuesFromAWarmStartAndInPieces) {
  const Sample sample(500);
  const Model first = train(sample.inputs, sample.grades, quick(3));
  const Model second =
      train(parse_model(serialize(first)), sample.inputs, sample.grades, {.epochs = 3});
  ASSERT_EQ(second.history().size(), 6);
  EXPECT_LT(second.history()[3].loss, first.history()[0].loss);
  EXPECT_LT(second.history()[5].loss, first.history()[2].loss);
  Model pieces = second;
  for (std::uint64_t seed = 2; seed < 42; ++seed) {
    const Sample piece(200, seed);
    pieces = train(pieces, piece.inputs, piece.grades, TrainOptions::incremental());
  }
  EXPECT_EQ(pieces.history().size(), 46);
  EXPECT_LT(pieces.history().back().loss, second.history().back().loss);
  EXPECT_GT(accuracy(pieces, sample), 0.75);
}

TEST(Train, HoldsOutTheSameRowsInAWarmStart) {
  const Sample sample(500);
  const Model first = parse_model(
      serialize(train(sample.inputs, sample.amounts, {.hidden = {8}, .epochs = 3, .seed = 5})));
  const auto loss_at_rest = [&](std::uint64_t seed) {
    const TrainOptions resting{.learning_rate = 1e-12, .epochs = 1, .seed = seed};
    return train(first, sample.inputs, sample.amounts, resting).history().back().validation_loss;
  };
  EXPECT_NEAR(loss_at_rest(6), loss_at_rest(5), 1e-6);
}

TEST(Train, HoldsOutTheShareThatItIsGiven) {
  const Sample sample(200);
  TrainOptions options{.epochs = 1, .validation_fraction = 0.3};
  EXPECT_EQ(train(sample.inputs, sample.grades, options).report().number("networks"), 3);
  options.networks = 4;
  EXPECT_THAT(error_of([&] { train(sample.inputs, sample.grades, options); }),
              HasSubstr("at most 0.25"));
}

TEST(Train, KeepsTheBestEpochAndStopsWhenPatienceEnds) {
  Sample noise(200);
  noise.amounts = Sample(200, 9).amounts;
  const Model model =
      train(noise.inputs, noise.amounts,
            {.hidden = {64, 64}, .epochs = 500, .validation_fraction = 0.3, .patience = 7});
  const auto best = std::ranges::min_element(model.history(), {}, &Epoch::validation_loss);
  EXPECT_EQ(model.report().number("best_epoch"), best - model.history().begin() + 1);
  EXPECT_EQ(model.history().end() - best, 8);
  EXPECT_EQ(model.report().text("stop"), "no progress");
}

TEST(Train, ReturnsAUsableModelWhenCancelled) {
  const Sample sample(500);
  TrainOptions options = quick(200);
  options.on_progress = [](const Progress& progress) { return progress.done < 25; };
  const Model model = train(sample.inputs, sample.grades, options);
  EXPECT_EQ(model.history().size(), 25);
  EXPECT_EQ(model.report().text("stop"), "cancelled");
  EXPECT_GT(accuracy(model, sample), 0.85);
}

// With no input to go by, the best prediction is the weighted mean, or the weightiest class.
TEST(Train, WeighsRowsAndClasses) {
  const Matrix<float> blank(4, 1);
  const Table amounts{Column::numbers("amount", {0.5, 1.5, 9.5, 1e9})};
  const Model mean = train(blank, amounts, {.sample_weights = {1, 2, 5, 0}});
  EXPECT_NEAR(mean.predict(blank).values(0, 0), (0.5 + 3 + 47.5) / 8, 1e-5);
  const Table labels{Column::numbers("label", {0, 0, 0, 1})};
  EXPECT_EQ(train(blank, labels).predict(blank).labels[0], 0);
  EXPECT_EQ(train(blank, labels, {.class_weights = {{"1", 4}}}).predict(blank).labels[0], 1);
  const TrainOptions balanced{.class_weights = {{"1", 1.1}}, .balance_classes = true};
  EXPECT_EQ(train(blank, labels, balanced).predict(blank).labels[0], 1);
}

TEST(Train, SolvesTheHeadAgainWithoutTouchingTheNetworks) {
  const Sample before(400);
  Sample after(400, 2);
  for (double& amount : after.amounts[0].values) amount = 10 - 3 * amount;
  const Model model = train(before.inputs, before.amounts, quick(40));
  const Model solved = solve_head(model, after.inputs, after.amounts);
  EXPECT_EQ(solved.raw_features(after.inputs), model.raw_features(after.inputs));
  EXPECT_GT(evaluate(solved, after.inputs, after.amounts).number("r2"), 0.95);
  EXPECT_GT(orthogonality(solved.predict(after.inputs, {.features = true}).features).correlation,
            0.999999);
}

// Least squares on a straight line cannot pick the middle one of three classes, and a softmax can.
TEST(Train, KeepsTheTrainedHeadOnlyIfItIsClearlyBetter) {
  const std::vector<double> x = Random(1).uniform_vector(3000, 0, 3);
  std::vector<double> classes = x;
  for (double& value : classes) value = std::floor(value);
  const Table inputs{Column::numbers("x", x)}, labels{Column::numbers("class", classes)};
  TrainOptions options{.columns = {.scaling = Scaling::shared},
                       .hidden = {4},
                       .activation = Activation::identity,
                       .epochs = 30};
  const Report chosen = train(inputs, labels, options).report();
  EXPECT_EQ(chosen.text("head"), "trained");
  options.head = HeadKind::projection;
  EXPECT_LT(train(inputs, labels, options).report().number("validation_accuracy"),
            chosen.number("validation_accuracy") - 0.1);
  EXPECT_EQ(train(inputs, labels, quick()).report().text("head"), "projection");
}

TEST(Train, RanksTheColumnsThatMatter) {
  Sample sample(500);
  sample.inputs.push_back(Column::numbers("noise", Random(7).uniform_vector(500, 0, 1)));
  const auto ranks = column_importances(train(sample.inputs, sample.amounts, quick()),
                                        sample.inputs, sample.amounts);
  ASSERT_EQ(ranks.size(), 4);
  EXPECT_GT(ranks[2].error_increase, 0.2);
  EXPECT_EQ(ranks[3].column, "noise");
  EXPECT_NEAR(ranks[3].error_increase, 0, 0.03);
}

TEST(Train, NamesWhatIsWrongWithItsArguments) {
  const Sample sample(40);
  const auto refusal = [&](const Table& targets, const TrainOptions& options) {
    return error_of([&] { train(sample.inputs, targets, options); });
  };
  EXPECT_THAT(refusal(Sample(41).grades, {}), HasSubstr("40 rows of inputs, but 41"));
  EXPECT_THAT(refusal(sample.grades, {.task = Task::regression}), HasSubstr("'grade' holds text"));
  EXPECT_THAT(refusal(sample.grades, {.columns = {.ignore = {"z"}}}), HasSubstr("'z'"));
  EXPECT_THAT(refusal(sample.grades, {.hidden = {0}}), HasSubstr("width of a layer is 0"));
  EXPECT_THAT(refusal(sample.grades, {.dropout = 1}), HasSubstr("dropout is 1"));
  EXPECT_THAT(refusal(sample.grades, {.class_weights = {{"top", 2}}}), HasSubstr("'top'"));
}

TEST(Clusters, AreDealtEvenlyAndExtendWithMoreRows) {
  const LabelledPoints few = gaussian_clusters({.rows = 40}),
                       many = gaussian_clusters({.rows = 4000});
  EXPECT_EQ(few.points, Matrix<double>(many.points.view().slice(0, 40)));
  EXPECT_EQ(std::ranges::count(many.labels[0].values, 3), 1000);
  // Rows 20 apart share a cluster.
  double squares = 0;
  for (std::size_t r = 20; r < 4000; ++r)
    squares += std::pow(many.points(r, 0) - many.points(r - 20, 0), 2);
  EXPECT_NEAR(std::sqrt(squares / 3980 / 2), 0.1, 0.03);
}

// The expected values are from scipy.stats.t.interval.
TEST(Study, HasStudentsInterval) {
  const auto ends = [](const std::vector<double>& values) {
    const auto [mean, low, high] = study::confidence_interval(values);
    return std::array{low, mean, high};
  };
  using testing::DoubleNear;
  EXPECT_THAT(ends({1, 2, 3}), ElementsAre(DoubleNear(-0.4841, 1e-4), 2, DoubleNear(4.4841, 1e-4)));
  EXPECT_THAT(ends({1, 2, 3, 4, 5, 6, 7, 8, 9, 10}),
              ElementsAre(DoubleNear(3.3341, 1e-3), 5.5, DoubleNear(7.6659, 1e-3)));
}

}  // namespace
}  // namespace orthonet::test
