#include "context.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>
#include <variant>

#include "core/checks.hpp"
#include "core/text.hpp"
#include "io/output_file.hpp"
#include "io/system_error.hpp"
#include "signals.hpp"

namespace orthonet::cli {
namespace {

std::string for_people(const Report::Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return printable(*text);
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "yes" : "no";
  if (const auto* number = std::get_if<double>(&value)) return fmt::format("{:.7g}", *number);
  return json_value(value);
}

std::string as_table(const Report& report) {
  std::size_t width = 0;
  for (const auto& entry : report.entries()) width = std::max(width, entry.name.size());
  std::string text;
  for (const auto& [name, value] : report.entries()) {
    std::string label = printable(name);
    // Names with spaces or dots quote the user's own, which must stay as they are.
    if (label.find_first_of(" .") == std::string::npos) std::ranges::replace(label, '_', ' ');
    text += fmt::format("{:<{}}  {}\n", label, width, for_people(value));
  }
  return text;
}

std::string as_json(const Report& report, const std::vector<std::string>& notes) {
  std::string text = "{\n";
  for (const auto& [name, value] : report.entries()) {
    text += fmt::format("  {}: {},\n", json_string(name), json_value(value));
  }
  text += "  \"notes\": [";
  for (const std::string& note : notes)
    text += (text.ends_with('[') ? "" : ", ") + json_string(note);
  return text + "]\n}\n";
}

}  // namespace

void Context::will_read(const std::string& path) {
  inputs_.push_back(path == "-" ? "/dev/stdin" : path);
}

void Context::will_write(const std::string& path) {
  namespace fs = std::filesystem;
  require_writable(path);
  const fs::path file = is_standard_output(path) ? "/dev/stdout" : path;
  output_is_taken_ |= is_standard_output(path);
  std::error_code ignored;
  if (fs::exists(file, ignored) && !fs::is_regular_file(file, ignored)) return;
  for (const std::string& input : inputs_) {
    if (!fs::equivalent(input, file, ignored)) continue;
    fail("{}: is an input, and writing there would destroy it; choose another output", input);
  }
  const fs::path place = fs::weakly_canonical(fs::absolute(file));
  if (std::ranges::count(outputs_, place) > 0) fail("{}: is given for two outputs", path);
  outputs_.push_back(place);
}

void Context::print(const Report& report) {
  print_text(json ? as_json(report, notes_) : as_table(report));
}

void Context::print_text(std::string_view text) {
  clear_progress();
  std::FILE* stream = output_is_taken_ ? stderr : stdout;
  if (std::fwrite(text.data(), 1, text.size(), stream) < text.size() || std::fflush(stream) != 0) {
    fail_system("standard output", "cannot be written");
  }
}

void Context::note(const std::string& sentence) {
  if (std::ranges::find(notes_, sentence) != notes_.end()) return;
  notes_.push_back(sentence);
  clear_progress();
  std::fputs(fmt::format("note: {}\n", printable(sentence)).c_str(), stderr);
}

void Context::note(const std::vector<std::string>& sentences) {
  for (const std::string& sentence : sentences) note(sentence);
}

ProgressCallback Context::progress() {
  return [this](const Progress& progress) {
    defer_interrupt();
    if (Clock::now() >= next_draw_) {
      const bool bounded = progress.total > 0;
      show_progress(
          progress.phase,
          bounded ? static_cast<double>(progress.done) / static_cast<double>(progress.total) : 0,
          fmt::format("{}{}  {:.3g}", progress.done,
                      bounded ? fmt::format("/{}", progress.total) : "", progress.value));
    }
    return !was_interrupted();
  };
}

void Context::show_progress(std::string_view phase, double fraction, std::string_view detail) {
  constexpr std::size_t kBarWidth = 24;
  constexpr std::size_t kLineWidth = 79;
  const auto now = Clock::now();
  if (now < next_draw_) return;
  if (isatty(STDERR_FILENO) == 0) {
    next_draw_ = Clock::time_point::max();
    return;
  }
  next_draw_ = now + std::chrono::milliseconds(100);
  const std::string bar(static_cast<std::size_t>(std::clamp(fraction, 0.0, 1.0) * kBarWidth), '#');
  const std::string line = fmt::format("{} [{:.<{}}] {}", printable(phase), bar, kBarWidth, detail);
  std::fputs(fmt::format("\r{:.{}}\x1b[K", line, kLineWidth).c_str(), stderr);
  bar_is_shown_ = true;
}

void Context::clear_progress() {
  if (std::exchange(bar_is_shown_, false)) std::fputs("\r\x1b[K", stderr);
}

}  // namespace orthonet::cli
