#include "io/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <filesystem>
#include <utility>

#include "core/checks.hpp"
#include "core/text.hpp"
#include "io/system_error.hpp"

namespace orthonet {
namespace {

namespace fs = std::filesystem;

constexpr const char* kCannotWrite = "cannot be written";

// The temporary names in use, where a signal handler can reach them without a lock.
std::array<std::atomic<const char*>, 16> unfinished;

void replace_unfinished(const char* old_name, const char* new_name) {
  for (auto& slot : unfinished) {
    const char* expected = old_name;
    if (slot.compare_exchange_strong(expected, new_name)) return;
  }
}

/// Unlike `canonical`, this also follows a link to a file that does not exist yet.
fs::path follow_links(fs::path path) {
  std::error_code ignored;
  for (int depth = 0; depth < 40 && fs::is_symlink(path, ignored); ++depth) {
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

/// Whether renaming a file over `path` would destroy a device or a pipe.
bool is_special(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

}  // namespace

OutputFile::OutputFile(const std::string& path) : name_(path == "-" ? "standard output" : path) {
  if (path.empty()) fail("the output's name is empty");
  if (ends_with_ignoring_case(path, ".gz")) {
    fail("{}: gzip is read but not written; write a plain file, or pipe '-o -' into gzip", path);
  }
  if (is_standard_output(path)) {
    descriptor_ = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  } else if (is_special(path)) {
    descriptor_ = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    open_temporary();
  }
  if (descriptor_ < 0) fail_system(name_, kCannotWrite);
}

void OutputFile::open_temporary() {
  const fs::path destination = follow_links(name_);
  destination_ = destination.string();
  struct stat existing{};
  const bool exists = stat(destination_.c_str(), &existing) == 0;
  if (exists && S_ISDIR(existing.st_mode)) {
    errno = EISDIR;
    return;
  }
  if (exists ? access(destination_.c_str(), W_OK) != 0 : errno != ENOENT) return;

  const mode_t mode = exists ? existing.st_mode & 0777 : 0666;
  static std::atomic<unsigned> counter;
  do {
    temporary_ = destination.parent_path() / fmt::format(".orthonet-{}-{}", getpid(), counter++);
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  } while (descriptor_ < 0 && errno == EEXIST);
  if (descriptor_ < 0) return;
  replace_unfinished(nullptr, temporary_.c_str());
  if (exists) fchmod(descriptor_, mode);  // The umask may have narrowed it.
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (temporary_.empty()) return;
  unlink(temporary_.c_str());
  replace_unfinished(temporary_.c_str(), nullptr);
}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_system(name_, kCannotWrite);
    bytes.remove_prefix(count);
  }
}

bool OutputFile::is_terminal() const {
  return isatty(descriptor_) != 0;
}

void OutputFile::rewrite_start(std::string_view bytes) {
  if (lseek(descriptor_, 0, SEEK_SET) < 0) fail_system(name_, kCannotWrite);
  write(bytes);
  if (lseek(descriptor_, 0, SEEK_END) < 0) fail_system(name_, kCannotWrite);
}

void OutputFile::commit() {
  // Without the sync, a crash could leave the new name on a file with no contents.
  if (!temporary_.empty() && fsync(descriptor_) != 0 && errno != EINVAL) {
    fail_system(name_, kCannotWrite);
  }
  if (close(std::exchange(descriptor_, -1)) != 0) fail_system(name_, kCannotWrite);
  if (temporary_.empty()) return;
  if (std::rename(temporary_.c_str(), destination_.c_str()) != 0) fail_system(name_, kCannotWrite);
  replace_unfinished(temporary_.c_str(), nullptr);
  temporary_.clear();
}

void write_file(const std::string& path, std::string_view contents) {
  OutputFile file(path);
  file.write(contents);
  file.commit();
}

bool is_standard_output(const std::string& path) {
  return path == "-" || path == "/dev/stdout" || path == "/dev/fd/1" || path == "/proc/self/fd/1";
}

void require_writable(const std::string& path) {
  // Opening and closing a named pipe would end its reader's input.
  if (!is_special(path)) const OutputFile trial(path);
}

void remove_unfinished_outputs() noexcept {
  for (const auto& slot : unfinished) {
    if (const char* name = slot.load()) unlink(name);
  }
}

}  // namespace orthonet
