#include <cstdio>
#include <exception>
#include <orthonet/orthonet.hpp>
#include <random>

int main() try {
  using namespace orthonet;

  std::mt19937 engine(1);
  std::normal_distribution<double> normal;
  Matrix<double> inputs(40, 256);
  for (double& value : inputs.values()) value = normal(engine);
  const Matrix<double> targets = Transform::known("dct2", 256)(inputs);

  save(fit(inputs, targets, {.wiring = Wiring::named("dct2", 256)}), "dct.safetensors");

  const Transform learned = load_transform("dct.safetensors");
  std::puts(learned.report().text("verdict").c_str());
  Matrix<float> rows(inputs.view());
  learned.apply(rows, rows);  // In place, in float32.
  return learned.report().flag("poor_fit") ? 1 : 0;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
