#pragma once

namespace orthonet::cli {

/// From now on a signal that ends the program, a closed pipe included, first removes its unfinished
/// outputs.
void install_signal_handlers();

/// Makes the next Ctrl-C a request to stop, which `was_interrupted` reports. A second one ends the
/// program.
void defer_interrupt();
bool was_interrupted();

}  // namespace orthonet::cli
