#include "transforms.hpp"

#include <fmt/ranges.h>

#include "core/checks.hpp"
#include "core/text.hpp"

namespace orthonet::cli {

void parse_into(const std::string& text, Size& size) {
  const auto parse_extent = [&](std::string_view digits) {
    const std::size_t extent = parse_count(digits);
    if (extent == 0 || extent > kMaxWires) fail("{} is not from 1 to {}", extent, kMaxWires);
    return extent;
  };
  const std::size_t cross = text.find_first_of("xX");
  if (cross != std::string::npos) size.rows = parse_extent(text.substr(0, cross));
  size.cols = parse_extent(size.rows ? text.substr(cross + 1) : text);
}

void add_model_output(Command& command, std::string& path) {
  command.option("-o,--output", path, "The .safetensors file to write")
      .value_name("FILE")
      .required();
}

void add_shape_option(Command& command, std::vector<std::size_t>& shape, const std::string& help) {
  const auto parse = [&shape](const std::string& text) {
    Size size;
    parse_into(text, size);
    shape = {size.rows.value_or(1), size.cols};
  };
  command.parsed_option("--shape", help, parse).value_name("ROWSxCOLS");
}

std::string listed(std::span<const std::string_view> names) {
  return fmt::to_string(fmt::join(names, ", "));
}

Report describe(const Transform& transform) {
  const Wiring& wiring = transform.wiring();
  Report report;
  report.set("kind", std::string("transform"))
      .set("wiring", wiring.name)
      .set("inputs", transform.num_inputs())
      .set("outputs", transform.num_outputs())
      .set("stages", wiring.stages.size())
      .set("butterflies", wiring.num_butterflies())
      .set("trainable_butterflies", wiring.num_trainable())
      .set("neuron", std::string(to_string(transform.neuron())))
      .set("weights", transform.weights().size())
      .set("orthogonal", transform.is_orthogonal());
  for (const auto& [name, value] : transform.report().entries()) report.set(name, value);
  return report;
}

}  // namespace orthonet::cli
