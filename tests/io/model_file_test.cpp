#include <algorithm>
#include <clocale>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

#include "io/json.hpp"
#include "io/transform_file.hpp"
#include "orthonet/files.hpp"
#include "orthonet/model_files.hpp"
#include "orthonet/svg.hpp"
#include "support/files.hpp"

namespace orthonet::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using ModelFile = FileTest;
using WiringJson = FileTest;

/// Uses every part of the format.
Transform example() {
  Wiring wiring = Wiring::straight(3, "a \"small\" <é>");
  wiring.inputs = {2, 0, 1};
  wiring.outputs = {1, 2};
  wiring.fixed_blocks = {{1, 1, 1, -1}};
  wiring.stages = {{{{0, 1, 0}}, {1, 0.5, 2}}, {{{2, 1}}}};
  Report report;
  report.set("rows", std::int64_t{7}).set("error", 0.1).set("whole", 2.0).set("gain", -HUGE_VAL);
  report.set("poor", false).set("verdict", std::string("fine\n"));
  return Transform(wiring, Neuron::scaled, {3, 4}, {{1, 2, 3}, {10, 100}}).with_report(report);
}

void expect_same(const Transform& actual, const Transform& expected) {
  EXPECT_TRUE(actual.wiring() == expected.wiring());
  EXPECT_EQ(actual.neuron(), expected.neuron());
  EXPECT_TRUE(std::ranges::equal(actual.weights(), expected.weights()));
  EXPECT_TRUE(actual.gains() == expected.gains());
  EXPECT_TRUE(actual.report() == expected.report());
}

std::string refusal(const std::string& bytes) {
  return error_of([&] { get_transform(TensorFile::parse(bytes, "t")); });
}

TEST_F(ModelFile, KeepsEveryBit) {
  for (const Transform& transform :
       {example(), Transform::random(1, 0), Transform::random(100, 1),
        Transform::known("dct2", 8, 8), Transform::known("mfct2", 16)}) {
    save(transform, path("t"));
    expect_same(load_transform(path("t")), transform);
  }
}

// The fixture is never written again: every later release must read it so.
TEST_F(ModelFile, OpensTheFirstVersion) {
  const Transform transform = load_transform(ORTHONET_FIXTURE_DIR "/transform-v1.safetensors");
  expect_same(transform, example());
  const Matrix<double> y = transform(Matrix<double>{{1, 1, 1}});
  EXPECT_NEAR(y(0, 0), -95, 1e-12);
  EXPECT_NEAR(y(0, 1), 400, 1e-12);
}

TEST_F(ModelFile, GrowsAsNLogN) {
  save(Transform::known("dct2", 4096), path("t"));
  EXPECT_LT(std::filesystem::file_size(path("t")), 32 * 4096 * 12);
}

TEST_F(ModelFile, TellsAModelFromATransform) {
  EXPECT_THAT(error_of([] { load_transform(ORTHONET_FIXTURE_DIR "/regression-v1.safetensors"); }),
              HasSubstr("a model, not a transform"));
}

TEST_F(ModelFile, RefusesCategoriesUnderSharedScaling) {
  TensorFile file = TensorFile::load(ORTHONET_FIXTURE_DIR "/classifier-v1.safetensors");
  Json model = parse_json(file.text("model"));
  model["scaling"] = "shared";
  for (Json& field : model["fields"]) field["knots"] = Json::array();
  file.put_text("model", model.dump());
  EXPECT_THAT(error_of([&] { parse_model(file.serialize()); }), HasSubstr("fields"));
}

TEST_F(ModelFile, RefusesEveryTruncationAndBitFlip) {
  std::string bytes = file_of(example()).serialize();
  for (std::size_t length = 9; length < bytes.size(); ++length) {
    ASSERT_THAT(refusal(bytes.substr(0, length)), HasSubstr("cut short")) << length;
  }
  for (char& byte : bytes) {
    const char original = byte;
    for (int bit = 0; bit < 8; ++bit) {
      byte = static_cast<char>(original ^ (1 << bit));
      ASSERT_THAT(refusal(bytes), HasSubstr("model file"));
    }
    byte = original;
  }
  EXPECT_THAT(refusal("a,b\n1,2\n"), HasSubstr("not an orthonet model file"));
}

TEST_F(ModelFile, RefusesANewerVersion) {
  TensorFile file = file_of(example());
  file.put_text("version", std::to_string(kFormatVersion + 1));
  EXPECT_THAT(refusal(file.serialize()), HasSubstr("needs a newer orthonet"));
}

TEST_F(ModelFile, ChecksIndicesBehindAValidChecksum) {
  using Indices = std::vector<std::uint32_t>;
  for (const auto& [name, values] :
       std::vector<std::pair<std::string, Indices>>{{"pairs", {0, 3, 2, 1}},
                                                    {"pairs", {0, 0, 2, 1}},
                                                    {"pairs", {0, 1}},
                                                    {"pair_blocks", {1, Butterfly::kTrainable}},
                                                    {"pair_blocks", {0, 0}},
                                                    {"stage_sizes", {1, 4'000'000'000}},
                                                    {"scaled_stages", {2}},
                                                    {"inputs", {0, 1, 3}},
                                                    {"outputs", {1, 1}},
                                                    {"weights", {1, 2}}}) {
    TensorFile file = file_of(example());
    file.put<std::uint32_t>(name, values);
    EXPECT_THAT(refusal(file.serialize()), HasSubstr("t: not a valid model file")) << name;
  }
}

TEST_F(ModelFile, RefusesAReportThatIsTooLongOrTooDeep) {
  std::string entries;
  for (int i = 0; i < 5000; ++i) entries += "[\"a\",1],";
  for (const std::string& report : {'[' + entries + "[\"a\",1]]", std::string(1000, '[')}) {
    TensorFile file = file_of(example());
    file.put_text("report", report);
    EXPECT_THAT(refusal(file.serialize()), AllOf(HasSubstr("not a valid"), HasSubstr("report")));
  }
}

TEST_F(ModelFile, RefusesACountThatIsNotWhole) {
  for (const char* count : {"1e300", "-1", "1.5"}) {
    TensorFile file = TensorFile::load(ORTHONET_FIXTURE_DIR "/regression-v1.safetensors");
    std::string json = file.text("model");
    const std::size_t digits = json.find(':', json.find("\"channels\"")) + 1;
    file.put_text("model", json.replace(digits, 1, count));
    EXPECT_THAT(error_of([&] { parse_model(file.serialize()); }), HasSubstr("not a whole number"));
  }
}

// A host program may set a locale whose decimal mark is a comma. This one is compiled on the spot.
TEST_F(ModelFile, TheLocaleChangesNothing) {
  const auto everything = [&] {
    save_wiring(example().wiring(), path("w.json"));
    save_array(load_array<double>(write("x.csv", "1.5,2.25\n1234.5,4e-3\n")), path("y.csv"));
    EXPECT_TRUE(load_wiring(path("w.json")) == example().wiring());
    return read_bytes(path("w.json")) + read_bytes(path("y.csv")) + to_svg(example()) +
           serialize(load_model(ORTHONET_FIXTURE_DIR "/regression-v1.safetensors"));
  };
  const std::string expected = everything();
  write("map", "<escape_char> /\nCHARMAP\n<U0000>..<U007F> /x00\nEND CHARMAP\n");
  write("source",
        "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \".\"\ngrouping 3\nEND LC_NUMERIC\n");
  const std::string command =
      "cd '" + folder.string() + "' && localedef -c -f ./map -i ./source ./comma 2>log";
  if (WEXITSTATUS(std::system(command.c_str())) > 1) GTEST_SKIP() << "localedef failed";
  setenv("LOCPATH", folder.c_str(), 1);
  ASSERT_NE(std::setlocale(LC_NUMERIC, "comma"), nullptr);
  EXPECT_EQ(std::to_string(1.5), "1,500000");
  EXPECT_TRUE(everything() == expected);
  std::setlocale(LC_NUMERIC, "C");
  unsetenv("LOCPATH");
}

TEST_F(WiringJson, IsWrittenByHand) {
  const Wiring wiring = load_wiring(write("w.json", R"({
    "size": 4, "outputs": [3, 0],  // Comments are allowed.
    "blocks": {"add": [[1, 1], [1, -1]]},
    "stages": [
      [[0, 1], [2, 3, "add"]],
      {"block": [[0, 1], [1, 0]], "pairs": [[0, 2]], "scales": [1, 2, 3, 4]}
    ]})"));
  Wiring expected = Wiring::straight(4);
  expected.outputs = {3, 0};
  expected.fixed_blocks = {{1, 1, 1, -1}, {0, 1, 1, 0}};
  expected.stages = {{{{0, 1}, {2, 3, 0}}}, {{{0, 2, 1}}, {1, 2, 3, 4}}};
  EXPECT_TRUE(wiring == expected);
}

TEST_F(WiringJson, KeepsEveryWiring) {
  std::vector<Wiring> wirings{example().wiring(), Wiring::straight(1)};
  for (const std::string_view name : wiring_names()) wirings.push_back(Wiring::named(name, 32));
  for (const Wiring& wiring : wirings) {
    save_wiring(wiring, path("w.json"));
    EXPECT_TRUE(load_wiring(path("w.json")) == wiring) << wiring.name;
  }
}

TEST_F(WiringJson, BracketsInTextAndCommentsDoNotNest) {
  const std::string brackets(100, '[');
  const std::string text = R"({"size": 1, "stages": [], "name": "\")" + brackets + "\" /*" +
                           brackets + "*/ //" + brackets + "\n}";
  EXPECT_EQ(load_wiring(write("w.json", text)).name, '"' + brackets);
}

TEST_F(WiringJson, ErrorsNameThePlace) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"{\"size\": 2,\n\"stages\": [}", "line 2"},
           {R"({"size": 2, "stages": [], "stage": 1})", "unknown key 'stage'"},
           {R"({"size": -2, "stages": []})", "'size'"},
           {R"({"size": 99999999999, "stages": []})", "wires"},
           {R"({"size": 2, "stages": [[], [[0, 2]]]})", "stage 1, pair 0: there is no wire 2"},
           {R"({"size": 2, "stages": [[[0, 4294967297]]]})", "stage 0, pair 0"},
           {R"({"size": 3, "stages": [[[0, 1], [1, 2]]]})",
            "stage 0, pair 1: wire 1 is used twice"},
           {R"({"size": 2, "stages": [[0, 1]]})", "stage 0, pair 0: a pair is"},
           {R"({"size": 2, "stages": [[[0, 1, "add"]]]})", "'blocks' has no 'add'"},
           {R"({"size": 2, "stages": [{"scales": [1]}]})", "stage 0: 'scales'"},
           {"/* \" */ // \"\n" + std::string(100'000, '['), "line 2: brackets nest deeper"}}) {
    const std::string file = write("w.json", text);
    EXPECT_THAT(error_of([&] { load_wiring(file); }),
                AllOf(HasSubstr("w.json: "), HasSubstr(cause)));
  }
}

TEST(Svg, DrawsAndLabelsASmallGraph) {
  EXPECT_THAT(to_svg(example()),
              AllOf(HasSubstr("<path class=\"fixed\""), HasSubstr("<path class=\"trainable\""),
                    HasSubstr(">u=3<"), HasSubstr(">w=4<"), HasSubstr(">0.5<"), HasSubstr(">100<"),
                    HasSubstr("A: [[1, 1], [1, -1]]"), HasSubstr("&#60;é&#62;")));
  EXPECT_THAT(to_svg(Transform::known("dct2", 256)), Not(HasSubstr(">a=")));
  EXPECT_THAT(error_of([] { to_svg(Transform::known("dct2", 2048)); }), HasSubstr("too large"));
}

}  // namespace
}  // namespace orthonet::test
