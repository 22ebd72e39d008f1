#include "commands.hpp"

namespace orthonet::cli {

void add_reproduce(Command& program) {
  Command command = program.subcommand("reproduce", "Run the experiments of the two papers",
                                       "orthonet reproduce transforms");
  add_reproduce_transforms(command);
}

}  // namespace orthonet::cli
