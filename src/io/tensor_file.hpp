#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "orthonet/matrix.hpp"
#include "orthonet/report.hpp"

namespace orthonet {

/// The newest version of the model file that this release reads, and the one that it writes.
inline constexpr int kFormatVersion = 1;

/// Safetensors' names for the types that a tensor may have.
template <class T>
inline constexpr std::string_view kDtype{};
template <>
inline constexpr std::string_view kDtype<float> = "F32";
template <>
inline constexpr std::string_view kDtype<double> = "F64";
template <>
inline constexpr std::string_view kDtype<std::uint32_t> = "U32";

/// The contents of a model file: named tensors and named texts, stored as safetensors with a kind,
/// a format version and a checksum. A getter throws, naming the file, if the entry is missing or of
/// another type.
class TensorFile {
 public:
  using Shape = std::vector<std::size_t>;

  /// An empty file of a kind such as "transform" or "model".
  explicit TensorFile(std::string_view kind);

  /// These refuse a file that is foreign, cut short, damaged or from a newer release.
  static TensorFile load(const std::string& path);
  static TensorFile parse(std::string_view bytes, const std::string& name);

  void save(const std::string& path) const;
  std::string serialize() const;

  const std::string& kind() const { return text("kind"); }
  void require_kind(std::string_view kind) const;
  /// Throws "<file>: not a valid model file: <cause>", for contents that make no sense together.
  [[noreturn]] void reject(std::string_view cause) const;

  /// The keys "checksum", "format", "kind" and "version" are taken.
  void put_text(const std::string& key, std::string value) { texts_[key] = std::move(value); }
  const std::string& text(const std::string& key) const;

  /// Typed values in order, which also suits settings.
  void put_report(const std::string& key, const Report& report);
  Report report(const std::string& key) const;

  /// An empty shape stands for one dimension.
  template <class T>
  void put(const std::string& name, std::span<const T> values, Shape shape = {}) {
    static_assert(!kDtype<T>.empty());
    if (shape.empty()) shape = {values.size()};
    tensors_[name] = {std::string(kDtype<T>),
                      std::move(shape),
                      {reinterpret_cast<const char*>(values.data()), values.size_bytes()}};
  }
  template <class T>
  void put_matrix(const std::string& name, const Matrix<T>& matrix) {
    put<T>(name, matrix.values(), {matrix.rows(), matrix.cols()});
  }

  bool has(const std::string& name) const { return tensors_.contains(name); }
  /// Every element, whatever the shape.
  template <class T>
  std::vector<T> get(const std::string& name) const {
    const Tensor& found = tensor(name, kDtype<T>);
    std::vector<T> values(found.bytes.size() / sizeof(T));
    found.copy_to(values.data());
    return values;
  }
  template <class T>
  Matrix<T> get_matrix(const std::string& name) const {
    const Tensor& found = tensor(name, kDtype<T>);
    if (found.shape.size() != 2) reject("'" + name + "' is not a matrix");
    Matrix<T> matrix(found.shape[0], found.shape[1]);
    found.copy_to(matrix.data());
    return matrix;
  }

 private:
  struct Tensor {
    std::string dtype;
    Shape shape;
    std::string bytes;

    void copy_to(void* out) const {
      if (!bytes.empty()) std::memcpy(out, bytes.data(), bytes.size());
    }
  };
  const Tensor& tensor(const std::string& name, std::string_view dtype) const;

  std::string name_;
  std::map<std::string, std::string> texts_;
  std::map<std::string, Tensor> tensors_;
};

}  // namespace orthonet
