// The defaults. They depend on the numbers of rows and outputs and the kind of input, and no more.

#include "model/recipe.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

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

std::vector<std::size_t> default_widths(const Encoder& encoder, const TargetCode& target,
                                        std::size_t rows, LayerKind layer) {
  // Least squares needs room beyond one feature for each class.
  const std::size_t features = round_up(2 * target.num_outputs(), 32);
  if (layer == LayerKind::butterfly) {
    const std::size_t inputs = Embedding(encoder).num_outputs();
    const std::size_t width =
        std::max(features, std::clamp<std::size_t>(std::bit_ceil(inputs), 256, 1024));
    return encoder.scaling == Scaling::shared ? std::vector{width} : std::vector{width, width};
  }
  if (is_large_array(encoder, rows)) return {384, std::max<std::size_t>(features, 128)};
  const std::size_t width = std::max<std::size_t>(features, target.num_outputs() > 8 ? 256 : 128);
  return {width, width, features};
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
  for (const std::size_t width : options.hidden.empty()
                                     ? default_widths(encoder, target, rows, options.layer)
                                     : options.hidden) {
    if (options.layer == LayerKind::butterfly) {
      architecture.add_butterfly(width, activation);
    } else {
      architecture.add_layer(width, activation);
    }
  }
  architecture.add_layer(target.num_outputs(), Activation::identity);
  return architecture;
}

std::size_t choose_networks(const Encoder& encoder, std::size_t rows, const TrainOptions& options) {
  if (options.networks) return *options.networks;
  const bool is_shaped_by_user = !options.hidden.empty() || options.layer != LayerKind::dense;
  if (is_shaped_by_user || is_large_array(encoder, rows)) return 1;
  return 2 * std::clamp<std::size_t>(12000 / rows, 1, 4);
}

Recipe choose_recipe(const ModelState& model, std::size_t rows, const TrainOptions& options) {
  const Architecture& architecture = model.architecture;
  const Encoder& encoder = model.encoder;
  const std::size_t networks = model.networks.size();
  const bool is_butterfly = architecture.layers[0].wiring.has_value();
  const bool is_wide = architecture.num_features() > kManyFeatures;
  const bool is_array = is_large_array(encoder, rows);
  const auto count = static_cast<double>(rows);

  Recipe recipe{.solver = options.solver,
                .schedule = options.schedule,
                .momentum = options.momentum,
                .measure = options.measure};
  const std::size_t batch =
      std::clamp<std::size_t>(std::bit_floor(std::size_t(rows / 16)), 32, 256);
  recipe.batch_size = std::min(rows, options.batch_size.value_or(is_array ? 128 : batch));
  const double epochs = is_array ? 3000 / std::sqrt(count) : 4000 / std::sqrt(count);
  recipe.epochs = options.epochs.value_or(
      std::clamp(static_cast<std::size_t>(epochs), std::size_t{4}, std::size_t(100)));

  double rate = is_butterfly ? 1e-2 : is_array ? 2e-3 : 5e-3;
  if (options.schedule == Schedule::constant) rate /= 4;
  recipe.learning_rate =
      options.learning_rate.value_or(options.solver == Solver::sgd ? 0.05 : rate);
  const bool is_adam = options.solver == Solver::adam;
  recipe.weight_decay = options.weight_decay.value_or(is_adam ? 0.05 : 0);
  recipe.dropout = options.dropout.value_or(is_adam ? 0.1 : 0);
  recipe.label_smoothing = options.label_smoothing.value_or(is_adam ? 0.1 : 0);
  recipe.orthogonality_weight = options.orthogonality_weight.value_or(is_wide ? 0 : 0);
  recipe.averaging = 0;
  recipe.patience = options.patience;
  recipe.tolerance = 0;

  const double share = 1 / static_cast<double>(networks);
  const double usual = std::min(networks >= 8 ? share : 0.1, kMostValidationRows / count);
  recipe.validation_fraction =
      std::min(share, options.validation_fraction.value_or(rows < kFewestToValidate ? 0 : usual));
  return recipe;
}

}  // namespace orthonet
