#include "orthonet/export.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "core/checks.hpp"
#include "core/text.hpp"
#include "export/c_file.hpp"
#include "io/output_file.hpp"

namespace orthonet {
namespace {

constexpr std::array<std::string_view, 4> kArithmeticNames{"float", "q15", "q31", "lossless"};

ExportOptions named(ExportOptions options, std::string fallback) {
  if (options.name.empty()) options.name = std::move(fallback);
  return options;
}

template <class Subject>
CCode code_of(const Subject& subject, const ExportOptions& options, std::string_view header_name) {
  device::Draft draft = device::draft(subject, options);
  CCode code{draft.file.source(header_name), draft.file.header(draft.summary)};
  code.report.set("name", options.name)
      .set("arithmetic", std::string(to_string(options.arithmetic)));
  for (const Report& part : {draft.file.report(draft.cost), draft.findings}) {
    for (const auto& [name, value] : part.entries()) code.report.set(name, value);
  }
  return code;
}

template <class Subject>
CCode code_in_memory(const Subject& subject, const ExportOptions& options) {
  return code_of(subject, options, options.name + ".h");
}

template <class Subject>
Report write_both(const Subject& subject, const std::string& path, const ExportOptions& options) {
  std::filesystem::path header_path(path);
  if (header_path.extension() != ".c") {
    fail("{}: the name of a C source ends in .c; its header is written beside it", printable(path));
  }
  const std::string header_name = header_path.replace_extension(".h").filename();
  // An #include has no escapes.
  const auto is_unsafe = [](char c) {
    return (c >= 0 && c < ' ') || c == '"' || c == '\'' || c == '\\' || c == '?';
  };
  if (std::ranges::any_of(header_name, is_unsafe)) {
    fail("{}: C cannot include a header with this name; leave out quotes, \\ and ?",
         printable(path));
  }
  std::string stem = header_path.stem();
  std::ranges::replace_if(stem, [](char c) { return c == '-' || c == ' ' || c == '.'; }, '_');
  CCode code = code_of(subject, named(options, std::move(stem)), header_name);

  OutputFile source(path);
  OutputFile header(header_path);
  source.write(code.source);
  header.write(code.header);
  source.commit();
  header.commit();
  return code.report.set("source", path).set("header", header_path.string());
}

template <class Subject>
Report cost_of(const Subject& subject) {
  const device::Draft draft = device::draft(subject, {.name = "any"});
  return draft.file.report(draft.cost);
}

}  // namespace

std::string_view to_string(Arithmetic arithmetic) {
  return kArithmeticNames.at(static_cast<std::size_t>(arithmetic));
}

Arithmetic parse_arithmetic(std::string_view name) {
  for (std::size_t i = 0; i < kArithmeticNames.size(); ++i) {
    if (equal_ignoring_case(name, kArithmeticNames[i])) return static_cast<Arithmetic>(i);
  }
  fail("{} is not float, q15, q31 or lossless", excerpt(name));
}

CCode to_c(const Transform& transform, const ExportOptions& options) {
  return code_in_memory(transform, named(options, "transform"));
}

CCode to_c(const Model& model, const ExportOptions& options) {
  return code_in_memory(model, named(options, "model"));
}

Report export_c(const Transform& transform, const std::string& path, const ExportOptions& options) {
  return write_both(transform, path, options);
}

Report export_c(const Model& model, const std::string& path, const ExportOptions& options) {
  return write_both(model, path, options);
}

Report export_cost(const Transform& transform) {
  return cost_of(transform);
}

Report export_cost(const Model& model) {
  return cost_of(model);
}

}  // namespace orthonet
