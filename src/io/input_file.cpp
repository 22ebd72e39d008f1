#include "io/input_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <new>

#include "core/checks.hpp"
#include "io/system_error.hpp"

namespace orthonet {

std::string input_name(const std::string& path) {
  return path == "-" ? "standard input" : path;
}

void InputFile::Close::operator()(gzFile_s* file) const {
  gzclose_r(file);
}

InputFile::InputFile(const std::string& path) : name_(input_name(path)) {
  descriptor_ = path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                            : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0) fail_system(name_, "cannot be opened");
  struct stat status{};
  if (fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0) {
    size_on_disk_ = status.st_size;
    position_ = lseek(descriptor_, 0, SEEK_CUR);
  }
  // zlib passes bytes through unchanged unless they start as gzip does.
  stream_.reset(gzdopen(descriptor_, "rb"));
  if (!stream_) {
    close(descriptor_);
    throw std::bad_alloc();
  }
  gzbuffer(stream_.get(), 1U << 16);
}

std::size_t InputFile::read_stream(std::span<char> buffer) {
  const std::size_t count = gzfread(buffer.data(), 1, buffer.size(), stream_.get());
  if (count == buffer.size()) return count;
  int status = Z_OK;
  gzerror(stream_.get(), &status);
  if (status == Z_ERRNO) fail_system(name_, "cannot be read");
  if (status == Z_BUF_ERROR) fail("{}: the gzip data is cut short", name_);
  if (status != Z_OK) fail("{}: the gzip data is damaged", name_);
  return count;
}

std::size_t InputFile::read(std::span<char> buffer) {
  std::size_t count = peeked_.copy(buffer.data(), buffer.size());
  peeked_.erase(0, count);
  count += read_stream(buffer.subspan(count));
  position_ += count;
  return count;
}

std::string InputFile::read_up_to(std::size_t count) {
  std::string bytes;
  // One byte past a known end finds that end without a second allocation.
  std::size_t step = remaining().value_or(std::size_t{1} << 16) + 1;
  while (bytes.size() < count) {
    const std::size_t start = bytes.size();
    step = std::min(std::max(step, start), count - start);
    bytes.resize(start + step);
    bytes.resize(start + read(std::span(bytes).subspan(start)));
    if (bytes.size() < start + step) break;
  }
  return bytes;
}

std::string_view InputFile::peek(std::size_t count) {
  if (const std::size_t start = peeked_.size(); start < count) {
    peeked_.resize(count);
    peeked_.resize(start + read_stream(std::span(peeked_).subspan(start)));
  }
  return std::string_view(peeked_).substr(0, count);
}

std::optional<std::uint64_t> InputFile::remaining() const {
  if (!size_on_disk_ || gzdirect(stream_.get()) == 0) return std::nullopt;
  return *size_on_disk_ - std::min(position_, *size_on_disk_);
}

void InputFile::read_ahead(std::uint64_t offset, std::span<char> buffer) const {
  while (!buffer.empty()) {
    const ssize_t count =
        pread(descriptor_, buffer.data(), buffer.size(), static_cast<off_t>(position_ + offset));
    if (count < 0) fail_system(name_, "cannot be read");
    if (count == 0) fail("{}: the file shrank while it was being read", name_);
    buffer = buffer.subspan(count);
    offset += count;
  }
}

double InputFile::fraction_read() const {
  if (!size_on_disk_) return 0;
  return static_cast<double>(gzoffset(stream_.get())) / static_cast<double>(*size_on_disk_);
}

}  // namespace orthonet
