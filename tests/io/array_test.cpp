#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "core/random.hpp"
#include "io/output_file.hpp"
#include "io/row_reader.hpp"
#include "io/window_joiner.hpp"
#include "support/files.hpp"

namespace orthonet::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

template <class T>
std::string bytes_of(const std::vector<double>& values, bool big_endian = false) {
  std::string bytes;
  for (const double value : values) {
    auto item = std::bit_cast<std::array<char, sizeof(T)>>(static_cast<T>(value));
    if (big_endian) std::ranges::reverse(item);
    bytes.append(item.data(), item.size());
  }
  return bytes;
}

std::string npy(std::string_view dtype, std::string_view shape, const std::string& data,
                bool fortran = false) {
  const std::string header = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}\n",
                                         dtype, fortran ? "True" : "False", shape);
  return std::string("\x93NUMPY\x01", 7) + '\0' + static_cast<char>(header.size()) + '\0' + header +
         data;
}

class Arrays : public FileTest {
 protected:
  std::string gzip(const std::string& bytes) {
    gzFile file = gzopen(path("packed").c_str(), "wb");
    gzfwrite(bytes.data(), 1, bytes.size(), file);
    gzclose(file);
    return read_bytes(path("packed"));
  }
  Matrix<double> load(const std::string& bytes, const ArrayOptions& options = {}) {
    notes.clear();
    return load_array<double>(write("a", bytes), options, &notes);
  }
  std::string refusal(const std::string& bytes, const ArrayOptions& options = {}) {
    return error_of([&] { load(bytes, options); });
  }

  template <class T>
  void expect_dtype(const std::string& code) {
    const double low = std::is_signed_v<T> ? -100 : 200;
    const Matrix<double> expected{{0, 1, low}, {3, 4, 127}};
    for (const bool big : {false, true}) {
      const std::string dtype = (big ? ">" : "<") + code;
      EXPECT_EQ(load(npy(dtype, "(2, 3)", bytes_of<T>({0, 1, low, 3, 4, 127}, big))), expected)
          << dtype;
      EXPECT_EQ(load(npy(dtype, "(2, 3)", bytes_of<T>({0, 3, 1, 4, low, 127}, big), true)),
                expected)
          << dtype;
    }
  }

  std::vector<std::string> notes;
};

TEST_F(Arrays, NpyOfEveryTypeAndOrder) {
  expect_dtype<std::int8_t>("i1");
  expect_dtype<std::uint8_t>("u1");
  expect_dtype<std::int16_t>("i2");
  expect_dtype<std::uint16_t>("u2");
  expect_dtype<std::int32_t>("i4");
  expect_dtype<std::uint32_t>("u4");
  expect_dtype<std::int64_t>("i8");
  expect_dtype<std::uint64_t>("u8");
  expect_dtype<float>("f4");
  expect_dtype<double>("f8");
  EXPECT_EQ(load(npy("|b1", "(2,)", {1, 0})), (Matrix<double>{{1}, {0}}));
  EXPECT_EQ(load(npy("<f2", "(1, 4)", bytes_of<std::uint16_t>({0x3C00, 0xC100, 0x0001, 0x7C00}))),
            (Matrix<double>{{1, -2.5, 0x1p-24, INFINITY}}));
  EXPECT_EQ(load(npy(">c8", "(2, 2)", bytes_of<float>({1, 2, 5, 6, 3, 4, 7, 8}, true), true)),
            (Matrix<double>{{1, 2, 3, 4}, {5, 6, 7, 8}}));
}

TEST_F(Arrays, FortranOrderInThreeDimensionsAndManyBatches) {
  constexpr std::size_t kRows = 30'000;
  std::vector<double> stored;
  for (std::size_t k = 0; k < 3; ++k) {
    for (std::size_t j = 0; j < 2; ++j) {
      for (std::size_t r = 0; r < kRows; ++r)
        stored.push_back(static_cast<double>(6 * r + 3 * j + k));
    }
  }
  const std::string file =
      npy("<f4", fmt::format("({}, 2, 3)", kRows), bytes_of<float>(stored), true);
  std::ranges::sort(stored);
  EXPECT_TRUE(std::ranges::equal(load(file).values(), stored));
  EXPECT_TRUE(std::ranges::equal(load(gzip(file)).values(), stored));
}

TEST_F(Arrays, IdxAndGzip) {
  const std::string idx = std::string{0, 0, 0x0B, 2} + bytes_of<std::uint32_t>({2, 2}, true) +
                          bytes_of<std::int16_t>({1, -2, 300, 4}, true);
  const Matrix<double> expected{{1, -2}, {300, 4}};
  EXPECT_EQ(load(idx), expected);
  EXPECT_EQ(load(gzip(idx)), expected);
  std::string packed = gzip("a,b\n1,-2\n300,4\n");
  EXPECT_EQ(load(packed), expected);
  EXPECT_THAT(refusal(packed.substr(0, packed.size() - 3)), HasSubstr("gzip data is cut short"));
  packed[packed.size() - 6] ^= 1;
  EXPECT_THAT(refusal(packed), HasSubstr("gzip data is damaged"));
}

TEST_F(Arrays, AHeaderIsNotTakenOnTrust) {
  const std::string data = bytes_of<double>({1, 2, NAN, 4});
  for (const bool fortran : {false, true}) {
    for (const std::string_view shape :
         {"(3, 2)", "(1000000000000, 2)", "(9223372036854775807, 2)"}) {
      EXPECT_THAT(refusal(npy("<f8", shape, data, fortran)), HasSubstr("cut short"));
      EXPECT_THAT(refusal(gzip(npy("<f8", shape, data, fortran))), HasSubstr("cut short"));
    }
    EXPECT_THAT(refusal(npy("<f8", "(1, 2)", data, fortran)), HasSubstr("more data follows"));
    EXPECT_THAT(refusal(gzip(npy("<f8", "(1, 2)", data, fortran))), HasSubstr("more data follows"));
  }
  EXPECT_THAT(refusal(npy("<f8", "(1, 4294967296, 4294967296)", data)), HasSubstr("limit"));
  EXPECT_THAT(refusal(npy("<f8", "(-1, 2)", data)), HasSubstr("shape is damaged"));
  EXPECT_THAT(refusal(npy("|O", "(2, 2)", data)), HasSubstr("dtype '|O'"));
  EXPECT_THAT(refusal(npy("<f8", "(2, 2)", data), {.finite_only = true}),
              HasSubstr("row 1, column 0"));
  const std::string whole = npy("<f8", "(2, 2)", data);
  for (std::size_t length = 6; length < whole.size(); ++length) {
    EXPECT_NE(refusal(whole.substr(0, length)), "no error") << length;
  }
}

TEST_F(Arrays, WindowsSkipOrPadTheTail) {
  const std::string signal = "1\n2\n3\n4\n5\n6\n7\n";
  EXPECT_EQ(load(signal, {.window = 3}), (Matrix<double>{{1, 2, 3}, {4, 5, 6}}));
  EXPECT_THAT(notes, ElementsAre(HasSubstr("skipped the last 1 sample")));
  EXPECT_EQ(load(signal, {.window = 3, .pad_tail = true}),
            (Matrix<double>{{1, 2, 3}, {4, 5, 6}, {7, 0, 0}}));
  EXPECT_THAT(notes, ElementsAre(HasSubstr("padded the last window with 2 zeros")));
  EXPECT_EQ(load(signal, {.window = 3, .hop = 2, .pad_tail = true}),
            (Matrix<double>{{1, 2, 3}, {3, 4, 5}, {5, 6, 7}}));
  EXPECT_THAT(notes, IsEmpty());
  EXPECT_EQ(load("1,2,3,4,5,6,7\n", {.window = 2, .hop = 5}), (Matrix<double>{{1, 2}, {6, 7}}));
  EXPECT_THAT(refusal("1,2,3\n4,5,6\n", {.window = 2}), HasSubstr("one column"));
}

TEST_F(Arrays, JoiningUndoesWindowing) {
  const Matrix<double> signal = Random(1).normal_matrix(140'001, 1);
  save_array(signal, path("signal.npy"));
  for (const std::size_t hop : {16, 7}) {
    const auto windows =
        load_array<double>(path("signal.npy"), {.window = 16, .hop = hop, .pad_tail = true});
    const auto writer =
        join_windows(create_rows<double>(path("back.npy"), 1, true), 16, hop, signal.rows());
    writer->write(windows);
    writer->commit();
    EXPECT_TRUE(std::ranges::equal(load_array<double>(path("back.npy")).values(), signal.values(),
                                   [](double a, double b) { return std::abs(a - b) < 1e-14; }));
  }
}

TEST_F(Arrays, SavedNumbersKeepEveryBit) {
  Random random(2);
  Matrix<double> rows(50'000, 3);
  for (double& value : rows.values())
    value = std::ldexp(random.normal(), static_cast<int>(random.below(240)) - 120);
  std::ranges::copy(std::array{0.0, 1.0, 2.0}, rows.data());  // Must not pass for a header.
  rows(1, 0) = std::numeric_limits<double>::denorm_min();
  const Matrix<float> narrow(rows.view());
  for (const std::string_view name : {"a.npy", "a.csv", "a.tsv"}) {
    save_array(rows, path(name));
    EXPECT_TRUE(load_array<double>(path(name)) == rows) << name;
    save_array(narrow, path(name));
    EXPECT_TRUE(load_array<float>(path(name)) == narrow) << name;
  }
  save_array(MatrixView<const double>(rows.data(), 2, 2, 3), path("strided.npy"));
  EXPECT_EQ(load_array<double>(path("strided.npy"))(1, 1), rows(1, 1));
}

TEST_F(Arrays, AnOutputAppearsWholeOrNotAtAll) {
  const std::string file = write("kept", "old");
  fs::permissions(file, fs::perms::owner_read | fs::perms::owner_write);
  OutputFile(file).write("abandoned");
  EXPECT_EQ(read_bytes(file), "old");
  EXPECT_THAT(listing(), ElementsAre("kept"));

  fs::create_symlink("kept", path("link"));
  write_file(path("link"), "new");
  EXPECT_TRUE(fs::is_symlink(path("link")));
  EXPECT_EQ(read_bytes(file), "new");
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_THAT(error_of([&] { write_file(path("no/such"), ""); }),
              HasSubstr("no/such: cannot be written"));
  EXPECT_THAT(error_of([&] { write_file(folder, ""); }), HasSubstr("directory"));
}

TEST(RealArrays, MnistLabelsAndImages) {
  if (!fs::exists(real_data("mnist"))) GTEST_SKIP() << "the real data is absent";
  const auto labels = load_array<float>(real_data("mnist/t10k-labels-idx1-ubyte.gz"));
  EXPECT_THAT(std::vector(labels.data(), labels.data() + 4), ElementsAre(7, 2, 1, 0));
  const auto images = open_rows(InputFile(real_data("mnist/t10k-images-idx3-ubyte.gz")));
  EXPECT_THAT(images->info().row_shape, ElementsAre(28, 28));
  EXPECT_EQ(read_all<float>(*images).rows(), 10'000);
}

}  // namespace
}  // namespace orthonet::test
