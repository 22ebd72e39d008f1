#pragma once

#include <sys/wait.h>

#include <cstdlib>
#include <string>

#include "support/files.hpp"

namespace orthonet::test {

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

/// A test that runs the real program.
class ProgramTest : public FileTest {
 protected:
  /// Runs a shell command in the test's folder, with the program on the PATH as `orthonet`.
  Outcome shell(const std::string& command) const {
    const std::string line = "cd '" + folder.string() +
                             "' && PATH='" ORTHONET_PROGRAM_DIR "':$PATH && { " + command +
                             "\n} </dev/null >.out 2>.err";
    const int status = std::system(line.c_str());
    Outcome outcome{WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                    read_bytes(path(".out")), read_bytes(path(".err"))};
    std::filesystem::remove(path(".out"));
    std::filesystem::remove(path(".err"));
    return outcome;
  }

  Outcome succeed(const std::string& command) const {
    Outcome outcome = shell(command);
    EXPECT_EQ(outcome.status, 0) << command << '\n' << outcome.err;
    return outcome;
  }

  /// Expects one line that holds `cause`, a failing status, and no new file.
  void expect_refusal(const std::string& command, const std::string& cause) const {
    SCOPED_TRACE(command);
    const auto before = listing();
    const Outcome outcome = shell(command);
    EXPECT_THAT(outcome.status, testing::AnyOf(1, 2));
    EXPECT_THAT(outcome.err, testing::HasSubstr(cause));
    EXPECT_EQ(outcome.err.find('\n') + 1, outcome.err.size()) << outcome.err;
    EXPECT_EQ(listing(), before);
  }
};

}  // namespace orthonet::test
