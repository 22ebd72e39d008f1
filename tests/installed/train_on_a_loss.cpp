#include <cstdio>
#include <exception>
#include <orthonet/orthonet.hpp>

int main() try {
  using namespace orthonet;
  const Matrix<double> x{{0.5, 0.5, 0.5, 0.5}};

  TrainingPlan<double> plan(Wiring::butterfly(x.cols()), Neuron::rotation);
  Matrix<double> y(x.rows(), x.cols());
  std::vector<double> angles(plan.num_weights(), 0.1);

  // Makes the outputs sparse, by raising the sum of their fourth powers.
  const auto objective = [&](std::span<const double> point, std::span<double> gradient) {
    plan.set_weights(point);
    plan.forward(x, y);
    double loss = 0;
    for (double& value : y.values()) {
      loss -= value * value * value * value;
      value *= -4 * value * value;
    }
    plan.backward(x, y, {}, gradient);
    return loss;
  };
  const MinimizeSummary summary = minimize(objective, angles);

  // All of the unit energy is in one output.
  return summary.value < -0.999 ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
