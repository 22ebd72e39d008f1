#pragma once

#include <string>
#include <string_view>

namespace orthonet {

/// A file that appears whole or not at all: it is written under a temporary name, which `commit`
/// renames. So the path may also be that of an input. A symbolic link is followed, and a replaced
/// file keeps its permissions. Devices, pipes and standard output ("-") are written directly.
class OutputFile {
 public:
  explicit OutputFile(const std::string& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  /// Unbuffered: pass large pieces.
  void write(std::string_view bytes);

  bool is_terminal() const;

  /// Whether `rewrite_start` may replace the first bytes, for a header that counts what follows.
  bool can_rewrite() const { return !temporary_.empty(); }
  void rewrite_start(std::string_view bytes);

  void commit();

 private:
  void open_temporary();

  std::string name_;
  std::string destination_;
  std::string temporary_;
  int descriptor_ = -1;
};

/// Writes a whole file in one step.
void write_file(const std::string& path, std::string_view contents);

/// Whether `path` is "-" or another name for standard output, such as /dev/stdout.
bool is_standard_output(const std::string& path);

/// Throws now what writing to `path` would throw after a long job, and changes nothing.
void require_writable(const std::string& path);

/// Deletes the temporary files of outputs that are not committed. Safe in a signal handler.
void remove_unfinished_outputs() noexcept;

}  // namespace orthonet
