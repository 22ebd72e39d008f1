#include <fmt/ranges.h>

#include <algorithm>
#include <initializer_list>
#include <map>
#include <span>
#include <stdexcept>

#include "core/checks.hpp"
#include "core/text.hpp"
#include "io/input_file.hpp"
#include "io/json.hpp"
#include "io/output_file.hpp"
#include "orthonet/files.hpp"

namespace orthonet {
namespace {

constexpr std::size_t kMaxJsonBytes = std::size_t{1} << 28;

void require_keys(const Json& object, std::initializer_list<std::string_view> keys,
                  std::string_view place) {
  for (const auto& item : object.items()) {
    if (std::ranges::find(keys, item.key()) != keys.end()) continue;
    fail("{} has the unknown key {}; the keys are {}", place, excerpt(item.key()),
         fmt::join(keys, ", "));
  }
}

bool is_wire(const Json& value) {
  return value.is_number_unsigned() && value.get<std::size_t>() <= kMaxWires;
}

bool is_numbers(const Json& list, std::size_t count) {
  return list.is_array() && list.size() == count &&
         std::all_of(list.begin(), list.end(), [](const Json& x) { return x.is_number(); });
}

/// Checks the form of the JSON. What the numbers mean is for `Wiring::validate` to check.
class WiringParser {
 public:
  Wiring parse(const Json& root) && {
    if (!root.is_object() || !root.contains("size") || !root.contains("stages")) {
      fail(R"(a wiring is an object such as {{"size": 2, "stages": [[[0, 1]]]}})");
    }
    require_keys(root, {"name", "size", "inputs", "blocks", "stages", "outputs"}, "the wiring");
    if (!root["size"].is_number_unsigned()) fail("'size' must be the number of wires");
    wiring_ = Wiring::straight(root["size"].get<std::size_t>());
    if (root.contains("name")) {
      if (!root["name"].is_string()) fail("'name' must be text");
      root["name"].get_to(wiring_.name);
    }
    parse_ends(root, "inputs", wiring_.inputs);
    parse_ends(root, "outputs", wiring_.outputs);
    if (root.contains("blocks")) parse_named_blocks(root["blocks"]);
    if (!root["stages"].is_array()) fail("'stages' must be a list");
    for (const Json& stage : root["stages"]) wiring_.stages.push_back(parse_stage(stage));
    wiring_.validate();
    return std::move(wiring_);
  }

 private:
  static void parse_ends(const Json& root, const char* key, std::vector<Wire>& wires) {
    if (!root.contains(key)) return;
    const Json& list = root[key];
    if (!list.is_array() || !std::all_of(list.begin(), list.end(), is_wire)) {
      fail("'{}' must be a list of wire numbers", key);
    }
    list.get_to(wires);
  }

  std::uint32_t add_block(const Json& rows, std::string_view place) {
    if (!rows.is_array() || rows.size() != 2 || !is_numbers(rows[0], 2) ||
        !is_numbers(rows[1], 2)) {
      fail("{}: a block is written [[a, b], [c, d]]", place);
    }
    wiring_.fixed_blocks.push_back({rows[0][0].get<double>(), rows[0][1].get<double>(),
                                    rows[1][0].get<double>(), rows[1][1].get<double>()});
    return static_cast<std::uint32_t>(wiring_.fixed_blocks.size() - 1);
  }

  void parse_named_blocks(const Json& blocks) {
    if (!blocks.is_object()) fail("'blocks' must be an object that gives each block a name");
    for (const auto& item : blocks.items()) {
      block_names_[item.key()] = add_block(item.value(), "block " + excerpt(item.key()));
    }
  }

  std::uint32_t parse_block(const Json& block, std::string_view place) {
    if (!block.is_string()) return add_block(block, place);
    const auto& name = block.get_ref<const std::string&>();
    const auto found = block_names_.find(name);
    if (found == block_names_.end()) fail("{}: 'blocks' has no {}", place, excerpt(name));
    return found->second;
  }

  Stage parse_stage(const Json& json) {
    const std::string place = fmt::format("stage {}", wiring_.stages.size());
    if (!json.is_object()) return {parse_pairs(json, Butterfly::kTrainable, place)};
    require_keys(json, {"pairs", "block", "scales"}, place);
    const std::uint32_t block =
        json.contains("block") ? parse_block(json["block"], place) : Butterfly::kTrainable;
    Stage stage;
    if (json.contains("pairs")) stage.butterflies = parse_pairs(json["pairs"], block, place);
    if (json.contains("scales")) {
      if (!is_numbers(json["scales"], wiring_.num_wires)) {
        fail("{}: 'scales' must be a list of {} numbers, one for each wire", place,
             wiring_.num_wires);
      }
      json["scales"].get_to(stage.scales);
    }
    return stage;
  }

  std::vector<Butterfly> parse_pairs(const Json& pairs, std::uint32_t stage_block,
                                     std::string_view stage) {
    if (!pairs.is_array()) fail("{} must be a list of pairs, such as [[0, 1], [2, 3]]", stage);
    std::vector<Butterfly> butterflies;
    for (const Json& pair : pairs) {
      const auto place = [&] { return fmt::format("{}, pair {}", stage, butterflies.size()); };
      if (!pair.is_array() || pair.size() < 2 || pair.size() > 3 || !is_wire(pair[0]) ||
          !is_wire(pair[1])) {
        fail(
            "{}: a pair is two wire numbers and, if it is fixed, a block: [0, 1] or [0, 1, "
            "\"add\"]",
            place());
      }
      butterflies.push_back({pair[0].get<Wire>(), pair[1].get<Wire>(),
                             pair.size() == 3 ? parse_block(pair[2], place()) : stage_block});
    }
    return butterflies;
  }

  Wiring wiring_;
  std::map<std::string, std::uint32_t> block_names_;
};

template <class Items, class Format>
std::string joined(const Items& items, std::string_view separator, const Format& format) {
  std::string text;
  for (const auto& item : items) text.append(text.empty() ? "" : separator).append(format(item));
  return text;
}

/// Names that sort as the indices do, so that the blocks keep their order when they are read.
std::string block_name(const Wiring& wiring, std::size_t index) {
  return fmt::format("\"b{:0{}}\"", index, std::to_string(wiring.fixed_blocks.size() - 1).size());
}

std::string stage_json(const Wiring& wiring, const Stage& stage) {
  const auto& butterflies = stage.butterflies;
  const bool one_block = !butterflies.empty() && !butterflies[0].trainable() &&
                         std::ranges::count(butterflies, butterflies[0].block, &Butterfly::block) ==
                             std::ssize(butterflies);
  const std::string pairs = joined(butterflies, ", ", [&](const Butterfly& pair) {
    const bool names_block = !pair.trainable() && !one_block;
    return fmt::format("[{}, {}{}]", pair.first, pair.second,
                       names_block ? ", " + block_name(wiring, pair.block) : "");
  });
  if (!one_block && stage.scales.empty()) return '[' + pairs + ']';

  std::string text = "{";
  if (one_block) text += fmt::format("\"block\": {}, ", block_name(wiring, butterflies[0].block));
  text += fmt::format("\"pairs\": [{}]", pairs);
  if (!stage.scales.empty()) {
    text += fmt::format(", \"scales\": [{}]", joined(stage.scales, ", ", json_value));
  }
  return text + '}';
}

/// Nothing for the default order.
std::string ends_json(std::string_view key, std::span<const Wire> wires, std::size_t num_wires) {
  if (wires.size() == num_wires && std::ranges::is_sorted(wires)) return {};
  return fmt::format("  \"{}\": [{}],\n", key,
                     joined(wires, ", ", [](Wire wire) { return std::to_string(wire); }));
}

}  // namespace

Wiring load_wiring(const std::string& path) {
  InputFile file(path);
  const std::string text = file.read_up_to(kMaxJsonBytes + 1);
  if (text.size() > kMaxJsonBytes) {
    fail("{}: a wiring's JSON is limited to {} MiB", file.name(), kMaxJsonBytes >> 20);
  }
  try {
    return WiringParser().parse(parse_json(text));
  } catch (const Json::exception& error) {
    fail("{}: {}", file.name(), cause_of(error));
  } catch (const std::invalid_argument& error) {
    fail("{}: {}", file.name(), error.what());
  }
}

void save_wiring(const Wiring& wiring, const std::string& path) {
  wiring.validate();
  std::string text = fmt::format("{{\n  \"name\": {},\n  \"size\": {},\n", json_string(wiring.name),
                                 wiring.num_wires);
  text += ends_json("inputs", wiring.inputs, wiring.num_wires);
  text += ends_json("outputs", wiring.outputs, wiring.num_wires);
  if (!wiring.fixed_blocks.empty()) {
    const auto block_json = [&](const Block& block) {
      return fmt::format(
          "{}: [[{}, {}], [{}, {}]]", block_name(wiring, &block - wiring.fixed_blocks.data()),
          json_value(block.a), json_value(block.b), json_value(block.c), json_value(block.d));
    };
    text += fmt::format("  \"blocks\": {{\n    {}\n  }},\n",
                        joined(wiring.fixed_blocks, ",\n    ", block_json));
  }
  const auto stage_line = [&](const Stage& stage) { return stage_json(wiring, stage); };
  text += fmt::format("  \"stages\": [\n    {}\n  ]\n}}\n",
                      joined(wiring.stages, ",\n    ", stage_line));
  write_file(path, text);
}

}  // namespace orthonet
