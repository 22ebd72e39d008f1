#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "context.hpp"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace orthonet::cli {

// How the text of an option becomes its value. They throw std::invalid_argument.
std::uint64_t parse_count(std::string_view text);
double parse_real(std::string_view text);

inline void parse_into(const std::string& text, std::string& value) {
  value = text;
}
inline void parse_into(const std::string& text, double& value) {
  value = parse_real(text);
}
template <std::unsigned_integral T>
  requires(sizeof(T) == sizeof(std::uint64_t))
void parse_into(const std::string& text, T& value) {
  value = parse_count(text);
}
template <class T>
void parse_into(const std::string& text, std::optional<T>& value) {
  parse_into(text, value.emplace());
}

/// An option or argument that has been declared.
class Option {
 public:
  explicit Option(CLI::Option* option) : option_(option) {}

  Option& required();
  /// What the help calls the value, such as "FILE".
  Option& value_name(const std::string& name);
  /// Lets the option be repeated, or given a list with commas; each item is parsed on its own.
  Option& list();

 private:
  CLI::Option* option_;
};

/// Declares a subcommand's interface. It hides the argument parser, which is slow to compile.
///
///     void add_show(Command& program) {
///       Command command = program.subcommand("show", "Show a file", "orthonet show t.csv");
///       auto& options = command.make_options<ShowOptions>();
///       command.option("file", options.path, "The file to show").required();
///       command.on_run([&options](Context& context) { show(options, context); });
///     }
class Command {
 public:
  /// Runs the program that `declare` describes, and returns its exit status.
  static int run_program(int argc, char** argv, void (*declare)(Command& program));

  /// `examples` holds command lines, one on each line.
  Command subcommand(const std::string& name, const std::string& summary,
                     const std::string& examples);

  /// A value-initialised T that lives as long as the program.
  template <class T>
  T& make_options() {
    auto options = std::make_shared<T>();
    keep(options);
    return *options;
  }

  /// `names` is like "-o,--output", or a bare word for a positional argument. `value` is a string,
  /// a count, a double, or an optional or vector of those, and is left alone if none is given.
  template <class T>
  Option option(const std::string& names, T& value, const std::string& help) {
    return parsed_option(names, help,
                         [&value](const std::string& text) { parse_into(text, value); })
        .value_name(std::is_arithmetic_v<T> ? "N" : "TEXT");
  }
  template <class T>
  Option option(const std::string& names, std::vector<T>& values, const std::string& help) {
    const auto add = [&values](const std::string& text) {
      parse_into(text, values.emplace_back());
    };
    return parsed_option(names, help, add).list();
  }
  /// An option with a parser of its own, which refuses text by throwing std::invalid_argument.
  Option parsed_option(const std::string& names, const std::string& help,
                       const std::function<void(const std::string&)>& parse);

  void flag(const std::string& names, bool& value, const std::string& help);
  void flag(const std::string& names, const std::string& help, const std::function<void()>& set);

  /// What the subcommand does. An exception becomes one line on standard error and exit status 1.
  void on_run(std::function<void(Context&)> action);

 private:
  struct Program;
  Command(Program& program, CLI::App& app) : program_(&program), app_(&app) {}
  void keep(std::shared_ptr<void> options);
  void add_common_options();

  Program* program_;
  CLI::App* app_;
};

}  // namespace orthonet::cli
