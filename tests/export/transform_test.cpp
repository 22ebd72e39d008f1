#include <gmock/gmock.h>

#include <cstdint>
#include <limits>

#include "export/c_program.hpp"
#include "orthonet/files.hpp"
#include "orthonet/svg.hpp"
#include "search/matrices.hpp"

namespace orthonet::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using Integers = Matrix<std::int32_t>;

double largest_of(Arithmetic arithmetic) {
  return arithmetic == Arithmetic::q15 ? 32767 : 2147483647;
}

Matrix<double> whole_noise(std::size_t rows, std::size_t cols, double largest, Random& random) {
  return tabulate(rows, cols, [&](std::size_t, std::size_t) {
    return std::floor(random.uniform(-largest - 1, largest + 1));
  });
}

// For each output, the full-scale input that makes it largest, and the one that makes it smallest.
Matrix<double> worst_inputs(const Transform& t, double largest) {
  const Matrix<double> matrix = matrix_of(t);
  return tabulate(2 * matrix.rows(), matrix.cols(), [&](std::size_t r, std::size_t c) {
    return (matrix(r / 2, c) < 0) == (r % 2 == 0) ? -largest - 1 : largest;
  });
}

Matrix<double> times(Matrix<double> matrix, double factor) {
  for (double& value : matrix.values()) value *= factor;
  return matrix;
}

Matrix<double> widened(const Integers& integers) {
  return Matrix<double>(integers.view());
}

double decibels(const Matrix<double>& actual, const Matrix<double>& exact) {
  return -20 * std::log10(distance(actual, exact));
}

// Two passes of uniform angles: the depth of what `decorrelate` learns.
Transform deep_rotation(std::size_t size, Random& random) {
  return with_uniform_angles(Wiring::butterfly(size, 2 * std::bit_width(size - 1)), random);
}

class ExportTransform : public CProgramTest {
 protected:
  // Each call is made in place, with one array for both arguments.
  void call(const std::string& function, Arithmetic arithmetic, const Matrix<double>& rows,
            std::size_t width, Check check) {
    const char* type = std::array{"float", "int16_t", "int32_t", "int32_t"}[int(arithmetic)];
    add_call(fmt::format("{0} v[{1}]; for (int i = 0; i < {2}; ++i) v[i] = ({0})in[i]; {3}(v, v); "
                         "for (int i = 0; i < {4}; ++i) out[i] = v[i];",
                         type, std::max(rows.cols(), width), rows.cols(), function, width),
             rows, width, std::move(check));
  }

  std::string next_name() { return fmt::format("t{}", count_++); }

  void expect_float(const Transform& t, std::optional<bool> unroll = {}, double scale = 1) {
    const std::string name = next_name();
    const auto expect_map = [&](const std::string& function, const Transform& map) {
      const Matrix<double> x = times(random.normal_matrix(3, map.num_inputs()), scale);
      call(function, Arithmetic::float32, x, map.num_outputs(),
           [y = oracle(map, x)](const Matrix<double>& actual) {
             EXPECT_LT(worst_row_error(actual, y), 2e-6);
           });
    };
    const Report report = add_source(t, {.name = name, .unroll = unroll});
    expect_map(name + "_forward", t);
    ASSERT_EQ(report.flag("inverse"), error_of([&] { t.inverse(); }) == "no error");
    if (report.flag("inverse")) expect_map(name + "_inverse", t.inverse());
  }

  // The C code gives what IntegerTransform gives, bit for bit.
  Report expect_integers(const Transform& t, Arithmetic arithmetic, std::optional<bool> unroll) {
    const std::string name = next_name();
    const IntegerTransform host(t, arithmetic);
    const auto expect_map = [&](const std::string& function, std::size_t cols, const auto& map) {
      const Matrix<double> x = whole_noise(8, cols, largest_of(arithmetic), random);
      const Matrix<double> y = widened(map(Integers(x.view())));
      call(function, arithmetic, x, y.cols(), [y](const auto& actual) { EXPECT_EQ(actual, y); });
    };
    Report report = add_source(t, {name, arithmetic, unroll});
    expect_map(name + "_forward", t.num_inputs(), [&](const auto& x) { return host.forward(x); });
    if (report.flag("inverse")) {
      expect_map(name + "_inverse", t.num_outputs(),
                 [&](const auto& y) { return host.inverse(y); });
    }
    return report;
  }

  Random random{1};

 private:
  int count_ = 0;
};

TEST_F(ExportTransform, EqualsTheLibraryInFloat) {
  for (const Neuron neuron : kNeurons) {
    for (const bool unroll : {false, true}) {
      expect_float(random_transform(random_wiring(13, random, unroll), neuron, random), unroll);
    }
  }
  expect_float(Transform::known("dct2", 1), false);
  expect_float(Transform::known("dct2", 8));
  expect_float(Transform::known("rfft", 64).truncated(10));
  expect_float(Transform::random(300, 1));
  run_with_each_compiler();
}

TEST_F(ExportTransform, SurvivesRightAnglesDepthAndSingularBlocks) {
  const Wiring wiring = Wiring::butterfly(8, 200);
  std::vector<double> angles = random.uniform_vector(wiring.num_trainable(), -3.2, 3.2);
  for (double& angle : angles) {
    if (random.below(4) == 0) angle = std::round(angle) * std::numbers::pi / 2;
  }
  for (const double scale : {1e-25, 1e25}) {
    expect_float({wiring, Neuron::rotation, angles}, false, scale);
  }
  const std::vector<double> singular{1, 2, 2, 4, 0, 0, 3, 1, 0, 1, 0, -2, 1e-9, 1, 1, 0.5};
  expect_float({Wiring::butterfly(4), Neuron::general, singular});
  run_with_each_compiler();
}

TEST_F(ExportTransform, EqualsTheLibraryBitForBitInIntegers) {
  for (const Arithmetic arithmetic : {Arithmetic::q15, Arithmetic::q31, Arithmetic::lossless}) {
    expect_integers(Transform::known("dct2", 8), arithmetic, true);
    expect_integers(deep_rotation(256, random), arithmetic, {});
    expect_integers(Transform::known("haar", 1), arithmetic, false);
    if (arithmetic == Arithmetic::lossless) continue;
    for (const bool unroll : {false, true}) {
      expect_integers(random_transform(random_wiring(9, random, unroll), Neuron::general, random),
                      arithmetic, unroll);
    }
  }
  run_with_each_compiler();
}

TEST_F(ExportTransform, CompilesForACortexM4) {
  for (const char* arithmetic : {"float", "q15", "q31", "lossless"}) {
    for (const std::size_t size : {8, 256}) {
      add_source(deep_rotation(size, random), {next_name(), parse_arithmetic(arithmetic)});
    }
  }
  add_source(Transform::known("mfct2", 64), {next_name(), Arithmetic::q15});
  cross_compile();
}

TEST(FixedPoint, ReachesItsSignalToNoiseRatioAndReportsIt) {
  Random random(2);
  for (const auto& [arithmetic, least_db] :
       {std::pair(Arithmetic::q15, 50), {Arithmetic::q31, 130}}) {
    for (const Transform& t : {deep_rotation(256, random), Transform::known("dct2", 256),
                               Transform::random(256, 3), Transform::known("mfct2", 256)}) {
      SCOPED_TRACE(t.wiring().name);
      const IntegerTransform host(t, arithmetic);
      const Matrix<double> x = whole_noise(64, 256, largest_of(arithmetic), random);
      const Integers y = host.forward(Integers(x.view()));
      const double forward_db =
          decibels(widened(y), times(oracle(t, x), std::ldexp(1.0, -host.output_shift())));
      const Report report = to_c(t, {.arithmetic = arithmetic}).report;
      EXPECT_GT(forward_db, least_db);
      EXPECT_NEAR(report.number("snr_db"), forward_db, 0.5);
      EXPECT_NEAR(report.number("round_trip_snr_db"), decibels(widened(host.inverse(y)), x), 0.5);
    }
  }
}

TEST(FixedPoint, DoesNotOverflowOnTheWorstInputs) {
  Random random(3);
  std::vector transforms{Transform::known("hadamard", 64), Transform::known("dct2", 32),
                         Transform::known("fct2", 16), deep_rotation(100, random)};
  for (int i = 0; i < 40; ++i) {
    transforms.push_back(random_transform(random_wiring(20, random), kNeurons[i % 4], random));
  }
  for (const Transform& t : transforms) {
    for (const Arithmetic arithmetic : {Arithmetic::q15, Arithmetic::q31}) {
      const IntegerTransform host(t, arithmetic);
      const Matrix<double> x = worst_inputs(t, largest_of(arithmetic));
      const Matrix<double> exact = times(oracle(t, x), std::ldexp(1.0, -host.output_shift()));
      const Integers y = host.forward(Integers(x.view()));
      for (std::size_t i = 0; i < exact.values().size(); ++i) {
        ASSERT_NEAR(y.values()[i], exact.values()[i], 32);
      }
    }
  }
}

TEST(Lossless, InvertsAnyIntegersAndStaysNearTheTransform) {
  Random random(4);
  std::vector transforms{deep_rotation(256, random), Transform::random(37, 1)};
  for (const std::string_view name : known_names())
    transforms.push_back(Transform::known(name, 16));
  for (const Transform& t : transforms) {
    SCOPED_TRACE(t.wiring().name);
    const IntegerTransform host(t, Arithmetic::lossless);
    const Integers any(whole_noise(20, t.num_inputs(), largest_of(Arithmetic::q31), random).view());
    EXPECT_EQ(host.inverse(host.forward(any)), any);

    const Report report = to_c(t, {.arithmetic = Arithmetic::lossless}).report;
    const Matrix<double> x = worst_inputs(t, std::exp2(report.number("input_bits") - 1) - 1);
    const Matrix<double> exact = oracle(t, x);
    const Integers y = host.forward(Integers(x.view()));
    for (std::size_t i = 0; i < exact.values().size(); ++i) {
      ASSERT_NEAR(y.values()[i], exact.values()[i], 10);
    }
  }
}

TEST(Lossless, NamesWhatItCannotTake) {
  const auto refusal = [](const Transform& t) {
    return error_of([&] { to_c(t, {.arithmetic = Arithmetic::lossless}); });
  };
  EXPECT_THAT(refusal(Transform::known("fct2", 8)), HasSubstr("orthogonal"));
  EXPECT_THAT(refusal(Transform::known("dct2", 8).truncated(3)), HasSubstr("takes 8 to 3"));
}

TEST(ExportCost, CountsOneMultiplyAddForEachWireOfAButterfly) {
  Random random(5);
  const Report cost = export_cost(deep_rotation(256, random));
  EXPECT_EQ(cost.number("multiplications"), 2 * 2048 + 256);
  EXPECT_EQ(cost.number("additions"), 2 * 2048);
  EXPECT_EQ(cost.number("table_bytes"), 2048 * (2 + 8) + 256 * (1 + 4));
  EXPECT_EQ(cost.number("stack_bytes"), 4 * 256);
}

TEST_F(ExportTransform, KeepsTheNameOfAWiringAsText) {
  Wiring wiring = Wiring::butterfly(2);
  wiring.name = "*/\n#error ?\?/\n\" $ @ {} <script>&\xff\xef\xbf\xbf /* \\";
  const Transform t(wiring, Neuron::rotation, {0.3});
  expect_float(t);
  EXPECT_THAT(to_svg(t), AllOf(HasSubstr("&#60;script&#62;&#38;"), Not(HasSubstr("<script")),
                               Not(HasSubstr("\xff")), Not(HasSubstr("\xef\xbf\xbf"))));
  for (const char* name : {"1st", "a b", "a;b", "_x", "\xc3\xa9"}) {
    EXPECT_THAT(error_of([&] { to_c(t, {.name = name}); }), HasSubstr("cannot start a C name"));
  }
  run_with_each_compiler();
}

TEST_F(ExportTransform, RunsFromTheCommandLine) {
  save(Transform::known("dct2", 8), path("t"));
  EXPECT_THAT(succeed("orthonet export t -o my-dct.c").out, HasSubstr("my-dct.h"));
  EXPECT_THAT(read_bytes(path("my-dct.h")),
              HasSubstr("void my_dct_forward(const float *x, float *y);"));
  EXPECT_THAT(succeed("orthonet export t -o q.c --name ecg --arithmetic q15 --tables --json").out,
              AllOf(HasSubstr("\"snr_db\""), HasSubstr("\"unrolled\": false")));
  EXPECT_THAT(read_bytes(path("q.c")), AllOf(HasSubstr("\"q.h\""), HasSubstr("ecg_inverse")));
  EXPECT_THAT(succeed("orthonet inspect t --json").out,
              AllOf(HasSubstr("\"multiplications\""), HasSubstr("\"additions\""),
                    HasSubstr("\"table_bytes\""), HasSubstr("\"stack_bytes\": 32")));

  succeed("orthonet export t -o m.npy && orthonet export t -o f.npy --dtype float32");
  EXPECT_LT(distance(load_array<double>(path("m.npy")), known_matrix("dct2", 8)), 1e-15);
  EXPECT_THAT(read_bytes(path("f.npy")), HasSubstr("'<f4'"));

  expect_refusal("orthonet export t -o t.cpp", "ends in .c");
  expect_refusal("orthonet export t -o 8.c", "cannot start a C name");
  expect_refusal("orthonet export t -o 'a\"b.c' --name a", "cannot include");
  expect_refusal("orthonet export t -o t.c --arithmetic q7", "q7");
  expect_refusal("orthonet export t -o t.npy --arithmetic q15", "are for C");
  expect_refusal("orthonet export t -o missing/t.c", "missing/t.c");
}

}  // namespace
}  // namespace orthonet::test
