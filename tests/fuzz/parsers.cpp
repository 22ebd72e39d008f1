// The libFuzzer harness of every parser, which ORTHONET_PARSER chooses among. scripts/fuzz.sh
// builds and runs it. A parser may refuse its input with std::invalid_argument; any other exception
// is a finding, and whatever it accepts must be safe to use.

#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <map>
#include <stdexcept>
#include <string>

#include "core/checks.hpp"
#include "core/text.hpp"
#include "io/column_reader.hpp"
#include "io/model_file.hpp"
#include "io/transform_file.hpp"
#include "model/state.hpp"
#include "orthonet/export.hpp"
#include "orthonet/runtime.hpp"

namespace orthonet::fuzz {
namespace {

// A few bytes may rightly ask for millions of wires, and running those would eat the fuzzer's time.
constexpr std::size_t kWidestRun = 4096;

void expect(bool holds, const char* property) {
  if (!holds) throw std::logic_error(property);
}

template <class Action>
void allowing_refusal(const Action& action) {
  try {
    action();
  } catch (const std::invalid_argument& error) {
    expect(*error.what() != '\0', "a refusal gives its cause");
  }
}

/// The path of a file in memory, which holds `bytes` until the next call.
std::string file_holding(std::string_view bytes) {
  static const int descriptor = memfd_create("input", 0);
  expect(ftruncate(descriptor, 0) == 0 &&
             pwrite(descriptor, bytes.data(), bytes.size(), 0) == std::ssize(bytes),
         "the input is written");
  return "/proc/self/fd/" + std::to_string(descriptor);
}

/// The first byte of some inputs chooses their options, a bit each.
class Switches {
 public:
  explicit Switches(std::string_view& bytes) : bits_(bytes.empty() ? 0 : bytes.front()) {
    bytes.remove_prefix(bytes.empty() ? 0 : 1);
  }
  bool next() { return ((bits_ >> used_++) & 1) != 0; }

 private:
  unsigned bits_;
  int used_ = 0;
};

/// Streams a few rows at a time, as `apply` does with many.
template <Real T>
std::vector<T> read_numbers(const std::string& path, const ArrayOptions& options) {
  const auto reader = open_rows(InputFile(path), options);
  std::vector<T> numbers;
  if (reader->info().cols > kWidestRun) return numbers;
  Matrix<T> batch(3, reader->info().cols);
  while (const std::size_t rows = reader->read(batch.view())) {
    numbers.insert(numbers.end(), batch.data(), batch.data() + rows * batch.cols());
    if (numbers.size() > 16 * kWidestRun) break;
  }
  reader->notes();
  return numbers;
}

/// The fast path of the numeric reader must agree with reading cell by cell.
void check_numbers(const std::string& path, const ArrayOptions& options) {
  const std::vector<double> numbers = read_numbers<double>(path, options);
  if (InputFile file(path); is_binary_array(file) || numbers.empty()) return;
  try {
    TableReader table(InputFile(path), options.format);
    const std::size_t first =
        options.columns.empty() ? 0 : table.column_names().locate(options.columns[0]);
    const std::size_t end = options.columns.empty() ? table.names().size() : first + 1;
    std::size_t count = 0;
    for (Record row; count < numbers.size() && table.next(row);) {
      for (std::size_t c = first; c < end; ++c, ++count) {
        const auto number = parse_number(row.cells[c], table.numbers());
        expect(number ? *number == numbers.at(count) : std::isnan(numbers.at(count)),
               "both readers give the same number");
      }
    }
    expect(count == numbers.size(), "both readers give the same rows");
  } catch (const std::invalid_argument& error) {
    throw std::logic_error(error.what());
  }
}

void check_columns(const std::string& path, const TableFormat& format) {
  ColumnReader reader(path, format);
  if (reader.names().size() > kWidestRun) return;
  for (int block = 0; block < 4; ++block) {
    const std::size_t rows = reader.read(50);
    for (std::size_t c = 0; c < reader.names().size(); ++c) {
      for (const ReadAs how : {ReadAs::guess, ReadAs::labels}) {
        allowing_refusal([&] {
          const Column column = reader.column(c, how);
          expect(column.values.size() == rows, "a column has a cell for each row");
          const DateOrder order = date_order_of(column);
          for (const std::string& level : column.levels) parse_date(level, order);
        });
      }
    }
    if (rows == 0) break;
  }
  reader.notes();
}

void csv(std::string_view bytes) {
  Switches switches(bytes);
  ArrayOptions options;
  if (switches.next()) options.format.delimiter = ' ';
  if (switches.next()) options.format.decimal = ',';
  if (switches.next()) options.format.header = true;
  if (switches.next()) options.format.skip_lines = 1;
  if (switches.next()) options.format.encoding = "utf-16";
  if (switches.next()) options.columns = {"2"};
  options.finite_only = switches.next();
  const std::string path = file_holding(bytes);
  allowing_refusal([&] { check_numbers(path, options); });
  allowing_refusal([&] { check_columns(path, options.format); });
}

std::string gzipped(std::string_view bytes) {
  const std::string path = file_holding("");
  gzFile file = gzopen(path.c_str(), "wb0");
  gzfwrite(bytes.data(), 1, bytes.size(), file);
  gzclose(file);
  return path;
}

/// Keeping the magic number keeps the fuzzer out of the text reader.
void array(std::string_view magic, std::string_view bytes) {
  Switches switches(bytes);
  if (!bytes.starts_with(magic)) return;
  const std::string path = switches.next() ? gzipped(bytes) : file_holding(bytes);
  if (InputFile file(path); !is_binary_array(file)) return;
  const ArrayOptions options{.window = switches.next() ? 5U : 0U,
                             .hop = switches.next() ? 2U : 0U,
                             .pad_tail = switches.next(),
                             .finite_only = switches.next()};
  allowing_refusal([&] { read_numbers<float>(path, options); });
  allowing_refusal([&] { read_numbers<double>(path, options); });
}

void npy(std::string_view bytes) {
  array("\x93NUMPY", bytes);
}

void idx(std::string_view bytes) {
  array({"\0\0", 2}, bytes);
}

void run(const Transform& transform) {
  if (transform.wiring().num_wires > kWidestRun) return;
  // One row and many take different paths through the kernels.
  for (const std::size_t rows : {1, 19}) {
    transform(Matrix<float>(rows, transform.num_inputs()));
    transform(Matrix<double>(rows, transform.num_inputs()));
  }
  transform.is_orthogonal();
  transform.transposed()(Matrix<float>(2, transform.num_outputs()));
  try {
    transform.inverse()(Matrix<float>(2, transform.num_outputs()));
  } catch (const std::domain_error& error) {
    expect(*error.what() != '\0', "a singular transform is refused by name");
  }
}

void wiring(std::string_view bytes) {
  run(Transform::untrained(load_wiring(file_holding(bytes))));
}

/// Gives each column that the model reads ordinary, missing and extreme cells.
void run(const Model& model) {
  for (const Layer& layer : model.state().architecture.layers) {
    if (layer.wiring && layer.wiring->num_wires > kWidestRun) return;
  }
  constexpr double kLargest = std::numeric_limits<double>::max();
  Table table;
  for (const ColumnCode& code : model.state().encoder.columns) {
    table.push_back(Column::numbers(code.name, {0, 1, -2.5, 1.7e9, NAN, kLargest, -kLargest / 2}));
    if (code.role == Role::date) table.back().type = Column::Type::dates;
    if (code.levels.size() == 0) continue;
    std::vector<std::string> cells = {"unseen", code.levels.names().back()};
    cells.resize(table.back().values.size());
    table.back() = Column::text(code.name, cells);
  }
  model.columns();
  export_cost(model);
  const Prediction prediction = model.predict(
      table,
      {.probabilities = model.task() == Task::classification, .features = model.has_rotation()});
  for (const std::uint32_t label : prediction.labels) {
    expect(label < model.classes().size(), "a label is one of the classes");
  }
}

/// Corrects the header's length and the checksum, which no mutation would get past.
std::string mended(std::string file) {
  constexpr std::string_view kBeforeDigits = "crc32:";
  const std::size_t label = file.find(kBeforeDigits);
  const std::size_t end = file.find("]}}");
  if (label == kNotFound || end == kNotFound || label < 8 || end < label + 14) return file;
  const std::uint64_t length = std::min(file.find_first_not_of(' ', end + 3), file.size()) - 8;
  std::memcpy(file.data(), &length, sizeof length);
  const std::size_t digits = label + kBeforeDigits.size();
  const std::string rest = std::string(file).erase(digits, 8);
  const uLong crc = crc32_z(0, reinterpret_cast<const Bytef*>(rest.data()), rest.size());
  return file.replace(digits, 8, fmt::format("{:08x}", crc));
}

void model(std::string_view bytes) {
  const TensorFile file = TensorFile::parse(mended(std::string(bytes)), "input");
  std::visit([](const auto& saved) { run(saved); }, get_saved(file));
}

using Parser = void (*)(std::string_view);

Parser chosen_parser() {
  const std::map<std::string, Parser> parsers{
      {"csv", csv}, {"npy", npy}, {"idx", idx}, {"wiring", wiring}, {"model", model}};
  const char* name = std::getenv("ORTHONET_PARSER");
  return parsers.at(name != nullptr ? name : "");
}

}  // namespace
}  // namespace orthonet::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace orthonet;
  static const fuzz::Parser parse = fuzz::chosen_parser();
  const ScopedThreads one_thread(1);
  fuzz::allowing_refusal([&] { parse({reinterpret_cast<const char*>(data), size}); });
  return 0;
}
