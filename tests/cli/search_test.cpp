#include <gmock/gmock.h>

#include "orthonet/decorrelate.hpp"
#include "orthonet/files.hpp"
#include "search/matrices.hpp"
#include "support/program.hpp"

namespace orthonet::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class SearchProgram : public ProgramTest {
 protected:
  Transform result() const { return load_transform(path("t")); }

  Random random{1};
};

TEST_F(SearchProgram, DecorrelatesRowsAsTheLibraryDoes) {
  const Matrix<double> rows =
      times_transpose(random.normal_matrix(3000, 12), random.normal_matrix(12, 12));
  save_array(rows, path("rows.csv"));
  EXPECT_THAT(succeed("cat rows.csv | orthonet decorrelate - --stages 5 --keep 4 -o t --json").out,
              AllOf(HasSubstr("\"rows\": 3000"), HasSubstr("\"coding_gain_db\""),
                    HasSubstr("\"pca_energy_kept\""), HasSubstr("\"dct_operations\"")));
  EXPECT_LT(distance(matrix_of(result()), matrix_of(decorrelate(rows, {.stages = 5, .keep = 4}))),
            1e-3);
}

TEST_F(SearchProgram, CutsASignalIntoWindows) {
  double value = 0;
  const auto next = [&](std::size_t, std::size_t) {
    return value = 0.95 * value + random.normal();
  };
  save_array(tabulate(8003, 1, next), path("signal.csv"));
  const Outcome outcome = succeed("orthonet decorrelate signal.csv --window 16 -o t");
  EXPECT_THAT(outcome.out, HasSubstr("this is the DCT"));
  EXPECT_THAT(outcome.err, HasSubstr("3 samples"));
  EXPECT_EQ(result().report().number("rows"), 500);
  expect_refusal("orthonet decorrelate signal.csv -o u", "--window");
  expect_refusal("orthonet decorrelate signal.csv --window 8003 -o u", "at least 2 windows");
  expect_refusal("orthonet decorrelate signal.csv --window 16 --keep 17 -o u", "from 1 to 16");
  expect_refusal("orthonet decorrelate signal.csv --window 16 --shape 3x5 -o u", "3x5");
  write("gap.csv", "a,b\n1,2\n3,\n5,7\n");
  expect_refusal("orthonet decorrelate gap.csv -o u", "line 3");
}

TEST_F(SearchProgram, DiagonalizesAndWritesTheEigenvalues) {
  write("path.csv", "1,-1,0\n-1,2,-1\n0,-1,1\n");
  EXPECT_THAT(succeed("orthonet diagonalize path.csv -o t --eigenvalues values.csv").out,
              HasSubstr("to rounding"));
  EXPECT_LT(distance(load_array<double>(path("values.csv")), {{0}, {1}, {3}}), 1e-12);
  EXPECT_NEAR(std::abs(matrix_of(result())(0, 2)), 1 / std::sqrt(3), 1e-12);
  EXPECT_THAT(succeed("orthonet diagonalize path.csv --butterflies 1 -o t").out,
              HasSubstr("approximate"));
  write("skew.csv", "1 2\n3 4\n");
  expect_refusal("orthonet diagonalize skew.csv -o u --eigenvalues v.csv", "not symmetric");
  write("wide.csv", "1,2,3\n3,4,5\n");
  expect_refusal("orthonet diagonalize wide.csv -o u", "use decorrelate");
}

TEST_F(SearchProgram, FactorizesOrSaysThatItCannot) {
  const Matrix<double> matrix = shuffled(known_matrix("dst4", 32), random);
  save_array(matrix, path("m.npy"));
  EXPECT_THAT(succeed("orthonet factorize m.npy -o t").out, HasSubstr("exact fast form"));
  EXPECT_LT(distance(matrix_of(result()), matrix), 1e-12);

  save_array(dense_orthogonal(32, random), path("dense.csv"));
  EXPECT_THAT(succeed("orthonet factorize dense.csv --stages 4 -o t --json").out,
              AllOf(HasSubstr("\"fast_form\": false"), HasSubstr("no fast form")));
  EXPECT_EQ(result().wiring().stages.size(), 4);
  write("zeros.csv", "0 0\n0 0\n");
  expect_refusal("orthonet factorize zeros.csv -o u", "all zeros");
  expect_refusal("orthonet factorize m.npy --tolerance -1 -o u", "tolerance");
}

}  // namespace
}  // namespace orthonet::test
