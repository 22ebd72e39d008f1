#pragma once

#include <string_view>

// The C functions that an exported model is put together from, written for CFile::expand. They
// mirror the encoder, the embedding, the layers and the calibration.
namespace orthonet::device::parts {

inline constexpr std::string_view kSqrt = R"(/* For x of 1 or more, by Newton's method. */
static float $_sqrt(float x) {
  float scale = 1.0f;
  for (int i = 0; i < 64 && x > 4.0f; ++i) {
    x *= 0.25f;
    scale *= 2.0f;
  }
  float root = (x + 2.0f) / 3.0f;
  for (int i = 0; i < 3; ++i) root = 0.5f * (root + x / root);
  return scale * root;
}
)";

inline constexpr std::string_view kExp = R"(/* For x up to 0, as e^r / 2^n. */
static float $_exp(float x) {
  if (!(x > -21.0f)) return 0.0f;
  const int n = (int)(0.5f - 1.442695f * x);
  const float r = x + 0.6931472f * (float)n;
  const float tail = 1.0f / 6 + r * (1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720)));
  return (1.0f + r * (1.0f + r * (0.5f + r * tail))) / (float)(1UL << n);
}
)";

inline constexpr std::string_view kAsinh =
    R"(/* Halves the result until a short series is enough. */
static float $_asinh(float x) {
  float scale = 1.0f;
  for (; x * x > 0.0025f && scale < 1024.0f; scale *= 2.0f) {
    x /= $_sqrt(2.0f + 2.0f * $_sqrt(1.0f + x * x));
  }
  return scale * x * (1.0f - x * x * (1.0f / 6 - 0.075f * x * x));
}
)";

inline constexpr std::string_view kProbabilities =
    R"(/* The calibrated softmax. `best` is the place of the highest score. */
static void $_softmax(const float *scores, int best, float sharpness, float knee, float *y) {
  const float top = $_asinh(scores[best] / knee);
  float total = 0.0f;
  for (size_t i = 0; i < @_CLASSES; ++i) {
    y[i] = $_exp(sharpness * knee * ($_asinh(scores[i] / knee) - top));
    total += y[i];
  }
  for (size_t i = 0; i < @_CLASSES; ++i) y[i] /= total;
}
)";

inline constexpr std::string_view kScaled =
    R"(/* A number in units of its spread, or 0 if it is missing. */
static float $_scaled(float x, const float *scaling) {
  if (x != x) return 0.0f;
  x = (x - scaling[0]) * scaling[1] + scaling[2];
  return x > 1e6f ? 1e6f : x < -1e6f ? -1e6f : x;
}
)";

inline constexpr std::string_view kEmbedNumbers =
    R"(/* Each number interpolates between the rows of the two knots around it, and adds itself,
 * smoothly clipped, to its first channel. The row after the knots' is for a missing number. */
static void $_embed_numbers(const float *numbers, const float *rows, const float *gains, float *y) {{
  const float *knots = {knots};
  for (size_t f = 0; f < @_NUMBERS; ++f) {{
    const size_t count = {shapes}[f][0], channels = {shapes}[f][1];
    float *out = y + {shapes}[f][2];
    const float x = numbers[f] - {scalings}[f][0];
    const float scaled = $_scaled(numbers[f], {scalings}[f]);
    size_t below = count, above = count;
    float share = 0.0f;
    if (x == x) {{
      above = 0;
      while (above < count && x >= knots[above]) ++above;
      below = above > 0 ? above - 1 : 0;
      if (above == count) above = below;
      if (above > below) share = (x - knots[below]) / (knots[above] - knots[below]);
    }}
    for (size_t c = 0; c < channels; ++c) {{
      const float low = rows[below * channels + c], high = rows[above * channels + c];
      out[c] = low + share * (high - low);
    }}
    out[0] += gains[f] * scaled / $_sqrt(1.0f + scaled * scaled / 9.0f);
    knots += count;
    rows += (count + 1) * channels;
  }}
}}
)";

inline constexpr std::string_view kEmbedCategories =
    R"(/* After the rows of a category's levels come one for a missing and one for an unseen level. */
static void $_embed_categories(const int *categories, const float *rows, float *y) {{
  for (size_t f = 0; f < @_CATEGORIES; ++f) {{
    const size_t count = {shapes}[f][0], channels = {shapes}[f][1];
    float *out = y + {shapes}[f][2];
    size_t row = (size_t)categories[f];
    if (row >= count) row = categories[f] == @_MISSING ? count : count + 1;
    for (size_t c = 0; c < channels; ++c) out[c] = rows[row * channels + c];
    rows += (count + 2) * channels;
  }}
}}
)";

inline constexpr std::string_view kProduct = R"(/* The weights have a row for each output. */
static void $_multiply(const float *x, size_t inputs, const float *weights, size_t outputs,
                       float *y) {
  for (size_t j = 0; j < outputs; ++j, weights += inputs) {
    float sum = 0.0f;
    for (size_t i = 0; i < inputs; ++i) sum += weights[i] * x[i];
    y[j] = sum;
  }
}
)";

inline constexpr std::string_view kActivate =
    R"(static void $_{name}(float *y, const float *bias, size_t count) {{
  for (size_t i = 0; i < count; ++i) {{
    const float x = y[i] + bias[i];
    {statements}
  }}
}}
)";

}  // namespace orthonet::device::parts
