#include "core/random.hpp"

#include <cmath>
#include <numbers>
#include <numeric>

namespace orthonet {

double Random::normal() {
  const double radius = std::sqrt(-2 * std::log(1 - uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

std::vector<std::size_t> Random::permutation(std::size_t size) {
  std::vector<std::size_t> order(size);
  std::iota(order.begin(), order.end(), std::size_t{0});
  shuffle(std::span(order));
  return order;
}

std::vector<double> Random::uniform_vector(std::size_t size, double low, double high) {
  std::vector<double> result(size);
  for (double& x : result) x = uniform(low, high);
  return result;
}

Matrix<double> Random::uniform_matrix(std::size_t rows, std::size_t cols, double low, double high) {
  Matrix<double> result(rows, cols);
  for (double& x : result.values()) x = uniform(low, high);
  return result;
}

Matrix<double> Random::normal_matrix(std::size_t rows, std::size_t cols) {
  Matrix<double> result(rows, cols);
  for (double& x : result.values()) x = normal();
  return result;
}

}  // namespace orthonet
