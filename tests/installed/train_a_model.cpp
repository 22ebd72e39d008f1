#include <cstdio>
#include <exception>
#include <fstream>
#include <orthonet/orthonet.hpp>

int main() try {
  using namespace orthonet;

  std::ofstream table("table.csv");
  table << "length,size\n";
  for (int length = 0; length < 100; ++length) {
    table << length << (length < 50 ? ",short\n" : ",long\n");
  }
  table.close();

  Table inputs = load_table("table.csv");
  const Table targets{inputs.back()};
  inputs.pop_back();
  const Model model = train(inputs, targets, {.seed = 1});
  const Prediction prediction = model.predict(inputs, {.probabilities = true, .features = true});
  save(model, "m.safetensors");

  const auto label = [&](std::size_t row) { return model.classes()[prediction.labels[row]]; };
  return label(0) == "short" && label(99) == "long" ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
