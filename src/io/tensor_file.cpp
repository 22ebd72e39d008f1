#include "io/tensor_file.hpp"

#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "core/arithmetic.hpp"
#include "core/checks.hpp"
#include "core/text.hpp"
#include "io/input_file.hpp"
#include "io/json.hpp"
#include "io/output_file.hpp"

namespace orthonet {
namespace {

constexpr std::size_t kLengthBytes = 8;
constexpr std::size_t kMaxHeaderBytes = 100'000'000;  // The safetensors format's own limit.
constexpr std::size_t kMaxReportEntries = 4096;       // A report searches its entries one by one.

// Every version of the format starts its header so, and the digits follow.
constexpr std::string_view kHeaderStart = R"({"__metadata__":{"checksum":"crc32:)";
constexpr std::size_t kDigitsAt = kLengthBytes + kHeaderStart.size();
constexpr std::size_t kNumDigits = 8;

/// Of all the bytes of a file but the checksum's own digits.
std::string checksum_of(std::string_view file) {
  uLong crc = 0;
  for (const auto part : {file.substr(0, kDigitsAt), file.substr(kDigitsAt + kNumDigits)}) {
    crc = crc32_z(crc, reinterpret_cast<const Bytef*>(part.data()), part.size());
  }
  return fmt::format("{:08x}", crc);
}

void require_model_file(std::string_view start, const std::string& name) {
  const std::string_view header = start.substr(std::min(kLengthBytes, start.size()));
  if (header.starts_with(kHeaderStart) && start.size() >= kDigitsAt + kNumDigits) return;
  if (kHeaderStart.starts_with(header.substr(0, kHeaderStart.size())) && !header.empty()) {
    fail("{}: the model file is cut short", name);
  }
  fail("{}: not an orthonet model file{}", name,
       header.starts_with('{') ? ", or its header is damaged" : "");
}

std::size_t element_size(std::string_view dtype) {
  if (dtype == kDtype<float> || dtype == kDtype<std::uint32_t>) return 4;
  if (dtype == kDtype<double>) return 8;
  return 0;
}

/// Whether `bytes` is what a tensor of this type and shape takes, with no overflow on the way.
bool takes_bytes(std::string_view dtype, const TensorFile::Shape& shape, std::size_t bytes) {
  std::size_t product = element_size(dtype);
  if (product == 0) return false;
  for (const std::size_t extent : shape) {
    if (__builtin_mul_overflow(product, extent, &product)) return false;
  }
  return product == bytes;
}

/// The bytes of data that a header describes, or 0 if it is damaged.
std::size_t promised_bytes(std::string_view header) {
  std::size_t end = 0;
  try {
    for (const Json& entry : parse_json(header)) {
      if (!entry.contains("data_offsets")) continue;
      end = std::max(end, whole_number(entry["data_offsets"].at(1)));
    }
  } catch (const Json::exception&) {
    return 0;
  }
  return end;
}

Report::Value parse_value(const Json& value) {
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number_integer()) return value.get<std::int64_t>();
  if (value.is_number()) return value.get<double>();
  if (value.is_string()) return value.get<std::string>();
  const auto name = value.at("number").get<std::string>();
  if (name == "nan") return std::numeric_limits<double>::quiet_NaN();
  return (name == "-inf" ? -1 : 1) * std::numeric_limits<double>::infinity();
}

}  // namespace

TensorFile::TensorFile(std::string_view kind)
    : texts_{{"format", "orthonet"},
             {"kind", std::string(kind)},
             {"version", std::to_string(kFormatVersion)}} {}

TensorFile TensorFile::load(const std::string& path) {
  InputFile file(path);
  require_model_file(file.peek(kDigitsAt + kNumDigits), file.name());
  return parse(file.read_up_to(SIZE_MAX), file.name());
}

TensorFile TensorFile::parse(std::string_view bytes, const std::string& name) {
  require_model_file(bytes, name);
  std::uint64_t header_size = 0;
  std::memcpy(&header_size, bytes.data(), kLengthBytes);
  if (header_size > std::min(bytes.size() - kLengthBytes, kMaxHeaderBytes)) {
    fail("{}: the model file is cut short or damaged: its header claims {} bytes", name,
         header_size);
  }
  const std::string_view header_text = bytes.substr(kLengthBytes, header_size);
  const std::string_view data = bytes.substr(kLengthBytes + header_size);
  if (bytes.substr(kDigitsAt, kNumDigits) != checksum_of(bytes)) {
    if (const std::size_t promised = promised_bytes(header_text); promised > data.size()) {
      fail("{}: the model file is cut short: it has {} of {} bytes of data", name, data.size(),
           promised);
    }
    fail("{}: the model file is damaged: its checksum does not match", name);
  }

  TensorFile file("");
  file.name_ = name;
  try {
    const Json header = parse_json(header_text);
    const auto& version = header.at("__metadata__").at("version").get_ref<const std::string&>();
    if (version != file.text("version")) {
      fail(
          "{}: has format version {}, and this release reads version {}; it needs a newer orthonet",
          name, excerpt(version), kFormatVersion);
    }
    header.at("__metadata__").get_to(file.texts_);
    file.texts_.erase("checksum");
    std::size_t unclaimed = data.size();  // Overlapping tensors could multiply the memory.
    for (const auto& [key, entry] : header.items()) {
      if (key == "__metadata__") continue;
      Tensor tensor{entry.at("dtype").get<std::string>(), whole_numbers(entry.at("shape"))};
      const std::size_t begin = whole_number(entry.at("data_offsets").at(0));
      const std::size_t end = whole_number(entry.at("data_offsets").at(1));
      if (begin > end || end > data.size() || end - begin > unclaimed ||
          !takes_bytes(tensor.dtype, tensor.shape, end - begin)) {
        file.reject(fmt::format("the type, shape and place of {} disagree", excerpt(key)));
      }
      unclaimed -= end - begin;
      tensor.bytes = data.substr(begin, end - begin);
      file.tensors_[key] = std::move(tensor);
    }
  } catch (const Json::exception&) {
    file.reject("its header is not that of a safetensors file");
  }
  return file;
}

std::string TensorFile::serialize() const {
  std::string header = std::string(kHeaderStart) + std::string(kNumDigits, '0') + '"';
  for (const auto& [key, text] : texts_) header += ',' + json_string(key) + ':' + json_string(text);
  header += '}';
  // Wider types go first, so that every tensor is aligned for readers that map the file.
  std::string data;
  for (const std::size_t size : {8, 4}) {
    for (const auto& [name, tensor] : tensors_) {
      if (element_size(tensor.dtype) != size) continue;
      header += fmt::format(R"(,{}:{{"dtype":"{}","shape":{},"data_offsets":[{},{}]}})",
                            json_string(name), tensor.dtype, Json(tensor.shape).dump(), data.size(),
                            data.size() + tensor.bytes.size());
      data += tensor.bytes;
    }
  }
  header += '}';
  header.resize(round_up(header.size(), 8), ' ');
  if (header.size() > kMaxHeaderBytes) {
    fail("the model's description passes the limit of {} bytes", kMaxHeaderBytes);
  }

  const std::uint64_t header_size = header.size();
  data.insert(0, std::string(reinterpret_cast<const char*>(&header_size), kLengthBytes) + header);
  return data.replace(kDigitsAt, kNumDigits, checksum_of(data));
}

void TensorFile::save(const std::string& path) const {
  write_file(path, serialize());
}

void TensorFile::require_kind(std::string_view kind) const {
  if (this->kind() != kind) fail("{}: holds a {}, not a {}", name_, this->kind(), kind);
}

void TensorFile::reject(std::string_view cause) const {
  fail("{}: not a valid model file: {}", name_, cause);
}

const std::string& TensorFile::text(const std::string& key) const {
  const auto found = texts_.find(key);
  if (found == texts_.end()) reject(fmt::format("its metadata has no {}", excerpt(key)));
  return found->second;
}

const TensorFile::Tensor& TensorFile::tensor(const std::string& name,
                                             std::string_view dtype) const {
  const auto found = tensors_.find(name);
  if (found == tensors_.end() || found->second.dtype != dtype) {
    reject(fmt::format("it has no {} tensor {}", dtype, excerpt(name)));
  }
  return found->second;
}

void TensorFile::put_report(const std::string& key, const Report& report) {
  if (report.entries().size() > kMaxReportEntries) {
    fail("a saved report has at most {} entries", kMaxReportEntries);
  }
  std::string list;
  for (const auto& [name, value] : report.entries()) {
    const auto* number = std::get_if<double>(&value);
    const std::string json =
        number && !std::isfinite(*number)
            ? fmt::format(R"({{"number":"{}"}})", std::isnan(*number) ? std::abs(*number) : *number)
            : json_value(value);
    list += fmt::format("{}[{},{}]", list.empty() ? "" : ",", json_string(name), json);
  }
  put_text(key, '[' + list + ']');
}

Report TensorFile::report(const std::string& key) const {
  Report report;
  try {
    const Json entries = parse_json(text(key));
    if (entries.size() > kMaxReportEntries) {
      reject(fmt::format("a report has at most {} entries", kMaxReportEntries));
    }
    for (const Json& entry : entries) {
      report.set(entry.at(0).get<std::string>(), parse_value(entry.at(1)));
    }
  } catch (const Json::exception&) {
    reject(fmt::format("{} is not a list of names and values", excerpt(key)));
  }
  return report;
}

}  // namespace orthonet
