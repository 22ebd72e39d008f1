#include <string>

#include "commands.hpp"
#include "core/checks.hpp"
#include "io/model_file.hpp"
#include "io/output_file.hpp"
#include "io/tensor_file.hpp"
#include "models.hpp"
#include "orthonet/export.hpp"
#include "orthonet/files.hpp"
#include "orthonet/svg.hpp"
#include "transforms.hpp"

namespace orthonet::cli {
namespace {

struct InspectOptions {
  std::string path;
  std::string svg;
  std::string wiring;
  std::string weights;
  std::string dense;
};

template <class Subject>
Report with_cost(const Subject& subject) {
  Report report = describe(subject);
  const Report cost = export_cost(subject);
  for (const auto& [name, value] : cost.entries()) report.set(name, value);
  return report;
}

void inspect_transform(const Transform& transform, const InspectOptions& options,
                       Context& context) {
  context.will_read(options.path);
  for (const std::string& path : {options.svg, options.wiring, options.weights, options.dense}) {
    if (!path.empty()) context.will_write(path);
  }
  if (!options.svg.empty()) write_file(options.svg, to_svg(transform));
  if (!options.wiring.empty()) save_wiring(transform.wiring(), options.wiring);
  if (!options.weights.empty()) {
    save_array(MatrixView(transform.weights().data(), transform.wiring().num_trainable(),
                          weights_per_butterfly(transform.neuron())),
               options.weights);
  }
  if (!options.dense.empty()) save_array(transform.to_dense(), options.dense);
  context.print(with_cost(transform));
}

void run(const InspectOptions& options, Context& context) {
  const auto saved = get_saved(TensorFile::load(options.path));
  if (const auto* model = std::get_if<Model>(&saved)) {
    if (!(options.svg + options.wiring + options.weights + options.dense).empty()) {
      fail("{}: is a model; --svg, --wiring, --weights and --dense are for transforms",
           options.path);
    }
    return context.print(with_cost(*model));
  }
  inspect_transform(std::get<Transform>(saved), options, context);
}

}  // namespace

void add_inspect(Command& program) {
  Command command =
      program.subcommand("inspect", "Show what a saved file holds, and how it was made",
                         "orthonet inspect t.safetensors\n"
                         "orthonet inspect t.safetensors --svg graph.svg");
  auto& options = command.make_options<InspectOptions>();
  const auto add_file = [&](const std::string& name, std::string& path, const std::string& help) {
    return command.option(name, path, help).value_name("FILE");
  };
  add_file("file", options.path, "A .safetensors file that orthonet wrote").required();
  add_file("--svg", options.svg, "Draw a transform's flow graph");
  add_file("--wiring", options.wiring, "Write its wiring as JSON, for fit --wiring");
  add_file("--weights", options.weights, "Write its weights, a row for each butterfly");
  add_file("--dense", options.dense, "Write its matrix, a row for each output");
  command.on_run([&options](Context& context) { run(options, context); });
}

}  // namespace orthonet::cli
