#include <string>

#include "commands.hpp"
#include "models.hpp"
#include "orthonet/model_files.hpp"

namespace orthonet::cli {
namespace {

struct EvaluateArguments {
  std::string model;
  DataOptions data;
  bool importances = false;
};

void run(const EvaluateArguments& options, Context& context) {
  const Model model = load_model(options.model);
  const LabelledRows rows(options.data, model, context);
  Report report = evaluate(model, rows.inputs(), rows.targets());
  if (options.importances) {
    for (const auto& [column, error_increase] :
         column_importances(model, rows.inputs(), rows.targets(), context.seed)) {
      report.set("importance of " + column, error_increase);
    }
  }
  context.print(report);
}

}  // namespace

void add_evaluate(Command& program) {
  Command command = program.subcommand("evaluate", "Score a model on labelled rows",
                                       "orthonet evaluate m.safetensors test.csv --importances\n"
                                       "orthonet evaluate m.safetensors images.idx labels.idx");
  auto& options = command.make_options<EvaluateArguments>();
  command.option("model", options.model, "What train wrote").value_name("FILE").required();
  add_data_options(command, options.data);
  command.flag("--importances", options.importances,
               "How much the error grows when each column is shuffled");
  command.on_run([&options](Context& context) { run(options, context); });
}

}  // namespace orthonet::cli
