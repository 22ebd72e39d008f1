#include "command.hpp"
#include "commands.hpp"

namespace orthonet::cli {
namespace {

void add_subcommands([[maybe_unused]] Command& program) {}

}  // namespace
}  // namespace orthonet::cli

int main(int argc, char** argv) {
  return orthonet::cli::Command::run_program(argc, argv, orthonet::cli::add_subcommands);
}
