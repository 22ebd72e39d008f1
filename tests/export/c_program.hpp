#pragma once

#include <fmt/format.h>

#include <cstring>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "orthonet/export.hpp"
#include "support/program.hpp"

namespace orthonet::test {

inline constexpr std::string_view kStrictC = "-std=c99 -Wall -Wextra -Werror -pedantic";

/// A test that gathers exported files and calls of them into one C program, which each compiler
/// then builds and runs.
class CProgramTest : public ProgramTest {
 protected:
  using Check = std::function<void(const Matrix<double>&)>;

  /// Exports to NAME.c, and returns the report.
  template <class Subject>
  Report add_source(const Subject& subject, const ExportOptions& options) {
    sources_ += fmt::format(" {}.c", options.name);
    includes_ += fmt::format("#include \"{}.h\"\n", options.name);
    return export_c(subject, path(options.name + ".c"), options);
  }

  /// For each row, `statements` will read the doubles `in` and write `width` doubles to `out`.
  void add_call(const std::string& statements, const Matrix<double>& rows, std::size_t width,
                Check check) {
    body_ += fmt::format(
        "  for (int row = 0; row < {}; ++row) {{\n"
        "    double in[{}], out[{}];\n"
        "    if (fread(in, sizeof in, 1, stdin) != 1) return 1;\n"
        "    {}\n"
        "    fwrite(out, sizeof out, 1, stdout);\n"
        "  }}\n",
        rows.rows(), rows.cols(), width, statements);
    inputs_.append(reinterpret_cast<const char*>(rows.data()), rows.values().size_bytes());
    calls_.push_back({statements, Matrix<double>(rows.rows(), width), std::move(check)});
  }

  void run_with_each_compiler() {
    write("main.c", fmt::format("#include <stdio.h>\n{}int main(void) {{\n{}  return 0;\n}}\n",
                                includes_, body_));
    write("inputs", inputs_);
    for (const std::string_view compiler : {ORTHONET_GCC, ORTHONET_CLANG}) {
      if (compiler.ends_with("NOTFOUND")) GTEST_SKIP() << compiler << "; run scripts/setup.sh test";
      SCOPED_TRACE(compiler);
      const Outcome outcome = shell(fmt::format(
          "'{}' {} -O0 -fsanitize=address,undefined -fno-sanitize-recover=all main.c{} -o main && "
          "ASAN_OPTIONS=detect_leaks=0 ./main <inputs",
          compiler, kStrictC, sources_));
      ASSERT_EQ(outcome.status, 0) << outcome.err;
      check_calls(outcome.out);
    }
  }

  /// With the optimiser on, which brings warnings of its own, and without a C library. The objects
  /// may need only what the compiler itself calls: its arithmetic, and the clearing or copying of
  /// an array.
  void cross_compile() {
    if (shell("arm-none-eabi-gcc --version").status != 0) {
      GTEST_SKIP() << "no arm-none-eabi-gcc; run scripts/setup.sh cross";
    }
    succeed(fmt::format(
        "arm-none-eabi-gcc {} -Wconversion -Wdouble-promotion -Wshadow -O2 -ffreestanding -mthumb "
        "-mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16 -c{}",
        kStrictC, sources_));
    EXPECT_THAT(succeed("arm-none-eabi-nm *.o").out, testing::HasSubstr(" T "));
    EXPECT_EQ(shell("arm-none-eabi-nm *.o | grep -E ' [UbBdDC] ' | grep -Ev ' mem(set|cpy)$'").out,
              "");
  }

 private:
  struct Call {
    std::string statements;
    Matrix<double> results;
    Check check;
  };

  void check_calls(std::string_view bytes) {
    for (Call& call : calls_) {
      SCOPED_TRACE(call.statements);
      const std::size_t size = call.results.values().size_bytes();
      ASSERT_GE(bytes.size(), size);
      std::memcpy(call.results.data(), bytes.data(), size);
      bytes.remove_prefix(size);
      call.check(call.results);
    }
  }

  std::string sources_;
  std::string includes_;
  std::string body_;
  std::string inputs_;
  std::vector<Call> calls_;
};

}  // namespace orthonet::test
