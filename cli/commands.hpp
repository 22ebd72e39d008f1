#pragma once

#include "command.hpp"

namespace orthonet::cli {

// Each declares one subcommand, and lives in the file of that name.
void add_make(Command& program);
void add_fit(Command& program);
void add_factorize(Command& program);
void add_diagonalize(Command& program);
void add_decorrelate(Command& program);
void add_apply(Command& program);
void add_train(Command& program);
void add_predict(Command& program);
void add_evaluate(Command& program);
void add_inspect(Command& program);
void add_export(Command& program);
void add_bench(Command& program);
void add_reproduce(Command& program);
void add_reproduce_features(Command& reproduce_command);
void add_reproduce_transforms(Command& reproduce_command);

}  // namespace orthonet::cli
