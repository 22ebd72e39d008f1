#include "model/embedding.hpp"

#include <algorithm>
#include <cmath>

#include "core/arithmetic.hpp"

namespace orthonet {

Embedding::Embedding(const Encoder& encoder) {
  if (encoder.scaling == Scaling::shared) {
    outputs_ = encoder.fields.size();
    return;
  }
  weights_ = encoder.fields.size();
  for (const Field& field : encoder.fields) {
    const std::size_t places = encoder.num_places(field);
    const bool is_number = !field.knots.empty();
    const std::size_t below =
        std::ranges::lower_bound(field.knots, field.centre) - field.knots.begin();
    const FieldTable table{.channels = field.channels,
                           .places = places,
                           .is_number = is_number,
                           .anchor = is_number ? std::min(below, places - 1) : 0,
                           .step = static_cast<float>(1 / std::sqrt(places + 1)),
                           .first_output = outputs_,
                           .first_row = rows_,
                           .first_weight = weights_};
    tables_.push_back(table);
    outputs_ += table.channels;
    rows_ += table.rows();
    weights_ += table.rows() * table.channels;
  }
}

std::size_t Embedding::stride() const {
  return round_up(outputs_ + kMaxChannels, 16);
}

// A few levels start one-hot, and many at random. The row for unseen levels stays at zero.
void Embedding::initialise(std::span<float> weights, Random& random) const {
  std::fill_n(weights.begin(), num_weights(), 0.0F);
  std::fill_n(weights.begin(), num_gains(), 1.0F);
  for (const FieldTable& table : tables_) {
    if (table.is_number) continue;
    if (table.places <= table.channels) {
      for (std::size_t c = 0; c < table.channels; ++c) weights[table.weight(c) + c] = 1;
      continue;
    }
    for (float& weight : weights.subspan(table.first_weight, table.places * table.channels)) {
      weight = static_cast<float>(0.2 * random.normal());
    }
  }
}

void Embedding::fill_lookup(std::span<const float> weights, Lookup& lookup) const {
  for (const FieldTable& table : tables_) {
    Channels* rows = &lookup[table.first_row];
    for (std::size_t r = table.is_number ? table.places : 0; r < table.rows(); ++r) {
      std::copy_n(&weights[table.weight(r)], table.channels, rows[r].begin());
    }
    if (!table.is_number) continue;
    const auto rise = [&](std::size_t from, std::size_t to) {
      for (std::size_t c = 0; c < table.channels; ++c) {
        rows[to][c] = rows[from][c] + table.step * weights[table.weight(to) + c];
      }
    };
    for (std::size_t r = table.anchor + 1; r < table.places; ++r) rise(r - 1, r);
    for (std::size_t r = table.anchor; r > 0; --r) rise(r, r - 1);
  }
}

void Embedding::forward(std::span<const float> weights, const Lookup& lookup,
                        std::span<const float> encoded, float* outputs) const {
  if (tables_.empty()) std::ranges::copy(encoded, outputs);
  for (std::size_t f = 0; f < tables_.size(); ++f) {
    const float place = encoded[2 * f + 1];
    const auto below = static_cast<std::int32_t>(place);
    const float share = place - static_cast<float>(below);
    const Channels low = lookup[tables_[f].first_row + below];
    const Channels high = lookup[tables_[f].first_row + below + 1];
    float* target = outputs + tables_[f].first_output;
    for (std::size_t c = 0; c < kMaxChannels; ++c) target[c] = low[c] + share * (high[c] - low[c]);
    target[0] += weights[f] * encoded[2 * f];
  }
}

void Embedding::backward(MatrixView<const float> encoded, Rows rows,
                         MatrixView<const float> output_gradient, Lookup& scratch,
                         std::span<float> gradient) const {
  std::ranges::fill(scratch, Channels{});
  std::fill_n(gradient.begin(), num_weights(), 0.0F);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::span row = encoded.row(rows[i]);
    for (std::size_t f = 0; f < tables_.size(); ++f) {
      const auto below = static_cast<std::int32_t>(row[2 * f + 1]);
      const float share = row[2 * f + 1] - static_cast<float>(below);
      Channels pull;
      std::copy_n(&output_gradient(i, tables_[f].first_output), kMaxChannels, pull.begin());
      Channels* pair = &scratch[tables_[f].first_row + below];
      for (std::size_t c = 0; c < kMaxChannels; ++c) pair[0][c] += (1 - share) * pull[c];
      for (std::size_t c = 0; c < kMaxChannels; ++c) pair[1][c] += share * pull[c];
      gradient[f] += pull[0] * row[2 * f];
    }
  }
  for (const FieldTable& table : tables_) {
    Channels* sums = &scratch[table.first_row];
    for (std::size_t r = table.is_number ? table.places : 0; r < table.rows(); ++r) {
      std::copy_n(sums[r].begin(), table.channels, &gradient[table.weight(r)]);
    }
    if (!table.is_number) continue;
    const auto pass_inwards = [&](std::size_t from, std::size_t to) {
      for (std::size_t c = 0; c < table.channels; ++c) {
        gradient[table.weight(from) + c] = table.step * sums[from][c];
        sums[to][c] += sums[from][c];
      }
    };
    for (std::size_t r = table.places - 1; r > table.anchor; --r) pass_inwards(r, r - 1);
    for (std::size_t r = 0; r < table.anchor; ++r) pass_inwards(r, r + 1);
  }
}

}  // namespace orthonet
