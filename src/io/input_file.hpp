#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib's name.

namespace orthonet {

/// What messages call the input at `path`.
std::string input_name(const std::string& path);

/// The bytes of a file, a pipe or standard input ("-"), unpacked if they are gzipped.
class InputFile {
 public:
  explicit InputFile(const std::string& path);

  /// What messages call the file.
  const std::string& name() const { return name_; }

  /// Fills `buffer` unless the file ends first, and returns the number of bytes read.
  std::size_t read(std::span<char> buffer);
  /// Up to `count` bytes. Memory grows with what arrives, so `count` may come from a bad header.
  std::string read_up_to(std::size_t count);
  /// Up to `count` of the next bytes, which stay unread.
  std::string_view peek(std::size_t count);

  /// The number of unread bytes, known only for a regular file that is not gzipped.
  std::optional<std::uint64_t> remaining() const;
  /// Fills `buffer` from `offset` bytes past the next unread one. It needs `remaining()`.
  void read_ahead(std::uint64_t offset, std::span<char> buffer) const;
  /// The share of the file that has been read; 0 for a pipe.
  double fraction_read() const;

 private:
  struct Close {
    void operator()(gzFile_s* file) const;
  };
  std::size_t read_stream(std::span<char> buffer);

  std::string name_;
  int descriptor_ = -1;  // Owned by stream_.
  std::unique_ptr<gzFile_s, Close> stream_;
  std::optional<std::uint64_t> size_on_disk_;
  std::uint64_t position_ = 0;
  std::string peeked_;
};

}  // namespace orthonet
