#include "command.hpp"

#include <CLI/CLI.hpp>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <new>
#include <stdexcept>
#include <utility>

#include "core/checks.hpp"
#include "core/text.hpp"
#include "io/cells.hpp"
#include "orthonet/runtime.hpp"
#include "signals.hpp"

namespace orthonet::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;
constexpr int kInterrupted = 130;

int complain(std::string_view message, int status) {
  std::fputs(fmt::format("orthonet: {}\n", printable(message)).c_str(), stderr);
  return status;
}

/// The subcommand that the arguments chose, and the words that name it.
std::pair<const CLI::App*, std::string> chosen_command(const CLI::App& root) {
  const CLI::App* app = &root;
  std::string words = root.get_name();
  while (!app->get_subcommands().empty()) {
    app = app->get_subcommands().front();
    words += ' ' + app->get_name();
  }
  return {app, words};
}

std::string examples_text(std::string_view examples) {
  std::string text =
      examples.find('\n') == std::string_view::npos ? "Example:\n  " : "Examples:\n  ";
  for (const char c : examples) text += c == '\n' ? std::string("\n  ") : std::string(1, c);
  return text;
}

}  // namespace

std::uint64_t parse_count(std::string_view text) {
  std::uint64_t value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || stop != text.data() + text.size()) {
    fail("{} is not a whole number from 0 up", excerpt(text));
  }
  return value;
}

double parse_real(std::string_view text) {
  const auto value = parse_number(text);
  if (!value || !std::isfinite(*value)) fail("{} is not a number", excerpt(text));
  return *value;
}

Option& Option::required() {
  option_->required();
  return *this;
}

Option& Option::value_name(const std::string& name) {
  option_->type_name(name);
  return *this;
}

Option& Option::list() {
  option_->delimiter(',')->take_all();
  return *this;
}

struct Command::Program {
  CLI::App app{
      "Learn orthogonal transforms that run in O(N log N), and networks whose features are "
      "orthogonal.",
      "orthonet"};
  Context context;
  std::vector<std::shared_ptr<void>> options;
  std::function<void(Context&)> action;

  int run(int argc, char** argv) {
    try {
      app.parse(argc, argv);
    } catch (const CLI::ExtrasError&) {
      // The parser's own message lists every later argument, backwards.
      const auto extras = app.remaining(/*recurse=*/true);
      return complain(fmt::format("{} is not {} (see '{} --help')",
                                  excerpt(extras.empty() ? "" : extras.front()),
                                  app.get_subcommands().empty() ? "a subcommand" : "expected here",
                                  chosen_command(app).second),
                      kBadUsage);
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() == 0) return app.exit(error);
      return complain(fmt::format("{} (see '{} --help')", error.what(), chosen_command(app).second),
                      kBadUsage);
    }
    if (!action) {
      std::fputs(app.help().c_str(), stderr);
      return kBadUsage;
    }
    action(context);
    context.clear_progress();
    if (!was_interrupted()) return 0;
    return complain("interrupted; the result is the best that was found so far", kInterrupted);
  }
};

int Command::run_program(int argc, char** argv, void (*declare)(Command& program)) {
  install_signal_handlers();
  Program program;
  try {
    program.app.set_version_flag("--version", fmt::format("orthonet {}", version()));
    program.app.require_subcommand(0, 1);
    program.app.get_formatter()->column_width(32);
    program.app.footer("'orthonet SUBCOMMAND --help' lists a subcommand's options, with examples.");
    Command root(program, program.app);
    root.add_common_options();
    declare(root);
    return program.run(argc, argv);
  } catch (const std::bad_alloc&) {
    program.context.clear_progress();
    return complain("there is not enough memory for this job", kFailure);
  } catch (const std::exception& error) {
    program.context.clear_progress();
    return complain(error.what(), kFailure);
  }
}

void Command::add_common_options() {
  Context& context = program_->context;
  const std::string default_group = app_->option_defaults()->get_group();
  app_->option_defaults()->group("Common options");
  flag("--json", context.json, "Print the result as JSON");
  parsed_option("--threads", "The most threads to use (default: every processor)",
                [](const std::string& text) { set_num_threads(parse_count(text)); })
      .value_name("N");
  option("--seed", context.seed, "The seed of every random choice (default: 0)");
  app_->option_defaults()->group(default_group);
}

Command Command::subcommand(const std::string& name, const std::string& summary,
                            const std::string& examples) {
  Command command(*program_, *app_->add_subcommand(name, summary));
  command.app_->footer(examples_text(examples));
  command.add_common_options();
  return command;
}

void Command::keep(std::shared_ptr<void> options) {
  program_->options.push_back(std::move(options));
}

Option Command::parsed_option(const std::string& names, const std::string& help,
                              const std::function<void(const std::string&)>& parse) {
  const std::string long_name = names.substr(names.rfind(',') + 1);
  const auto parse_all = [parse, long_name](const CLI::results_t& texts) {
    try {
      for (const std::string& text : texts) parse(text);
    } catch (const std::invalid_argument& error) {
      throw CLI::ValidationError(long_name, error.what());
    }
    return true;
  };
  return Option(app_->add_option(names, CLI::callback_t(parse_all), help)).value_name("TEXT");
}

void Command::flag(const std::string& names, const std::string& help,
                   const std::function<void()>& set) {
  app_->add_flag_callback(names, set, help);
}

void Command::flag(const std::string& names, bool& value, const std::string& help) {
  flag(names, help, [&value] { value = true; });
}

void Command::on_run(std::function<void(Context&)> action) {
  // The innermost subcommand's callback comes first.
  app_->callback([program = program_, action = std::move(action)] {
    if (!program->action) program->action = action;
  });
}

}  // namespace orthonet::cli
