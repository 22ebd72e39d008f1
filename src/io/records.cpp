#include "io/records.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace orthonet {
namespace {

bool starts_comment(std::string_view text) {
  return text.starts_with("# ") || text.starts_with("##") || text.starts_with("#\n") ||
         text == "#" || text.starts_with("```");
}

/// Walks along one record. Every scan stops at the '\n' that ends the text.
class Splitter {
 public:
  Splitter(std::string_view text, char delimiter, Record& record)
      : text_(text), delimiter_(delimiter), record_(record) {}

  Split run() {
    while (true) {
      skip_spaces();
      if (delimiter_ == ' ' && text_[at_] == '\n' && !record_.cells.empty()) break;
      if (record_.cells.size() == kMaxColumns) return Split::too_many_cells;
      if (text_[at_] != '"') {
        take_bare();
      } else if (const Split outcome = take_quoted(); outcome != Split::done) {
        return outcome;
      }
      if (text_[at_] == '\n') break;
      ++at_;
    }
    record_.text = text_.substr(0, at_);
    return Split::done;
  }

 private:
  bool ends_cell(char c) const {
    return c == delimiter_ || c == '\n' || (c == '\t' && delimiter_ == ' ');
  }

  void skip_spaces() {
    while (text_[at_] == ' ' || (text_[at_] == '\t' && delimiter_ != '\t')) ++at_;
  }

  void take_bare() {
    const std::size_t start = at_;
    while (!ends_cell(text_[at_])) ++at_;
    record_.cells.push_back(trim(text_.substr(start, at_ - start)));
  }

  Split take_quoted() {
    const std::size_t open = at_;
    std::size_t close = text_.find('"', open + 1);
    while (close != kNotFound && text_[close + 1] == '"') close = text_.find('"', close + 2);
    if (close == kNotFound) return Split::open_quote;

    const std::string_view inside = text_.substr(open + 1, close - open - 1);
    at_ = close + 1;
    if (delimiter_ != ' ') skip_spaces();
    if (ends_cell(text_[at_])) {
      record_.cells.push_back(trim(unescape(inside)));
      return Split::done;
    }
    if (inside.find('\n') != kNotFound) return Split::stray_quote;
    at_ = open;  // The quotes are part of the text, as in: "Hello" she said
    take_bare();
    return Split::done;
  }

  std::string_view unescape(std::string_view inside) {
    if (inside.find('"') == kNotFound) return inside;
    std::string& cell = record_.unescaped.emplace_back();
    for (std::size_t i = 0; i < inside.size(); i += inside[i] == '"' ? 2 : 1) cell += inside[i];
    return cell;
  }

  std::string_view text_;
  char delimiter_;
  Record& record_;
  std::size_t at_ = 0;
};

}  // namespace

std::size_t Record::filled_width() const {
  std::size_t width = cells.size();
  while (width > 0 && cells[width - 1].empty()) --width;
  return width;
}

bool Record::is_blank() const {
  return filled_width() == 0 && (cells.size() > 1 || text.find('"') == kNotFound);
}

bool Record::is_comment() const {
  return starts_comment(text);
}

Split split_record(std::string_view text, char delimiter, Record& record) {
  record.cells.clear();
  record.unescaped.clear();
  if (!starts_comment(text)) return Splitter(text, delimiter, record).run();
  record.text = text.substr(0, text.find('\n'));
  record.cells.push_back(record.text);
  return Split::done;
}

}  // namespace orthonet
