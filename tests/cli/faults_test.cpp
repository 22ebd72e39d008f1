// What every subcommand does when its surroundings, or its arguments, work against it.

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <string>
#include <vector>

#include "support/program.hpp"

namespace orthonet::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kQuickly = " --target y --epochs 2 --hidden 4 --networks 1";

struct Job {
  std::string command;  // Lacks only the output's name.
  std::string input;
};

class Faults : public ProgramTest {
 protected:
  Faults() {
    write("x.csv", "a,b,y\n2.5,1,3\n1,4.5,0\n3,0,7.5\n");
    succeed(std::string("orthonet make random --size 3 -o t && orthonet train x.csv -o m") +
            kQuickly);
  }

  const std::vector<Job> jobs{{"orthonet apply t x.csv -o", "t"},
                              {"orthonet apply t x.csv --columns 3,2,1 -o", "x.csv"},
                              {"orthonet fit - x.csv <x.csv -o", "x.csv"},
                              {"orthonet factorize x.csv -o", "x.csv"},
                              {"orthonet diagonalize x.csv -o", "x.csv"},
                              {"orthonet decorrelate x.csv -o", "x.csv"},
                              {fmt::format("orthonet train x.csv{} -o", kQuickly), "x.csv"},
                              {"orthonet predict m x.csv -o", "x.csv"},
                              {"orthonet predict m x.csv -o", "m"},
                              {"orthonet inspect t --svg", "t"},
                              {"orthonet inspect t --wiring", "t"},
                              {"orthonet export t -o", "t"}};
};

TEST_F(Faults, NoOutputDestroysAnInputOrAnotherOutput) {
  const std::string inputs = succeed("cat t m x.csv").out;
  for (const auto& [command, input] : jobs) {
    succeed("ln -sf " + input + " link.c");
    expect_refusal(command + " link.c", "is an input");
  }
  expect_refusal("orthonet apply t x.csv >>x.csv", "x.csv: is an input");
  expect_refusal("orthonet inspect t --svg both --dense ./both", "two outputs");
  EXPECT_TRUE(succeed("cat t m x.csv").out == inputs);
  succeed("orthonet train x.csv --from m --epochs 1 -o m && orthonet apply t x.csv -o x.csv");
}

// The limit on a file's size would stop the message too, so that goes through a pipe.
TEST_F(Faults, AFullDiskKeepsThePreviousFile) {
  write("out.c", "previous");
  const auto before = listing();
  for (const Job& job : jobs) {
    EXPECT_THAT(succeed("(ulimit -f 0; " + job.command + " out.c; echo status $?) 2>&1 | cat").out,
                AllOf(HasSubstr("out.c: cannot be written"), HasSubstr("status 1")));
    EXPECT_EQ(read_bytes(path("out.c")), "previous") << job.command;
    EXPECT_EQ(listing(), before) << job.command;
  }
}

TEST_F(Faults, AClosedPipeEndsEverySubcommandQuietly) {
  for (const Job& job : jobs) {
    const Outcome outcome =
        shell("mkfifo p; exec 3<>p 4>p 3<&-; rm p; " + job.command + " o.c >&4");
    EXPECT_EQ(outcome.status, 128 + SIGPIPE) << job.command;
    EXPECT_THAT(outcome.err, Not(HasSubstr("orthonet:")));
  }
}

TEST_F(Faults, ATerminalIsGivenNoControlCharacters) {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
  ASSERT_TRUE(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);
  write("new.csv", "a,b,name\n1,2,\x1b[2Jx\n");
  succeed(fmt::format("orthonet predict m new.csv --keep name >{}", ptsname(terminal)));
  std::string shown;
  for (char c = 0; std::ranges::count(shown, '\n') < 2 && read(terminal, &c, 1) == 1;) shown += c;
  close(terminal);
  EXPECT_THAT(shown, HasSubstr("\\x1b[2Jx,"));
  EXPECT_THAT(succeed("orthonet predict m new.csv --keep name").out, HasSubstr("\x1b[2Jx,"));
}

TEST_F(Faults, NumbersAtTheEndsOfTheRangeArePredicted) {
  write("far.csv", "a,y\n-1.7e308,1.5\n1.7e308,2.5\n");
  const Outcome outcome = succeed(std::string("orthonet train far.csv -o far >/dev/null") +
                                  kQuickly + " && printf 'a\\n1e308\\n' | orthonet predict far -");
  EXPECT_THAT(outcome.out, testing::MatchesRegex("y\n-?[0-9.]+\n"));
}

TEST_F(Faults, TheSpellingOfDatesDoesNotChangeTheModel) {
  const auto predictions = [&](const char* spelling) {
    std::string text = "day,y\n";
    for (int r = 0; r < 20; ++r) {
      text += fmt::format(fmt::runtime(spelling), 2020 + r % 3, 1 + r * 5 % 12, 1 + r * 11 % 28);
      text += r % 2 == 0 ? ",no\n" : ",yes\n";
    }
    write("days.csv", text);
    succeed(std::string("orthonet train days.csv -o days") + kQuickly);
    return succeed("orthonet predict days days.csv --proba").out;
  };
  const std::string clean = predictions("{0}-{1:02}-{2:02}");
  EXPECT_EQ(predictions("{2:02}.{1:02}.{0}"), clean);
  EXPECT_EQ(predictions("{1}/{2}/{0}"), clean);
}

TEST_F(Faults, LimitsAreNamedBeforeTheMemoryIsTaken) {
  expect_refusal("seq 9 | orthonet decorrelate - --window 4000000 -o d",
                 "the limit for a covariance is 32768");
  // An IDX header that promises 255 rows of 20,000 bytes.
  expect_refusal(R"(printf '\0\0\10\2\0\0\0\377\0\0\116\40' | orthonet decorrelate - -o d)",
                 "cut short");
  expect_refusal(
      "for i in 1 2; do seq 10001 | sed 's/.*/&,k&/'; done | orthonet train - --target 2 -o k",
      "10001 different labels, and the limit is 10000");
}

}  // namespace
}  // namespace orthonet::test
