#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "orthonet/progress.hpp"
#include "orthonet/report.hpp"

namespace orthonet::cli {

/// The options that every subcommand shares, and its ways to speak to the user. Results go to
/// standard output; notes and progress go to standard error.
class Context {
 public:
  bool json = false;
  std::uint64_t seed = 0;

  /// Names a file that no output may replace. Call it before `will_write`.
  void will_read(const std::string& path);
  /// Call it before the work. It fails at once if `path` cannot be written or would replace an
  /// input or another output, and sends results to standard error if the file is going to standard
  /// output.
  void will_write(const std::string& path);

  /// Prints aligned names and values or, under --json, one object that also holds the notes.
  void print(const Report& report);
  /// Prints a result as it is; pass users' text through `printable` or `json_string` first.
  void print_text(std::string_view text);

  /// Tells the user of something that was skipped or assumed.
  void note(const std::string& sentence);
  void note(const std::vector<std::string>& sentences);

  /// For a job's options. It draws a bar on a terminal, and cancels the job after Ctrl-C. The
  /// subcommand saves the result as usual; the program then says so and exits with status 130.
  ProgressCallback progress();
  /// Draws the bar for work that has no partial result, which Ctrl-C simply ends.
  void show_progress(std::string_view phase, double fraction, std::string_view detail = {});
  void clear_progress();

 private:
  using Clock = std::chrono::steady_clock;

  std::vector<std::string> inputs_;
  std::vector<std::filesystem::path> outputs_;
  std::vector<std::string> notes_;
  bool output_is_taken_ = false;
  bool bar_is_shown_ = false;
  // Work that is over in a moment draws nothing.
  Clock::time_point next_draw_ = Clock::now() + std::chrono::milliseconds(300);
};

}  // namespace orthonet::cli
