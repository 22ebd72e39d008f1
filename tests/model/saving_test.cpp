#include "model/samples.hpp"
#include "orthonet/model_files.hpp"
#include "support/files.hpp"

namespace orthonet::test {
namespace {

using SavedModel = FileTest;

TEST_F(SavedModel, PredictsBitForBitForEveryLayerAndActivation) {
  Sample sample(120);
  sample.inputs[0].values[3] = kMissing;
  for (const LayerKind layer : {LayerKind::dense, LayerKind::butterfly}) {
    for (const Activation activation : kActivations) {
      for (const Table* targets : {&sample.grades, &sample.amounts}) {
        const Model model = train(sample.inputs, *targets,
                                  {.layer = layer,
                                   .hidden = {21, 6},
                                   .activation = activation,
                                   .networks = 2,
                                   .epochs = 2});
        save(model, path("m"));
        const Model loaded = load_model(path("m"));
        const PredictOptions wanted{.probabilities = targets == &sample.grades, .features = true};
        const Prediction expected = model.predict(sample.inputs, wanted);
        const Prediction actual = loaded.predict(sample.inputs, wanted);
        EXPECT_EQ(actual.labels, expected.labels);
        EXPECT_EQ(actual.values, expected.values);
        EXPECT_EQ(actual.features, expected.features);
        EXPECT_TRUE(serialize(loaded) == read_bytes(path("m")));
      }
    }
  }
}

// The fixtures are never written again: every later release must read them so. The expected values
// were worked out in NumPy from docs/file-format.md.
TEST_F(SavedModel, OpensTheFirstVersion) {
  const std::vector<std::string> colours{"red", "mauve"}, days{"2024-02-10", ""};
  const Table rows{Column::numbers("x", {0.25, kMissing}), Column::text("colour", colours),
                   Column::text("day", days)};
  const auto expect_values = [](const Matrix<double>& actual, const std::vector<double>& expected) {
    EXPECT_THAT(std::vector(actual.values().begin(), actual.values().end()),
                testing::Pointwise(testing::DoubleNear(1e-4), expected));
  };
  const Model dense = load_model(ORTHONET_FIXTURE_DIR "/classifier-v1.safetensors");
  EXPECT_THAT(dense.classes(), testing::ElementsAre("fair", "high", "low"));
  expect_values(probabilities(dense, rows), {0.24495, 0.03611, 0.71894, 0.34851, 0.31491, 0.33657});
  const Model butterfly = load_model(ORTHONET_FIXTURE_DIR "/regression-v1.safetensors");
  expect_values(butterfly.predict(rows).values, {0.77508, 1.33451});
}

TEST_F(SavedModel, IsRefusedWhenDamagedOrOfAnotherKind) {
  std::string bytes = read_bytes(ORTHONET_FIXTURE_DIR "/classifier-v1.safetensors");
  write("short", bytes.substr(0, bytes.size() - 1));
  bytes.back() ^= 1;
  write("damaged", bytes);
  for (const char* name : {"short", "damaged"}) {
    EXPECT_THAT(error_of([&] { load_model(path(name)); }), testing::HasSubstr(path(name)));
  }
  EXPECT_THAT(error_of([] { load_model(ORTHONET_FIXTURE_DIR "/transform-v1.safetensors"); }),
              testing::HasSubstr("transform, not a model"));
}

}  // namespace
}  // namespace orthonet::test
