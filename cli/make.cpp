#include <optional>
#include <string>

#include "commands.hpp"
#include "core/checks.hpp"
#include "orthonet/files.hpp"
#include "transforms.hpp"

namespace orthonet::cli {
namespace {

struct MakeOptions {
  std::string name;
  Size size;
  std::size_t depth = 0;
  std::string output;
};

Transform make(const MakeOptions& options, std::uint64_t seed) {
  const auto& [name, size, depth, output] = options;
  if (name == "butterfly") return Transform::untrained(Wiring::butterfly(size.points(), depth));
  if (depth != 0) fail("--depth is for 'butterfly' alone");
  if (name == "random") return Transform::random(size.points(), seed);
  return size.rows ? Transform::known(name, *size.rows, size.cols)
                   : Transform::known(name, size.cols);
}

}  // namespace

void add_make(Command& program) {
  Command command =
      program.subcommand("make", "Write a known, random or untrained transform",
                         "orthonet make dct2 --size 256 -o dct.safetensors\n"
                         "orthonet make dct2 --size 8x8 -o jpeg.safetensors\n"
                         "orthonet make random --size 1000 --seed 1 -o q.safetensors");
  auto& options = command.make_options<MakeOptions>();
  command
      .option("name", options.name,
              listed(known_names()) + "; random, a seeded rotation; or butterfly, untrained")
      .required();
  command.option("--size", options.size, "The number of points, or an image's ROWSxCOLS")
      .value_name("N")
      .required();
  command.option("--depth", options.depth, "The stages of a butterfly (default: about log2 N)");
  add_model_output(command, options.output);
  command.on_run([&options](Context& context) {
    context.will_write(options.output);
    const Transform transform = make(options, context.seed);
    save(transform, options.output);
    context.print(describe(transform));
  });
}

}  // namespace orthonet::cli
