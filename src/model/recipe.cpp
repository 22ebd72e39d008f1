// The defaults. They depend on the numbers of rows and outputs and the kind of input, and no more.

#include "model/recipe.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "core/arithmetic.hpp"
#include "core/checks.hpp"

namespace orthonet {
namespace {

constexpr std::size_t kMaxWidth = std::size_t{1} << 20;
constexpr std::size_t kMaxNetworks = 256;
// With fewer rows than this, holding some out costs more than it tells.
constexpr std::size_t kFewestToValidate = 30;
constexpr double kMostValidationRows = 3000;

void require_share(std::optional<double> value, std::string_view name, bool may_be_one = false) {
  if (!value || (*value >= 0 && *value < 1) || (may_be_one && *value == 1)) return;
  fail("the {} is {}; it must be from 0 to {}1", name, *value, may_be_one ? "" : "below ");
}

void require_not_negative(std::optional<double> value, std::string_view name) {
  if (!value || (*value >= 0 && std::isfinite(*value))) return;
  fail("the {} is {}; it must be finite and not negative", name, *value);
}

void require_count(std::optional<std::size_t> value, std::string_view name, std::size_t most) {
  if (!value || (*value >= 1 && *value <= most)) return;
  fail("the {} is {}; it must be from 1 to {}", name, *value, most);
}

bool is_large_array(const Encoder& encoder, std::size_t rows) {
  return encoder.scaling == Scaling::shared && rows * encoder.fields.size() >= 2'000'000;
}

std::vector<std::size_t> butterfly_widths(const Encoder& encoder) {
  const std::size_t inputs = Embedding(encoder).num_outputs();
  const std::size_t width = std::clamp<std::size_t>(std::bit_ceil(inputs), 256, 1024);
  return encoder.scaling == Scaling::shared ? std::vector{width} : std::vector{width, width};
}

// Least squares needs room beyond one feature for each class.
std::vector<std::size_t> dense_widths(const Encoder& encoder, std::size_t outputs,
                                      std::size_t rows) {
  const std::size_t features = round_up(2 * outputs, 32);
  if (is_large_array(encoder, rows)) return {512, std::max<std::size_t>(features, 128), features};
  const std::size_t width =
      std::max(features, std::clamp<std::size_t>(round_up(16 * outputs, 64), 128, 256));
  return {width, width, features};
}

std::size_t default_epochs(std::size_t rows, bool is_butterfly) {
  const double epochs = (is_butterfly ? 3000 : 4000) / std::sqrt(static_cast<double>(rows));
  return std::clamp<std::size_t>(static_cast<std::size_t>(epochs), 12, 100);
}

double default_rate(const TrainOptions& options, bool is_dense_array) {
  if (options.solver == Solver::sgd) return 0.05;
  const double peak = is_dense_array ? 2e-3 : 5e-3;
  return options.schedule == Schedule::constant ? peak / 4 : peak;
}

// At 0.05 the reward costs accuracy where the error is small. A regression's loss can fall far
// lower than a smoothed cross-entropy, so there it must weigh less still.
double default_reward(const ModelState& model) {
  if (model.architecture.num_features() > kManyFeatures) return 0;
  return model.target.task == Task::classification ? 0.003 : 0.001;
}

}  // namespace

TrainOptions TrainOptions::incremental() {
  return {.more_rows_follow = true,
          .schedule = Schedule::constant,
          .epochs = 1,
          .validation_fraction = 0,
          .head = HeadKind::trained};
}

void validate(const TrainOptions& options) {
  for (const std::size_t width : options.hidden)
    require_count(width, "width of a layer", kMaxWidth);
  require_count(options.networks, "number of networks", kMaxNetworks);
  require_count(options.epochs, "number of epochs", std::numeric_limits<std::uint32_t>::max());
  require_count(options.batch_size, "batch size", std::numeric_limits<std::uint32_t>::max());
  require_share(options.orthogonality_weight, "orthogonality weight", true);
  require_share(options.label_smoothing, "label smoothing");
  require_share(options.momentum, "momentum");
  require_share(options.dropout, "dropout");
  require_share(options.validation_fraction, "validation fraction");
  require_not_negative(options.learning_rate, "learning rate");
  require_not_negative(options.weight_decay, "weight decay");
  require_not_negative(options.ridge, "ridge");
}

Architecture choose_architecture(const Encoder& encoder, const TargetCode& target, std::size_t rows,
                                 const TrainOptions& options) {
  Architecture architecture{Embedding(encoder)};
  const Activation activation = options.activation.value_or(Activation::relu);
  const std::size_t outputs = target.num_outputs();
  const bool is_given = !options.hidden.empty();
  if (options.layer == LayerKind::dense) {
    for (const std::size_t width :
         is_given ? options.hidden : dense_widths(encoder, outputs, rows)) {
      architecture.add_layer(width, activation);
    }
  } else {
    for (const std::size_t width : is_given ? options.hidden : butterfly_widths(encoder)) {
      architecture.add_butterfly(width, activation);
    }
    // Least squares makes poor use of a butterfly's outputs. This layer costs little more than a
    // head on those would, and gives it features that it can use.
    if (!is_given) architecture.add_layer(round_up(outputs + outputs / 2, 16), activation);
  }
  architecture.add_layer(outputs, Activation::identity);
  return architecture;
}

std::size_t choose_networks(const Encoder& encoder, std::size_t rows, const TrainOptions& options) {
  if (options.networks) return *options.networks;
  const bool is_shaped_by_user = !options.hidden.empty() || options.layer != LayerKind::dense;
  if (is_shaped_by_user || is_large_array(encoder, rows)) return 1;
  // An even number, so that two cores finish together.
  std::size_t networks = 2 * std::clamp<std::size_t>(12000 / rows, 1, 4);
  while (static_cast<double>(networks) * options.validation_fraction.value_or(0) > 1) --networks;
  return networks;
}

Recipe choose_recipe(const ModelState& model, std::size_t rows, const TrainOptions& options) {
  const std::size_t networks = model.networks.size();
  const bool is_butterfly = model.architecture.layers[0].wiring.has_value();
  const bool is_dense_array = !is_butterfly && is_large_array(model.encoder, rows);
  // SGD is the paper's, which has no regularisation.
  const bool is_adam = options.solver == Solver::adam;
  // A butterfly has few weights, and a huge table is seen too seldom to be learned by heart.
  const bool drops = is_adam && !is_butterfly && (is_dense_array || rows < 100'000);
  const std::size_t batch =
      is_dense_array ? 128 : std::clamp<std::size_t>(std::bit_floor(rows / 16), 32, 256);

  Recipe recipe{
      .solver = options.solver,
      .schedule = options.schedule,
      .learning_rate = options.learning_rate.value_or(default_rate(options, is_dense_array)),
      .butterfly_pace = is_adam ? 8.0 : 1,
      .momentum = options.momentum,
      .weight_decay = options.weight_decay.value_or(is_adam ? 0.05 : 0),
      .dropout = options.dropout.value_or(drops ? 0.1 : 0),
      .label_smoothing = options.label_smoothing.value_or(is_adam ? 0.1 : 0),
      .orthogonality_weight = options.orthogonality_weight.value_or(default_reward(model)),
      .measure = options.measure,
      .epochs = options.epochs.value_or(default_epochs(rows, is_butterfly)),
      .batch_size = std::min(rows, options.batch_size.value_or(batch))};

  const double share = 1 / static_cast<double>(networks);
  const double usual =
      std::min(networks >= 8 ? share : 0.1, kMostValidationRows / static_cast<double>(rows));
  if (options.validation_fraction > share) {
    fail("{} networks hold out different rows, so each can hold out at most {:.3g} of them",
         networks, share);
  }
  recipe.validation_fraction =
      options.validation_fraction.value_or(rows < kFewestToValidate ? 0 : std::min(share, usual));
  return recipe;
}

}  // namespace orthonet
