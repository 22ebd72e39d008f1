#include "commands.hpp"

namespace orthonet::cli {

void add_reproduce(Command& program) {
  Command command = program.subcommand("reproduce", "Run the experiments of the two papers",
                                       "orthonet reproduce transforms\n"
                                       "orthonet reproduce features -o results");
  add_reproduce_transforms(command);
  add_reproduce_features(command);
}

}  // namespace orthonet::cli
