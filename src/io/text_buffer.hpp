#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "io/input_file.hpp"

namespace orthonet {

inline constexpr std::size_t kMaxRecordBytes = std::size_t{1} << 27;

/// A window that slides over a text file. It shows whole lines of UTF-8 that all end in '\n'.
class TextBuffer {
 public:
  /// `encoding` is a name that iconv knows, or empty for UTF-8.
  TextBuffer(InputFile file, const std::string& encoding);

  const InputFile& file() const { return file_; }

  /// The lines that are loaded and not yet consumed.
  std::string_view lines() const { return std::string_view(text_).substr(begin_, end_ - begin_); }
  void consume(std::size_t bytes) { begin_ += bytes; }
  /// Adds at least one line to `lines()`, moving them in memory. False at the end of the file.
  bool load_more();

 private:
  struct CloseConverter {
    void operator()(void* converter) const;
  };
  bool append_bytes(std::size_t count);
  void convert_from(std::size_t start);
  void unify_line_ends(std::size_t start);

  InputFile file_;
  std::string encoding_;
  std::unique_ptr<void, CloseConverter> converter_;
  std::string unconverted_;
  std::string text_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  bool at_start_ = true;
  bool after_return_ = false;
};

}  // namespace orthonet
