#include "command.hpp"
#include "commands.hpp"

namespace orthonet::cli {
namespace {

void add_subcommands(Command& program) {
  add_make(program);
  add_fit(program);
  add_factorize(program);
  add_diagonalize(program);
  add_decorrelate(program);
  add_apply(program);
  add_train(program);
  add_predict(program);
  add_evaluate(program);
  add_inspect(program);
  add_export(program);
  add_bench(program);
  add_reproduce(program);
}

}  // namespace
}  // namespace orthonet::cli

int main(int argc, char** argv) {
  return orthonet::cli::Command::run_program(argc, argv, orthonet::cli::add_subcommands);
}
