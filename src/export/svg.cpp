#include "orthonet/svg.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <string_view>
#include <utility>

#include "core/checks.hpp"
#include "core/text.hpp"

namespace orthonet {
namespace {

constexpr std::size_t kMaxDrawnWires = 1024;
constexpr std::size_t kMaxDrawnMarks = 65536;
constexpr std::size_t kMaxLabelledWires = 32;
constexpr std::size_t kMaxLabelledMarks = 512;
constexpr std::size_t kNamedBlocks = 8;

constexpr double kMargin = 20;
constexpr double kTop = 80;
constexpr double kCharWidth = 6.8;  // Generous for digits in the 11 px font.
constexpr double kLegendPitch = 18;

constexpr std::string_view kStyle =
    "text{font:11px sans-serif;fill:#333}.title{font-size:15px;font-weight:bold}"
    "path{fill:none;stroke-linecap:round}.wire{stroke:#b8bcc2}.fixed{stroke:#555}"
    ".trainable{stroke:#0b62c4}.scale{fill:#c25700}"
    "text.fixed,text.trainable{stroke:none}text.trainable{fill:#0b62c4}";

std::string escaped(std::string_view text) {
  std::string result;
  for (const char c : printable(text)) {
    if (c == '&' || c == '<' || c == '>') {
      result += fmt::format("&#{};", static_cast<int>(c));
    } else {
      result += c;
    }
    // XML allows neither U+FFFE nor U+FFFF, which become the replacement character.
    if (result.ends_with("\uFFFE") || result.ends_with("\uFFFF")) result.back() = '\xbd';
  }
  return result;
}

std::string rounded(double value) {
  return fmt::format("{:.4g}", std::abs(value) < 1e-12 ? 0 : value);
}

bool is_one(double scale) {
  return std::abs(scale - 1) < 1e-12;
}

std::size_t count_marks(const Wiring& wiring) {
  std::size_t count = wiring.num_butterflies();
  for (const Stage& stage : wiring.stages) {
    count += stage.scales.size() - std::ranges::count_if(stage.scales, is_one);
  }
  return count;
}

/// What is written on a trainable butterfly's first wire and on its second.
std::pair<std::string, std::string> weight_labels(Neuron neuron, std::span<const double> w) {
  switch (neuron) {
    case Neuron::rotation:
      return {"a=" + rounded(w[0]), ""};
    case Neuron::tangent:
      return {"t=" + rounded(w[0]), ""};
    case Neuron::scaled:
      return {"u=" + rounded(w[0]), "w=" + rounded(w[1])};
    case Neuron::general:
      break;
  }
  return {rounded(w[0]) + ", " + rounded(w[1]), rounded(w[2]) + ", " + rounded(w[3])};
}

std::string_view neuron_formula(Neuron neuron) {
  switch (neuron) {
    case Neuron::rotation:
      return "[[cos a, sin a], [-sin a, cos a]]";
    case Neuron::tangent:
      return "[[1, t], [-t, 1]]";
    case Neuron::scaled:
      return "[[u, w], [-w, u]]";
    case Neuron::general:
      break;
  }
  return "any 2x2 block, with a row on each wire";
}

/// Draws from left to right; `x_` is how far the drawing has come.
class FlowGraph {
 public:
  FlowGraph(const Transform& transform, bool labelled)
      : transform_(transform),
        wiring_(transform.wiring()),
        weights_(transform.weights()),
        labelled_(labelled),
        pitch_(labelled ? 34
                        : std::clamp(1024 / static_cast<double>(wiring_.num_wires), 2.0, 14.0)),
        stroke_(labelled ? 1.4 : pitch_ / 14) {}

  std::string draw() && {
    draw_ends(wiring_.inputs, 'x');
    const double start = std::exchange(x_, x_ + 14);
    draw_gains(transform_.gains().inputs, wiring_.inputs);
    for (const Stage& stage : wiring_.stages) {
      draw_butterflies(stage);
      draw_scales(stage.scales);
    }
    draw_gains(transform_.gains().outputs, wiring_.outputs);
    std::string wires;
    for (Wire wire = 0; wire < wiring_.num_wires; ++wire) {
      wires += fmt::format("M{:g} {:g}H{:g}", start, y_of(wire), x_);
    }
    x_ += 6;
    draw_ends(wiring_.outputs, 'y');
    draw_title();
    const double height = draw_legend() + kMargin;
    const double width = std::max(x_, right_) + kMargin;
    return fmt::format(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0:.0f}\" height=\"{1:.0f}\" "
        "viewBox=\"0 0 {0:.0f} {1:.0f}\" stroke-width=\"{2:g}\">\n<style>{3}</style>\n"
        "<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n"
        "<path class=\"wire\" d=\"{4}\"/>\n{5}</svg>\n",
        width, height, stroke_, kStyle, wires, body_);
  }

 private:
  double y_of(std::size_t wire) const { return kTop + pitch_ * static_cast<double>(wire); }

  /// Returns the text's width.
  double write(double x, double y, std::string_view text, std::string_view style = "label") {
    if (text.empty()) return 0;
    body_ += fmt::format("<text class=\"{}\" x=\"{:g}\" y=\"{:g}\">{}</text>\n", style, x, y,
                         escaped(text));
    const double width =
        (style == "title" ? 1.5 : 1) * kCharWidth * static_cast<double>(text.size());
    right_ = std::max(right_, x + width);
    return width;
  }

  void draw_crossing(double left, double right, double first, double second,
                     std::string_view style) {
    body_ += fmt::format(
        "<path class=\"{0}\" d=\"M{1:g} {3:g}H{2:g}L{1:g} {4:g}H{2:g}L{1:g} {3:g}\"/>\n", style,
        left, right, first, second);
  }

  void draw_triangle(double x, double y) {
    const double size = std::min(5.0, pitch_ / 2);
    body_ += fmt::format("<path class=\"scale\" d=\"M{0:g} {1:g}v{2:g}l{2:g} {3:g}z\"/>\n", x,
                         y - size, 2 * size, -size);
  }

  void draw_ends(std::span<const Wire> wires, char letter) {
    if (pitch_ < 12) return;
    double width = 0;
    for (std::size_t j = 0; j < wires.size(); ++j) {
      width = std::max(width, write(x_, y_of(wires[j]) + 4, fmt::format("{}({})", letter, j)));
    }
    x_ += width;
  }

  void draw_butterflies(const Stage& stage) {
    if (stage.butterflies.empty()) return;
    double span = 0;
    for (const Butterfly& pair : stage.butterflies) {
      span = std::max(span, std::abs(y_of(pair.first) - y_of(pair.second)));
    }
    const double right = x_ + 30 + span / 6;
    double label_width = 0;
    for (const Butterfly& pair : stage.butterflies) {
      const std::string_view style = pair.trainable() ? "trainable" : "fixed";
      draw_crossing(x_, right, y_of(pair.first), y_of(pair.second), style);
      if (!labelled_) continue;
      // The crossings of a stage share their centres, so labels go where the wires leave them.
      const auto [first, second] = labels_of(pair);
      label_width = std::max({label_width, write(right + 4, y_of(pair.first) - 5, first, style),
                              write(right + 4, y_of(pair.second) - 5, second, style)});
    }
    x_ = right + label_width + 14;
  }

  std::pair<std::string, std::string> labels_of(const Butterfly& pair) {
    if (pair.trainable()) {
      const auto weights = weights_.first(weights_per_butterfly(transform_.neuron()));
      weights_ = weights_.subspan(weights.size());
      return weight_labels(transform_.neuron(), weights);
    }
    if (pair.block < kNamedBlocks) return {std::string(1, static_cast<char>('A' + pair.block)), ""};
    const auto [a, b, c, d] = wiring_.fixed_blocks[pair.block];
    const double entries[] = {a, b, c, d};
    return weight_labels(Neuron::general, entries);
  }

  void draw_scales(std::span<const double> scales) {
    if (std::ranges::all_of(scales, is_one)) return;
    double width = 0;
    for (std::size_t wire = 0; wire < scales.size(); ++wire) {
      if (is_one(scales[wire])) continue;
      draw_triangle(x_, y_of(wire));
      if (!labelled_) continue;
      width = std::max(width, write(x_ + 10, y_of(wire) - 5, rounded(scales[wire]), "scale"));
    }
    x_ += width + 22;
    has_scales_ = true;
  }

  void draw_gains(std::span<const double> gains, std::span<const Wire> wires) {
    std::vector<double> scales(wiring_.num_wires, 1);
    for (std::size_t j = 0; j < gains.size(); ++j) scales[wires[j]] = gains[j];
    draw_scales(scales);
  }

  void draw_title() {
    write(kMargin, 28, wiring_.name, "title");
    write(kMargin, 46,
          fmt::format(
              "{}, {}; butterflies: {} fixed, {} trainable",
              count_of(wiring_.inputs.size(), "input"), count_of(wiring_.outputs.size(), "output"),
              wiring_.num_butterflies() - wiring_.num_trainable(), wiring_.num_trainable()));
  }

  /// Returns where it ends.
  double draw_legend() {
    double y = y_of(wiring_.num_wires - 1) + 20;
    const auto add_line = [&](std::string_view style, const std::string& text) {
      y += kLegendPitch;
      if (style == "scale") {
        draw_triangle(kMargin + 4, y - 4);
      } else {
        draw_crossing(kMargin, kMargin + 16, y - 9, y + 1, style);
      }
      write(kMargin + 26, y, text, style);
    };
    if (wiring_.num_trainable() > 0) {
      add_line("trainable", fmt::format("trainable {}: {}", to_string(transform_.neuron()),
                                        neuron_formula(transform_.neuron())));
    }
    const std::size_t named = labelled_ ? std::min(wiring_.fixed_blocks.size(), kNamedBlocks) : 0;
    for (std::size_t i = 0; i < named; ++i) {
      const auto [a, b, c, d] = wiring_.fixed_blocks[i];
      add_line("fixed", fmt::format("fixed {}: [[{}, {}], [{}, {}]]", static_cast<char>('A' + i),
                                    rounded(a), rounded(b), rounded(c), rounded(d)));
    }
    if (named < wiring_.fixed_blocks.size()) add_line("fixed", "fixed");
    if (has_scales_) add_line("scale", "scale or gain");
    if (labelled_) write(kMargin, y += kLegendPitch, "A block's label is on its first wire.");
    return y;
  }

  const Transform& transform_;
  const Wiring& wiring_;
  std::span<const double> weights_;  // Those not yet written.
  bool labelled_;
  double pitch_;
  double stroke_;
  double x_ = kMargin;
  double right_ = 0;
  bool has_scales_ = false;
  std::string body_;
};

}  // namespace

std::string to_svg(const Transform& transform) {
  const std::size_t wires = transform.wiring().num_wires;
  const std::size_t marks = count_marks(transform.wiring());
  if (wires > kMaxDrawnWires || marks > kMaxDrawnMarks) {
    fail(
        "a graph of {} wires and {} butterflies and scales is too large to draw; the limits are {} "
        "and {}",
        wires, marks, kMaxDrawnWires, kMaxDrawnMarks);
  }
  return FlowGraph(transform, wires <= kMaxLabelledWires && marks <= kMaxLabelledMarks).draw();
}

}  // namespace orthonet
