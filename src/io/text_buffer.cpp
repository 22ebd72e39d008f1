#include "io/text_buffer.hpp"

#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <span>
#include <utility>

#include "core/checks.hpp"
#include "core/text.hpp"

namespace orthonet {
namespace {

constexpr std::size_t kFirstBlock = std::size_t{1} << 18;
constexpr std::size_t kBlock = std::size_t{1} << 20;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

}  // namespace

void TextBuffer::CloseConverter::operator()(void* converter) const {
  iconv_close(static_cast<iconv_t>(converter));
}

TextBuffer::TextBuffer(InputFile file, const std::string& encoding)
    : file_(std::move(file)), encoding_(encoding) {
  if (encoding.empty()) return;
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    fail("the encoding {} is unknown; `iconv -l` lists the names", excerpt(encoding));
  }
  converter_.reset(converter);
}

bool TextBuffer::load_more() {
  text_.erase(0, begin_);
  end_ -= std::exchange(begin_, 0);
  const std::size_t old_end = end_;
  while (end_ == old_end) {
    if (text_.size() > kMaxRecordBytes) {
      fail("{}: a row is longer than the limit of {} MiB; is a quote left open?", file_.name(),
           kMaxRecordBytes >> 20);
    }
    // Doubling keeps the time linear when one record spans many blocks.
    if (!append_bytes(at_start_ ? kFirstBlock : std::max(kBlock, text_.size()))) {
      if (text_.size() == end_) return false;
      text_ += '\n';
    }
    end_ = text_.rfind('\n') + 1;
  }
  return true;
}

bool TextBuffer::append_bytes(std::size_t count) {
  const std::size_t start = text_.size();
  // A small file need not clear a whole block.
  constexpr std::uint64_t kPage = 4096;
  count = std::min<std::uint64_t>(count, std::max(file_.remaining().value_or(count), kPage));
  text_.resize(start + count);
  text_.resize(start + file_.read(std::span(text_).subspan(start)));
  if (text_.size() == start) {
    if (!unconverted_.empty()) fail("{}: ends in the middle of a character", file_.name());
    return false;
  }
  if (converter_) convert_from(start);
  if (std::exchange(at_start_, false)) {
    if (text_.starts_with(kByteOrderMark)) text_.erase(0, kByteOrderMark.size());
    if (text_.find('\0') != std::string::npos) {
      fail(
          "{}: not .npy, IDX or UTF-8 text; if it is UTF-16, give --encoding utf-16; if it is a "
          "spreadsheet, save it as CSV",
          file_.name());
    }
  }
  unify_line_ends(start);
  return true;
}

void TextBuffer::convert_from(std::size_t start) {
  unconverted_.append(text_, start);
  char* in = unconverted_.data();
  std::size_t in_left = unconverted_.size();
  std::size_t out_left = 4 * in_left;
  text_.resize(start + out_left);
  char* out = text_.data() + start;
  // EINVAL means that the block ends inside a character, whose bytes then wait for the next one.
  if (iconv(static_cast<iconv_t>(converter_.get()), &in, &in_left, &out, &out_left) == SIZE_MAX &&
      errno != EINVAL) {
    fail("{}: not valid {} text", file_.name(), encoding_);
  }
  text_.resize(text_.size() - out_left);
  unconverted_.erase(0, unconverted_.size() - in_left);
}

void TextBuffer::unify_line_ends(std::size_t start) {
  std::size_t from = start;
  std::size_t to = start;
  while (from < text_.size()) {
    if (std::exchange(after_return_, false) && text_[from] == '\n') ++from;
    const std::size_t stop = std::min(text_.find('\r', from), text_.size());
    if (to != from) std::string::traits_type::move(&text_[to], &text_[from], stop - from);
    to += stop - from;
    if (stop == text_.size()) break;
    text_[to++] = '\n';
    from = stop + 1;
    after_return_ = true;
  }
  text_.resize(to);
}

}  // namespace orthonet
