#include "support/program.hpp"

#include <cmath>
#include <csignal>
#include <numbers>
#include <string>

#include "core/random.hpp"
#include "io/row_reader.hpp"
#include "orthonet/files.hpp"
#include "orthonet/runtime.hpp"

namespace orthonet::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// The orthonormal DCT-II of each row, by its definition.
Matrix<double> dct(MatrixView<const double> x) {
  const auto n = static_cast<double>(x.cols());
  Matrix<double> y(x.rows(), x.cols());
  for (std::size_t k = 0; k < x.cols(); ++k) {
    for (std::size_t i = 0; i < x.cols(); ++i) {
      const double angle = std::numbers::pi * static_cast<double>(k * (2 * i + 1)) / (2 * n);
      const double entry = std::sqrt((k == 0 ? 1 : 2) / n) * std::cos(angle);
      for (std::size_t r = 0; r < x.rows(); ++r) y(r, k) += entry * x(r, i);
    }
  }
  return y;
}

class Program : public ProgramTest {
 protected:
  Program() {
    save(Transform::known("dct2", 8), path("t"));
    save_array(x, path("x.npy"));
  }

  /// The largest difference between the numbers of a file and `expected`.
  double distance(std::string_view name, const Matrix<double>& expected) const {
    const auto actual = load_array<double>(path(name));
    if (actual.rows() != expected.rows() || actual.cols() != expected.cols()) return INFINITY;
    double largest = 0;
    for (std::size_t i = 0; i < actual.values().size(); ++i) {
      const double difference = std::abs(actual.values()[i] - expected.values()[i]);
      largest = std::max(largest, std::isnan(difference) ? INFINITY : difference);
    }
    return largest;
  }

  const Matrix<double> x = Random(1).normal_matrix(40, 8);
};

TEST_F(Program, HasHelpWithExamplesAndAVersion) {
  EXPECT_EQ(succeed("orthonet --version").out, "orthonet " + std::string(version()) + "\n");
  for (const std::string name : {"make", "fit", "apply", "inspect"}) {
    EXPECT_THAT(succeed("orthonet --help").out, HasSubstr("  " + name + " "));
    EXPECT_THAT(succeed("orthonet " + name + " --help").out, HasSubstr("\n  orthonet " + name));
  }
  EXPECT_EQ(shell("orthonet").status, 2);
}

TEST_F(Program, TakesCommonOptionsOnEitherSideOfTheSubcommand) {
  succeed("orthonet --seed 5 --threads 1 make random --size 12 -o a");
  succeed("orthonet make random --size 12 -o b --seed 5 && orthonet make random --size 12 -o c");
  EXPECT_EQ(read_bytes(path("a")), read_bytes(path("b")));
  EXPECT_NE(read_bytes(path("a")), read_bytes(path("c")));
  EXPECT_THAT(succeed("orthonet --json make dct2 --size 4x8 -o d").out,
              AllOf(HasSubstr("\"inputs\": 32,"), HasSubstr("\"orthogonal\": true")));
  EXPECT_THAT(succeed("orthonet make butterfly --size 8 --depth 5 -o e --json").out,
              HasSubstr("\"weights\": 20,"));
}

TEST_F(Program, AppliesAndInvertsInEveryFormat) {
  succeed("orthonet apply t x.npy -o y.npy && orthonet apply t y.npy --inverse -o x.csv");
  EXPECT_LT(distance("y.npy", dct(x)), 1e-13);
  EXPECT_LT(distance("x.csv", x), 1e-13);
  succeed("gzip <x.csv | orthonet apply t - | cat >piped.csv");
  EXPECT_LT(distance("piped.csv", dct(x)), 1e-13);
  succeed(
      "orthonet apply t x.npy -o /dev/stdout >named.csv && orthonet apply t x.npy -o /dev/null");
  EXPECT_LT(distance("named.csv", dct(x)), 1e-13);
  succeed("orthonet apply t x.npy -o x.npy");
  EXPECT_LT(distance("x.npy", dct(x)), 1e-13);
}

TEST_F(Program, KeepsFloat32) {
  succeed(
      "orthonet apply t x.npy --dtype float32 -o y.npy && orthonet apply t y.npy --inverse -o "
      "z.npy");
  EXPECT_TRUE(open_rows(InputFile(path("z.npy")))->info().is_float32);
  EXPECT_LT(distance("z.npy", x), 1e-5);
}

TEST_F(Program, TakesAVectorAsOneRow) {
  save_array(MatrixView(x.data(), 8, 1), path("v.csv"));
  succeed("orthonet apply t v.csv -o y.csv");
  const Matrix<double> y = dct(x.view().slice(0, 1));
  EXPECT_LT(distance("y.csv", y), 1e-13);
}

TEST_F(Program, ANaNSpoilsOnlyItsRow) {
  write("m.csv", "1,1,1,1,1,1,1,1\n1,NA,1,1,1,1,1,1\n");
  EXPECT_THAT(succeed("orthonet apply t m.csv -o y.npy").err,
              HasSubstr("line 2, column 2 is missing"));
  const auto y = load_array<double>(path("y.npy"));
  EXPECT_NEAR(y(0, 0), std::sqrt(8), 1e-14);
  EXPECT_TRUE(std::isnan(y(1, 0)));
  expect_refusal("orthonet fit m.csv m.csv -o f", "m.csv: line 2, column 2: the value is missing");
}

TEST_F(Program, WindowsASignalAndJoinsItAgain) {
  const Matrix<double> signal(MatrixView(x.data(), 61, 1));
  save_array(signal, path("s.csv"));
  EXPECT_THAT(succeed("orthonet apply t s.csv --window 8 --hop 4 -o y.csv").err,
              HasSubstr("padded the last window with 3 zeros"));
  succeed("orthonet apply t y.csv --inverse --window 8 --hop 4 --length 61 -o back.csv");
  EXPECT_LT(distance("back.csv", signal), 1e-13);
}

TEST_F(Program, BadInputGetsOneLineAndLeavesNoFile) {
  save_array(Random(2).normal_matrix(20'000, 8), path("long.csv"));
  succeed("echo 1,2,3,oops,5,6,7,8 >>long.csv && head -c 200 t >short");
  expect_refusal("orthonet apply t long.csv -o y.npy", "long.csv: line 20001, column 4: 'oops'");
  expect_refusal("orthonet apply t absent.csv -o y.npy", "absent.csv: cannot be opened");
  expect_refusal("orthonet apply t . -o y.npy", "directory");
  expect_refusal("orthonet apply x.npy t", "x.npy: not an orthonet model file");
  expect_refusal("orthonet inspect short", "short: the model file is cut short");
  expect_refusal("echo 1.5 2 3 | orthonet apply t -", "has 3 columns, but the transform takes 8");
  expect_refusal("seq 100 | orthonet apply t -", "--window 8");
  expect_refusal("seq 100 | orthonet apply t - --window 9", "windows of 8");
  expect_refusal("orthonet apply t x.npy --hop 2", "--hop needs --window");
  expect_refusal("orthonet make dct2 --size 12 -o m", "power of two");
  expect_refusal("orthonet make dct2 --size=-8 -o m", "--size: '-8'");
  expect_refusal("orthonet make dct9 --size 8 -o m", "dct9");
  expect_refusal("orthonet make dct2 --size 8 -o no/m", "no/m: cannot be written");
  expect_refusal("orthonet apply t x.npy --frobnicate", "see 'orthonet apply --help'");
  expect_refusal("seq 5 | orthonet fit x.npy - -o f", "x.npy has 40 rows but standard input has 5");
}

TEST_F(Program, AFailedWriteKeepsThePreviousFile) {
  write("y.csv", "previous");
  expect_refusal("ulimit -f 1; orthonet apply t x.npy -o y.csv", "y.csv: cannot be written");
  EXPECT_EQ(read_bytes(path("y.csv")), "previous");
  if (std::filesystem::exists("/dev/full")) {
    expect_refusal("orthonet inspect t >/dev/full", "standard output: cannot be written");
  }
}

TEST_F(Program, AClosedPipeEndsQuietly) {
  const Outcome outcome = succeed("yes 1.5 2>/dev/null | orthonet apply t - --window 8 | head -1");
  EXPECT_THAT(outcome.out, HasSubstr("4.24264068711928"));
  EXPECT_EQ(outcome.err, "");
}

// The program replaces the shell, since a background job would ignore the signal. The signal is
// sent once the temporary file exists.
TEST_F(Program, CtrlCRemovesTheUnfinishedOutput) {
  write("y.csv", "previous");
  const Outcome outcome = shell(
      "mkfifo in; (exec 3>in; yes 1.5 | head -n 100000 >&3;"
      " for i in $(seq 1000); do ls .orthonet-* && break; sleep 0.01; done; kill -INT $$; sleep 1) "
      "&"
      " exec orthonet apply t in --window 8 -o y.csv");
  EXPECT_EQ(outcome.status, 128 + SIGINT);
  EXPECT_THAT(outcome.out, HasSubstr(".orthonet-"));
  EXPECT_THAT(listing(), ElementsAre("in", "t", "x.npy", "y.csv"));
  EXPECT_EQ(read_bytes(path("y.csv")), "previous");
}

TEST_F(Program, InspectWritesTheGraphWiringWeightsAndMatrix) {
  EXPECT_THAT(
      succeed("orthonet inspect t --svg g.svg --wiring w.json --weights w.csv --dense m.npy").out,
      ContainsRegex("trainable butterflies +5\n"));
  EXPECT_THAT(read_bytes(path("g.svg")), HasSubstr("</svg>"));
  EXPECT_TRUE(load_wiring(path("w.json")) == Wiring::named("dct2", 8));
  EXPECT_EQ(load_array<double>(path("w.csv")).rows(), 5);
  EXPECT_LT(distance("m.npy", dct(Matrix<double>::identity(8)).transposed()), 1e-14);
}

TEST_F(Program, FitsOnAUsersWiringAndInEitherDirection) {
  save_array(dct(x), path("y.csv"));
  save_wiring(Wiring::named("dct2", 8), path("w.json"));
  const Outcome outcome = succeed("orthonet fit x.npy y.csv --wiring w.json --optimizer cg -o f");
  EXPECT_THAT(outcome.out, ContainsRegex("poor fit +no\n"));
  EXPECT_THAT(succeed("orthonet inspect f").out, testing::StartsWith(outcome.out));
  succeed("orthonet apply f x.npy -o out.npy");
  EXPECT_LT(distance("out.npy", dct(x)), 1e-5);
  succeed(
      "orthonet fit x.npy y.csv --wiring dct2 --inverse -o g && orthonet apply g y.csv -o out.npy");
  EXPECT_LT(distance("out.npy", x), 1e-5);
}

TEST_F(Program, SaysWhenAFitIsPoor) {
  save_array(Random(3).normal_matrix(40, 8), path("noise.npy"));
  const Outcome outcome = succeed("orthonet fit x.npy noise.npy --depth 3 -o f --json");
  EXPECT_THAT(outcome.out, HasSubstr("\"poor_fit\": true"));
  EXPECT_THAT(outcome.err, HasSubstr("poor fit"));
}

TEST_F(Program, LearnsTheDctOfAnEcgAndGetsTheSignalBack) {
  const std::string ecg = real_data("signals/ecg_mitbih208.csv");
  if (!std::filesystem::exists(ecg)) GTEST_SKIP() << "the real data is absent";
  constexpr std::size_t kHalf = 54'000;
  constexpr std::size_t kWindow = 256;
  succeed("head -n 54001 '" + ecg + "' >first.csv && tail -n 54000 '" + ecg + "' >second.csv");
  const auto signal = load_array<double>(ecg);
  ASSERT_EQ(signal.rows(), 2 * kHalf);
  save_array(dct({signal.data(), kHalf / kWindow, kWindow}), path("spectra.npy"));
  const Outcome outcome = succeed("orthonet fit first.csv spectra.npy --window 256 -o f");
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("skipped the last 240 samples"), Not(HasSubstr("poor"))));

  succeed("orthonet apply f second.csv --window 256 -o y.npy");
  const Matrix<double> second(signal.view().slice(kHalf, kHalf));
  Matrix<double> windows(kHalf / kWindow + 1, kWindow);
  std::ranges::copy(second.values(), windows.data());
  EXPECT_LT(distance("y.npy", dct(windows)), 1e-5);

  succeed("orthonet apply f y.npy --inverse --window 256 --length 54000 -o back.csv");
  EXPECT_LT(distance("back.csv", second), 1e-10);
}

}  // namespace
}  // namespace orthonet::test
