#include "model/trainer.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <new>

#include "model/samples.hpp"
#include "orthonet/runtime.hpp"
#include "support/simd_targets.hpp"

namespace {

std::atomic<std::size_t> allocations = 0;

void* counted(std::size_t size, std::size_t alignment) {
  ++allocations;
  void* memory = nullptr;
  if (posix_memalign(&memory, alignment, size) != 0) throw std::bad_alloc();
  return memory;
}

}  // namespace

// Kept out of line, or the compiler sees `free` meet the result of `new`, and warns.
// clang-format off
[[gnu::noinline]] void* operator new(std::size_t size) { return counted(size, 16); }
[[gnu::noinline]] void* operator new(std::size_t size, const std::nothrow_t&) noexcept { ++allocations; return std::malloc(size); }
[[gnu::noinline]] void* operator new(std::size_t size, std::align_val_t to) { return counted(size, std::size_t(to)); }
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::align_val_t) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t, std::align_val_t) noexcept { std::free(memory); }
// clang-format on

namespace orthonet::test {
namespace {

// One network under plain SGD, whose step at a rate of 1 is minus the gradient.
class Rig {
 public:
  Rig(const Table& inputs, const Table& targets, const TrainOptions& options)
      : recipe_{.solver = Solver::sgd,
                .dropout = options.dropout.value_or(0),
                .label_smoothing = 0.1,
                .orthogonality_weight = options.orthogonality_weight.value_or(0),
                .measure = options.measure,
                .batch_size = inputs[0].values.size()} {
    Random random(3);
    const Selection all =
        Selection::usable(inputs, targets, random.uniform_vector(recipe_.batch_size, 0.5, 2));
    const TargetCode code = TargetCode::fit(targets, all.rows, {});
    const Encoder encoder = Encoder::fit(inputs, all.rows, options);
    examples_ = {BoundEncoder(encoder, inputs).encode_all(), code.encode(targets, all, options)};
    architecture_ = choose_architecture(encoder, code, all.rows.size(), options);
    weights_ = architecture_.initial_weights(random);
    for (float& weight : weights_) weight += static_cast<float>(random.uniform(-0.2, 0.2));
  }

  bool make_sparse() {
    examples_.sparse = SparseInputs::of(examples_.encoded);
    return !examples_.sparse.rows.empty();
  }

  Rows rows() const { return examples_.targets.rows; }
  Trainer trainer(Solver solver = Solver::sgd) const {
    return {
        architecture_, recipe_, examples_, weights_, StochasticDescent(solver, weights_.size()), 5};
  }

  std::vector<double> gradient() const {
    Trainer stepped = trainer();
    stepped.step(rows(), 1);
    std::vector<double> result(weights_.size());
    for (std::size_t i = 0; i < result.size(); ++i) result[i] = weights_[i] - stepped.weights()[i];
    return result;
  }

  // The embedding and each layer are checked on their own, so that no large gradient hides a small
  // one. ReLU's kinks set the tolerance.
  void expect_gradient_of_loss(double tolerance) {
    const std::vector<double> exact = gradient();
    const auto check = [&](std::size_t first, std::size_t end) {
      double misses = 0, squares = 0;
      for (std::size_t i = first; i < end; ++i) {
        misses += std::pow(difference(i) - exact[i], 2);
        squares += exact[i] * exact[i];
      }
      EXPECT_LT(std::sqrt(misses / squares), tolerance) << "weights " << first << " to " << end;
    };
    check(0, architecture_.embedding.num_weights());
    for (const Layer& layer : architecture_.layers) check(layer.first, layer.end());
  }

 private:
  double loss() const {
    Trainer fresh = trainer();
    const Orthogonality measure = orthogonality(fresh.features(rows()));
    const double w = recipe_.orthogonality_weight;
    return (1 - w) * fresh.step(rows(), 0).loss / static_cast<double>(rows().size()) -
           w * (recipe_.measure == MeasureForm::covariance ? measure.covariance
                                                           : measure.correlation);
  }

  double difference(std::size_t index) {
    constexpr float kStep = 1e-3F;
    const float centre = weights_[index];
    weights_[index] = centre + kStep;
    const double above = loss();
    weights_[index] = centre - kStep;
    const double below = loss();
    weights_[index] = centre;
    return (above - below) / (2 * kStep);
  }

  Recipe recipe_;
  TrainingSet examples_;
  Architecture architecture_;
  AlignedVector<float> weights_;
};

Sample with_gaps(std::size_t rows) {
  Sample sample(rows);
  sample.inputs[0].values[1] = sample.inputs[2].values[2] = kMissing;
  return sample;
}

TEST(Gradient, MatchesFiniteDifferencesForEveryLayerAndActivation) {
  const Sample sample = with_gaps(20);
  for (const LayerKind layer : {LayerKind::dense, LayerKind::butterfly}) {
    for (const Activation activation : kActivations) {
      SCOPED_TRACE(std::string(choice_name(layer)).append(choice_name(activation)));
      Rig(sample.inputs, sample.grades,
          {.layer = layer, .hidden = {11, 5}, .activation = activation})
          .expect_gradient_of_loss(activation == Activation::relu ? 3e-2 : 1e-2);
    }
  }
}

TEST(Gradient, IncludesTheRewardInBothFormsForWideAndTallBatches) {
  const Sample sample = with_gaps(10);
  const Table two{sample.amounts[0], sample.inputs[1]};
  for (const MeasureForm form : {MeasureForm::covariance, MeasureForm::correlation}) {
    for (const std::size_t features : {4, 13}) {
      SCOPED_TRACE(features);
      Rig(sample.inputs, two,
          {.hidden = {6, features},
           .activation = Activation::tanh,
           .orthogonality_weight = 0.6,
           .measure = form})
          .expect_gradient_of_loss(3e-3);
    }
  }
}

TEST(Gradient, FollowsTheDropoutMask) {
  const Sample sample = with_gaps(20);
  Rig(sample.inputs, sample.amounts,
      {.hidden = {9, 5}, .activation = Activation::elu, .dropout = 0.3})
      .expect_gradient_of_loss(3e-3);
}

TEST(Gradient, IsFiniteForConstantInputsAndABatchOfOneRow) {
  Sample sample(12);
  sample.inputs = {Column::numbers("zeros", std::vector(12, 0.0)),
                   Column::numbers("sevens", std::vector(12, 7.0))};
  for (const MeasureForm form : {MeasureForm::covariance, MeasureForm::correlation}) {
    const Rig rig(
        sample.inputs, sample.grades,
        {.hidden = {5}, .more_rows_follow = true, .orthogonality_weight = 0.5, .measure = form});
    Trainer trainer = rig.trainer(Solver::adam);
    for (const std::size_t count : {12, 1}) {
      EXPECT_TRUE(std::isfinite(trainer.step(rig.rows().first(count), 0.1).loss));
      for (const float weight : trainer.weights()) ASSERT_TRUE(std::isfinite(weight));
    }
  }
}

// Nine cells in ten hold their column's background.
Table drawings(std::size_t rows, std::size_t cols) {
  Random random(8);
  Table table;
  for (std::size_t c = 0; c < cols; ++c) {
    table.push_back(Column::numbers(std::to_string(c), random.uniform_vector(rows, 0, 1)));
    for (double& x : table.back().values)
      x = random.below(10) == 0 ? x : static_cast<double>(c % 2);
  }
  return table;
}

TEST(Step, IsTheSameOnSparseInputsAndAllocatesNothingThere) {
  const Sample sample(37);
  const Table inputs = drawings(37, 150);
  for_each_simd_target([&] {
    for (const std::size_t width : {3, 251, 300}) {
      Rig rig(inputs, sample.grades, {.hidden = {width, 4}, .activation = Activation::elu});
      const std::vector<double> dense = rig.gradient();
      ASSERT_TRUE(rig.make_sparse());
      const std::vector<double> sparse = rig.gradient();
      for (std::size_t i = 0; i < dense.size(); ++i) ASSERT_NEAR(sparse[i], dense[i], 1e-4) << i;
      const ScopedThreads one(1);
      EXPECT_EQ(rig.gradient(), sparse);
      Trainer trainer = rig.trainer();
      const std::size_t before = allocations;
      for (const std::size_t count : {5, 37}) trainer.step(rig.rows().first(count), 0.01);
      EXPECT_EQ(allocations, before);
    }
  });
  EXPECT_TRUE(SparseInputs::of(Matrix<float>(Random(1).normal_matrix(37, 9).view())).rows.empty());
}

TEST(Step, AllocatesNothing) {
  const Sample sample(128);
  const ScopedThreads one(1);
  for (const LayerKind layer : {LayerKind::dense, LayerKind::butterfly}) {
    const std::size_t at_start = allocations;
    const Rig rig(
        sample.inputs, sample.grades,
        {.layer = layer, .hidden = {300, 40}, .orthogonality_weight = 0.1, .dropout = 0.1});
    Trainer trainer = rig.trainer(Solver::adam);
    trainer.step(rig.rows(), 0.01);  // A butterfly's plan takes its scratch memory here.
    const std::size_t before = allocations;
    ASSERT_GT(before, at_start);
    for (const std::size_t count : {128, 37, 1, 128}) trainer.step(rig.rows().first(count), 0.01);
    EXPECT_EQ(allocations, before);
  }
}

}  // namespace
}  // namespace orthonet::test
