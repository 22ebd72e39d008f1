#include "io/array_header.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <string_view>

#include "core/checks.hpp"
#include "core/text.hpp"

namespace orthonet {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr std::size_t kMaxNpyHeader = std::size_t{1} << 20;

// IDX's type codes, with the kind and size of each.
constexpr std::string_view kIdxCodes = "\x08\x09\x0B\x0C\x0D\x0E";
constexpr std::string_view kIdxKinds = "uiiiff";
constexpr std::size_t kIdxSizes[] = {1, 1, 2, 4, 4, 8};

std::string read_header_bytes(InputFile& file, std::size_t count) {
  std::string bytes = file.read_up_to(count);
  if (bytes.size() < count) fail("{}: the file ends inside its header", file.name());
  return bytes;
}

std::size_t read_unsigned(InputFile& file, std::size_t bytes, bool big_endian) {
  std::string digits = read_header_bytes(file, bytes);
  if (!big_endian) std::ranges::reverse(digits);
  std::size_t value = 0;
  for (const char digit : digits) value = value << 8 | static_cast<unsigned char>(digit);
  return value;
}

/// What follows `key` in the Python dictionary that a .npy header is.
std::string_view value_of(std::string_view header, std::string_view key, const std::string& name) {
  const std::size_t colon = header.find(':', header.find(key));
  if (colon == kNotFound) fail("{}: the .npy header has no '{}'", name, key);
  return trim(header.substr(colon + 1));
}

void parse_dtype(std::string_view text, ArrayHeader& header, const std::string& name) {
  if (!text.starts_with('\'') && !text.starts_with('"')) {
    fail("{}: holds records with named fields; save a plain array of numbers", name);
  }
  const std::string_view dtype = text.substr(1, text.find(text.front(), 1) - 1);
  constexpr std::string_view kKnown[] = {"b1", "i1", "i2", "i4", "i8", "u1", "u2",
                                         "u4", "u8", "f2", "f4", "f8", "c8", "c16"};
  if (dtype.find_first_of("<>|=") != 0 || std::ranges::count(kKnown, dtype.substr(1)) == 0) {
    fail("{}: the dtype {} is not supported; save the array with astype(float)", name,
         excerpt(dtype));
  }
  header.big_endian = dtype[0] == '>';
  header.is_complex = dtype[1] == 'c';
  header.kind = header.is_complex ? 'f' : dtype[1];
  std::from_chars(dtype.data() + 2, dtype.data() + dtype.size(), header.size);
  if (header.is_complex) header.size /= 2;
}

std::vector<std::size_t> parse_shape(std::string_view text, const std::string& name) {
  const std::size_t close = text.find(')');
  if (!text.starts_with('(') || close == kNotFound) fail("{}: the .npy shape is damaged", name);
  std::vector<std::size_t> shape;
  for (text = trim(text.substr(1, close - 1)); !text.empty();) {
    const auto [stop, error] =
        std::from_chars(text.data(), text.data() + text.size(), shape.emplace_back());
    text.remove_prefix(stop - text.data());
    if (text.starts_with('L')) text.remove_prefix(1);  // Python 2 marks long integers.
    text = trim(text);
    if (shape.size() > 64) fail("{}: has more than the limit of 64 dimensions", name);
    if (error != std::errc() || (!text.empty() && text.front() != ',')) {
      fail("{}: the .npy shape is damaged", name);
    }
    if (!text.empty()) text = trim(text.substr(1));
  }
  return shape;
}

}  // namespace

bool is_npy(InputFile& file) {
  return file.peek(kNpyMagic.size()) == kNpyMagic;
}

bool is_idx(InputFile& file) {
  const std::string_view start = file.peek(4);
  return start.size() == 4 && start[0] == 0 && start[1] == 0 &&
         kIdxCodes.find(start[2]) != kNotFound;
}

ArrayHeader read_npy_header(InputFile& file) {
  const int version = static_cast<unsigned char>(read_header_bytes(file, 8)[6]);
  if (version < 1 || version > 3)
    fail("{}: .npy version {} is not supported", file.name(), version);
  const std::size_t length = read_unsigned(file, version == 1 ? 2 : 4, false);
  if (length > kMaxNpyHeader) fail("{}: the .npy header claims {} bytes", file.name(), length);
  const std::string text = read_header_bytes(file, length);

  ArrayHeader header;
  parse_dtype(value_of(text, "descr", file.name()), header, file.name());
  const std::string_view order = value_of(text, "fortran_order", file.name());
  header.fortran_order = order.starts_with("True");
  if (!header.fortran_order && !order.starts_with("False")) {
    fail("{}: the .npy header's 'fortran_order' is damaged", file.name());
  }
  header.shape = parse_shape(value_of(text, "shape", file.name()), file.name());
  return header;
}

ArrayHeader read_idx_header(InputFile& file) {
  const std::string start = read_header_bytes(file, 4);
  const std::size_t type = kIdxCodes.find(start[2]);
  ArrayHeader header{.kind = kIdxKinds.at(type), .size = kIdxSizes[type], .big_endian = true};
  header.shape.resize(static_cast<unsigned char>(start[3]));
  for (std::size_t& extent : header.shape) extent = read_unsigned(file, 4, true);
  return header;
}

std::string npy_header(std::size_t element_size, const std::vector<std::size_t>& shape) {
  constexpr std::size_t kTextLength = 118;  // With the ten bytes before it, a multiple of 64.
  std::string extents;
  for (const std::size_t extent : shape) extents += fmt::format("{},", extent);
  const std::string text = fmt::format(
      "{{'descr': '<f{}', 'fortran_order': False, 'shape': ({}), }}", element_size, extents);
  return std::string(kNpyMagic) + std::string{1, 0, kTextLength, 0} +
         fmt::format("{:<{}}\n", text, kTextLength - 1);
}

}  // namespace orthonet
