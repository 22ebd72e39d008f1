#pragma once

#include <array>
#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "core/random.hpp"
#include "orthonet/train.hpp"

namespace orthonet::test {

inline constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();
inline constexpr std::array kActivations{Activation::identity, Activation::relu, Activation::elu,
                                         Activation::tanh, Activation::logistic};

/// Two numbers and a category, which determine an amount and, by its size, one of three grades.
struct Sample {
  explicit Sample(std::size_t rows, std::uint64_t seed = 1) {
    const std::array<std::string, 3> colours{"red", "green", "blue"};
    Random random(seed);
    const auto x = random.uniform_vector(rows, -1, 1), y = random.uniform_vector(rows, -1, 1);
    std::vector<std::string> colour, grade;
    std::vector<double> amount;
    for (std::size_t r = 0; r < rows; ++r) {
      const std::size_t shade = random.below(3);
      colour.push_back(colours[shade]);
      amount.push_back(2 * x[r] * x[r] + y[r] + static_cast<double>(shade) / 2);
      grade.emplace_back(amount[r] < 0.7 ? "low" : amount[r] < 1.6 ? "fair" : "high");
    }
    inputs = {Column::numbers("x", x), Column::numbers("y", y), Column::text("colour", colour)};
    amounts = {Column::numbers("amount", amount)};
    grades = {Column::text("grade", grade)};
  }

  Table inputs;
  Table amounts;
  Table grades;
};

/// A model small enough to train in milliseconds.
inline TrainOptions quick(std::size_t epochs = 20) {
  return {.hidden = {24, 12}, .epochs = epochs};
}

inline Matrix<double> probabilities(const Model& model, const Inputs& inputs) {
  return model.predict(inputs, {.probabilities = true}).values;
}

}  // namespace orthonet::test
