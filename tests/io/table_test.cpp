#include <fmt/core.h>

#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "core/text.hpp"
#include "io/csv_writer.hpp"
#include "io/table_reader.hpp"
#include "support/files.hpp"

namespace orthonet::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Row = std::vector<std::string>;

struct Table {
  Row names;
  bool has_header = false;
  std::vector<Row> rows;
  std::vector<std::string> notes;
};

Table read_table(const std::string& path, const TableFormat& format = {}) {
  TableReader reader(InputFile(path), format);
  Table table{reader.names(), reader.has_header()};
  for (Record row; reader.next(row);) table.rows.emplace_back(row.cells.begin(), row.cells.end());
  table.notes = reader.notes();
  return table;
}

class Tables : public FileTest {
 protected:
  Table cells(std::string_view text, const TableFormat& format = {}) {
    return read_table(write("t.csv", text), format);
  }
  Matrix<double> numbers(std::string_view text, const TableFormat& format = {}) {
    return load_array<double>(write("t.csv", text), {.format = format});
  }
  std::string refusal(std::string_view text) {
    return error_of([&] { numbers(text); });
  }
};

TEST_F(Tables, EveryWayOfSavingGivesTheSameNumbers) {
  const Matrix<double> expected{{1.5, -2, 3000.25}, {4, 0.125, 6}, {7, 8, -0.5}};
  for (const std::string_view text : {
           "a,b,c\n1.5,-2,3000.25\n4,0.125,6\n7,8,-0.5\n",
           "1.5,-2,3000.25\n4,0.125,6\n7,8,-0.5",
           "\uFEFF1.5,-2,3000.25\r\n4,0.125,6\r\n7,8,-0.5\r\n",
           "a,b,c\r1.5,-2,3000.25\r4,0.125,6\r7,8,-0.5\r",
           "a;b;c\n1,5;-2;3000,25\n4;0,125;6\n7;8;-0,5\n",
           "1,5;-2,0;3000,25\n4,0;0,125;6,0\n7,0;8,0;-0,5\n",
           "1,5\t-2\t3.000,25\n4\t0,125\t6\n7\t8\t-0,5\n",
           "1,5 -2,0 3000,25\n4,0 0,125 6,0\n7,0 8,0 -0,5\n",
           "a|b|c\n1.5|-2|3000.25\n4|0.125|6\n7|8|-0.5\n",
           "   a    b     c\n 1.5   -2  3000.25 \n   4\t0.125     6\n   7    8   -0.5\n",
           "a , b , c\n 1.5 , -2 , 3000.25 \n4, 0.125, 6\n7,8,\u00A0-0.5\n",
           "\"a\",\"b\",\"c\"\n\"1.5\",\"-2\",\"3,000.25\"\n\"4\",\"0.125\",\"6\"\n7,8,-.5\n",
           "a,b,c\n\"1,5\",-2,\"3000,25\"\n4,\"0,125\",6\n7,8,\"-0,5\"\n",
           "Run 12, cold start\n\na,b,c\n1.5,-2,3000.25\n4,0.125,6\n7,8,-0.5\n",
           "Run, cold, final\na,b,c\n1.5,-2,3000.25\n4,0.125,6\n7,8,-0.5\n",
           "Report,,\nBy,me,\n,,\na,b,c\n1.5,-2,3000.25\n,,\n\n4,0.125,6\n7,8,-0.5\n,,\n",
           "Report,,\n1.5,-2,3000.25\n4,0.125,6\n7,8,-0.5\n",
           "sep=;\na;b;c\n1.5;-2;3000.25\n4;0.125;6\n7;8;-0.5\n",
           "a,b,c\nmV,s,kg\n1.5,-2,3000.25\n4,0.125,6\n7,8,-0.5\n",
           "a,b,c\n-,-,-\n1.5,-2,3000.25\n4,0.125,6\n7,8,-0.5\n",
           "# it's \"open\n# a,b,c\n1.5,-2,3000.25\n#later\n4,0.125,6\n# x,y,z\n7,8,-0.5\n",
           "```csv\n1.5,-2,3000.25\n4,0.125,6\n7,8,-0.5\n```\n",
           "a,b,c\n1.5,-2,3000.25,\n4,0.125,6,\n7,8,-0.5,\n",
           ",a,b,c\n0,1.5,-2,3000.25\n1,4,0.125,6\n2,7,8,-0.5\n",
           ",0,1,2\n0,1.5,-2,3000.25\n1,4,0.125,6\n2,7,8,-0.5\n",
           "0,1,2\n1.5,-2.0,3000.25\n4.0,0.125,6.0\n7.0,8.0,-0.5\n",
           "\"a\" \"b\" \"c\"\n\"1\" 1.5 -2 3000.25\n\"2\" 4 0.125 6\n\"3\" 7 8 -0.5\n",
           ",,,\n,a,b,c\n,1.5,-2,3000.25\n,4,0.125,6\n,7,8,-0.5\n",
           "+1.5,\u22122,3.00025E+03\n4.,125e-3,6\n7,8,-0.5\n",
       }) {
    EXPECT_EQ(error_of([&] { EXPECT_EQ(numbers(text), expected) << text; }), "no error") << text;
  }
}

TEST_F(Tables, ASignalInOneColumnMayHaveDecimalCommas) {
  const Matrix<double> expected{{1.5}, {-0.25}, {3}};
  for (const std::string_view text :
       {"mV\n1.5\n-0.25\n3\n", "1,5\n-0,25\n3\n", "1,5\n-0,25\n3,0\n",
        "Lead II, mV\n1,5\n-0,25\n3,0\n", "My own title\n\"\"\nmV\n\"1,5\"\n\"-0,25\"\n3\n",
        "1,5;\n-0,25;\n3;\n", "Volts at rest\n1.5\n-0.25\n3\n"}) {
    EXPECT_EQ(error_of([&] { EXPECT_EQ(numbers(text), expected) << text; }), "no error") << text;
  }
  EXPECT_EQ(numbers("u,v\n1,5\n2,05\n"), (Matrix<double>{{1, 5}, {2, 5}}));
}

TEST_F(Tables, AnAmbiguousFileNamesTheFlagThatSettlesIt) {
  EXPECT_THAT(refusal("1,5\n2,7\n"), HasSubstr("--delimiter , or --decimal ,"));
  EXPECT_EQ(numbers("1,5\n2,7\n", {.decimal = ','}), (Matrix<double>{{1.5}, {2.7}}));
  EXPECT_EQ(numbers("1,5\n2,7\n", {.delimiter = ','}), (Matrix<double>{{1, 5}, {2, 7}}));

  const std::string_view thousands = "a;b\n1,234;5\n2,500;6\n";
  EXPECT_THAT(refusal(thousands), HasSubstr("line 2: the mark in '1,234'"));
  EXPECT_EQ(numbers(thousands, {.decimal = ','})(0, 0), 1.234);
  EXPECT_EQ(numbers(thousands, {.decimal = '.'})(0, 0), 1234);
  EXPECT_THAT(refusal("a;b\n1.5;2,5\n3.5;4,5\n"), HasSubstr("--decimal"));

  const std::string_view numbered = "0,1,2\n7,3,9\n";
  EXPECT_THAT(refusal(numbered), HasSubstr("--header or --no-header"));
  EXPECT_EQ(numbers(numbered, {.header = true}).rows(), 1);
  EXPECT_EQ(numbers(numbered, {.header = false}).rows(), 2);

  EXPECT_THAT(refusal("2 3\n1.5 2 3\n4 5 6\n"), HasSubstr("--skip-lines 1"));
  EXPECT_EQ(numbers("2 3\n1.5 2 3\n4 5 6\n", {.skip_lines = 1}).rows(), 2);
}

TEST_F(Tables, AStrayWordIsNamedWhereverItIs) {
  EXPECT_THAT(refusal("a,b\n1,2\n\n3,oops\n5,6\n7,8\n"),
              HasSubstr("t.csv: line 4, column 2 ('b'): 'oops' is not a number"));
  EXPECT_THAT(refusal("a,b\n1,oops\n3,4\n5,6\n"), HasSubstr("line 2, column 2"));
  EXPECT_THAT(refusal("oops,2.5\n3,4\n5,6\n"), HasSubstr("line 1: 'oops,2.5' may be a header"));
  for (const std::string spoilt : {"#DIV/0!", "about 1.5", "(1.5)", "1.5-", "\uFF11"}) {
    EXPECT_THAT(refusal("mV\n" + spoilt + "\n1.5\n2.5\n3.5\n"), HasSubstr("line 2, column 1"));
    EXPECT_THAT(refusal(spoilt + "\n1.5\n2.5\n3.5\n"), HasSubstr("line 1"));
  }
  EXPECT_TRUE(cells("PM2.5\n1.5\n2.5\n").has_header);
}

TEST_F(Tables, BrokenStructureIsNamedByLine) {
  EXPECT_THAT(refusal("a,b,c\n1,2,3\n4,5\n6,7,8\n9,9,9\n"), HasSubstr("line 3 has 2 cells"));
  EXPECT_THAT(refusal("a,b\n1,2\n3,4,5\n6,7\n8,9\n"), HasSubstr("line 3 has 3 cells"));
  EXPECT_THAT(refusal("a,b\n1,2\n\"3,4\n5,6\n7,8\n"), HasSubstr("line 3: a quote is left open"));
  EXPECT_THAT(refusal("\n\n"), HasSubstr("holds no rows"));
}

TEST_F(Tables, TextCellsComeBackAsTheyWereWritten) {
  const Table table = cells(
      "name,\"größe, cm\",note\r\n"
      "\"O'Neil, \"\"Pat\"\"\",1.5,\"two\r\nlines\"\r\n"
      "#1,2,5\" disk\r\n"
      "東京,,\"Hi\" she said\r\n");
  EXPECT_THAT(table.names, ElementsAre("name", "größe, cm", "note"));
  EXPECT_THAT(table.rows,
              ElementsAre(Row{"O'Neil, \"Pat\"", "1.5", "two\nlines"}, Row{"#1", "2", "5\" disk"},
                          Row{"東京", "", "\"Hi\" she said"}));
  EXPECT_THAT(table.notes, IsEmpty());
}

TEST_F(Tables, HeadersOfMixedTablesAreFound) {
  EXPECT_FALSE(cells("cat,1\ndog,2\ncat,3\n").has_header);
  EXPECT_FALSE(cells("cat\ndog\ncat\n").has_header);
  EXPECT_EQ(cells("cat,,x\ndog,2,y\ncat,3,x\n").rows.size(), 3);
  EXPECT_TRUE(cells("label\ncat\ndog\ncat\n").has_header);
  EXPECT_TRUE(cells("land,2019,2020\nMali,1.5,2.5\nPeru,3.5,4.5\n").has_header);
  EXPECT_THAT(cells("first name,last name\nMary Ann,Lee\nJo Beth,Wu\n").names,
              ElementsAre("first name", "last name"));
}

TEST_F(Tables, WhatIsSkippedIsReported) {
  const Table table = cells("Title\n,a,b\n0,1,2\n\n# note\n1,3,4\n\n");
  EXPECT_THAT(table.notes,
              ElementsAre(HasSubstr("1 line above the table: 'Title'"), HasSubstr("index"),
                          HasSubstr("1 empty row"), HasSubstr("1 comment line")));
}

TEST_F(Tables, MissingValuesAreNaNOrRefused) {
  for (const std::string spelling : {"", "NA", "n/a", "NaN", "?", "null", "#N/A", "-"}) {
    const std::string file = write("m.csv", "a,b\n1," + spelling + "\n3,4\n");
    std::vector<std::string> notes;
    EXPECT_TRUE(std::isnan(load_array<double>(file, {}, &notes)(0, 1))) << spelling;
    EXPECT_THAT(notes, Contains(HasSubstr("line 2, column 2 ('b') is missing")));
    EXPECT_THAT(error_of([&] { load_array<double>(file, {.finite_only = true}); }),
                HasSubstr("line 2, column 2 ('b'): the value is missing"));
  }
}

TEST_F(Tables, OtherEncodingsMustBeNamed) {
  const std::string latin =
      "gr\xF6\xDF"
      "e\n1.5\n";
  EXPECT_THAT(refusal(latin), HasSubstr("--encoding"));
  EXPECT_THAT(cells(latin, {.encoding = "windows-1252"}).names, ElementsAre("größe"));
  std::string wide = "\xFF\xFE";
  for (const char c : std::string_view("a\tb\r\n1\t2\r\n")) wide += {c, '\0'};
  EXPECT_THAT(refusal(wide), HasSubstr("--encoding utf-16"));
  EXPECT_EQ(numbers(wide, {.encoding = "utf-16"}), (Matrix<double>{{1, 2}}));
}

TEST_F(Tables, ColumnsAreChosenByNameOrPosition) {
  const std::string file =
      write("c.csv", "time,Lead,note,b\n10:00,1.5,ok,2\n10:01,3,\"x, y\",4\n10:02,5,,6\n");
  EXPECT_EQ(load_array<double>(file, {.columns = {"4", "lead"}}),
            (Matrix<double>{{2, 1.5}, {4, 3}, {6, 5}}));
  EXPECT_THAT(error_of([&] { load_array<double>(file, {.columns = {"5"}}); }),
              HasSubstr("no column '5'; give a position from 1 to 4, or one of 'time'"));
}

// Blocks and parallel pieces end at every kind of place, in the middle of CRLF and of quotes too.
TEST_F(Tables, LongFilesKeepTheirOrderAndLineNumbers) {
  constexpr std::size_t kRows = 300'000;
  for (const std::size_t odd_every : {std::size_t{3}, kRows / 3}) {
    std::string text = "a,note,b\r\n";
    for (std::size_t r = 0; r < kRows; ++r) {
      text += fmt::format("{},{},-{}.5\r\n", r, r % odd_every == 1 ? "\"x\n1,y,2\n\"" : "x", r);
    }
    const auto rows = load_array<double>(write("long.csv", text), {.columns = {"a", "b"}});
    ASSERT_EQ(rows.rows(), kRows);
    for (std::size_t r = 0; r < kRows; ++r) {
      ASSERT_TRUE(rows(r, 0) == static_cast<double>(r) && rows(r, 1) == -rows(r, 0) - 0.5) << r;
    }
    EXPECT_THAT(error_of([&] {
                  load_array<double>(write("long.csv", text + "1,x,?!\n"), {.columns = {"b"}});
                }),
                HasSubstr(fmt::format("line {},", kRows + 2 + 2 * (kRows / odd_every))));
  }
}

TEST(Numbers, OnlyWholeCellsAreNumbers) {
  for (const std::string_view text : {"", "-", "+", ".", "e5", "1e", "1.2.3", "1,5", "--1", "+-1",
                                      "0x10", "12 34", "1,234", "nan", "5%"}) {
    EXPECT_EQ(parse_number(text), std::nullopt) << text;
  }
  EXPECT_EQ(parse_number("-1 234 567,5", {.decimal = ','}), -1234567.5);
  EXPECT_EQ(parse_number("1,234.5", {.grouped = true}), 1234.5);
  EXPECT_EQ(parse_number("12,34.5", {.grouped = true}), std::nullopt);
  EXPECT_EQ(parse_number("100000000.00000001"), 100000000.00000001);
}

TEST_F(Tables, WrittenTextStaysText) {
  CsvWriter writer(path("out.csv"));
  for (const std::string_view label : {"-1", "+", "--", "+1.5", "<=50K", "a-b"}) writer.text(label);
  writer.end_row();
  for (const std::string_view text : {"=1+2", "@SUM(A1)", "-2+3", "a,b", "say \"hi\""})
    writer.text(text);
  writer.number(0.1).number(0.1F).number(3.0).end_row();
  writer.commit();
  EXPECT_EQ(read_bytes(path("out.csv")),
            "-1,+,--,+1.5,<=50K,a-b\n"
            "'=1+2,'@SUM(A1),'-2+3,\"a,b\",\"say \"\"hi\"\"\",0.1,0.1,3.0\n");
  EXPECT_EQ(printable("é\x1b[2J\n\xFF"), "é\\x1b[2J\\x0a\\xff");
  EXPECT_EQ(json_string("é\"\\\n\xFF"), R"("é\"\\\u000a\ufffd")");
}

TEST(RealTables, AreReadWithNoFlags) {
  if (!std::filesystem::exists(real_data("tables"))) GTEST_SKIP() << "the real data is absent";
  const Table wine = read_table(real_data("tables/winequality-red.csv"));
  EXPECT_EQ(wine.rows.size(), 1599);
  EXPECT_EQ(wine.names.front(), "fixed acidity");

  const Table adult = read_table(real_data("tables/adult.data"));
  EXPECT_FALSE(adult.has_header);
  EXPECT_EQ(adult.rows.size(), 32561);
  EXPECT_EQ(adult.rows.front()[1], "State-gov");

  const Table adult_test = read_table(real_data("tables/adult.test"));
  EXPECT_EQ(adult_test.rows.size(), 16281);
  EXPECT_THAT(adult_test.notes, ElementsAre(HasSubstr("Cross validator")));

  const Table penguins = read_table(real_data("tables/penguins_raw.csv"));
  EXPECT_EQ(penguins.rows.size(), 344);
  EXPECT_EQ(penguins.rows.front()[5], "Adult, 1 Egg Stage");

  EXPECT_EQ(read_table(real_data("tables/letter-recognition.data")).rows.size(), 20000);
}

}  // namespace
}  // namespace orthonet::test
