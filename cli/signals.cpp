#include "signals.hpp"

#include <atomic>
#include <csignal>

#include "io/output_file.hpp"

namespace orthonet::cli {
namespace {

std::atomic<bool> deferring;
std::atomic<bool> interrupted;

void handle_signal(int number) {
  if (number == SIGINT && deferring && !interrupted.exchange(true)) return;
  remove_unfinished_outputs();
  std::signal(number, SIG_DFL);
  std::raise(number);
}

}  // namespace

void install_signal_handlers() {
  struct sigaction action{};
  action.sa_handler = handle_signal;
  action.sa_flags = SA_RESTART;
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    struct sigaction inherited{};
    sigaction(number, nullptr, &inherited);
    // nohup and background jobs ask for a signal to be ignored. A closed pipe always ends us.
    if (inherited.sa_handler != SIG_IGN || number == SIGPIPE) sigaction(number, &action, nullptr);
  }
  std::signal(SIGXFSZ, SIG_IGN);  // A file-size limit then fails the write, as a full disk does.
}

void defer_interrupt() {
  deferring = true;
}

bool was_interrupted() {
  return interrupted;
}

}  // namespace orthonet::cli
