// Each statement is written once, in terms of texts that are numbers in the unrolled form and
// entries of tables in a loop.
#include "export/c_routine.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <utility>

namespace orthonet::device {
namespace {

// Learned networks of up to 32 wires, at their default depth.
constexpr std::size_t kMostUnrolledSteps = 160;
// And of up to 8 in integers, where a butterfly takes 80 to 190 bytes of Thumb code, not 35.
constexpr std::size_t kMostUnrolledIntegerSteps = 24;
constexpr std::size_t kMostUnrolledWires = 64;

constexpr std::string_view kShiftCheck =
    R"(/* This fails to compile where >> does not keep the sign. */
typedef char $_needs_arithmetic_shifts[-2 >> 1 == -1 ? 1 : -1];
)";

constexpr std::string_view kNarrow = R"(/* value / 2^shift, rounded and saturated. */
static inline int{0}_t $_narrow(int{1}_t value, int shift) {{
  value = (value + ((int{1}_t)1 << shift >> 1)) >> shift;
  if (value > INT{0}_MAX) value = INT{0}_MAX;
  if (value < INT{0}_MIN) value = INT{0}_MIN;
  return (int{0}_t)value;
}}
)";

constexpr std::string_view kWrap =
    R"(/* Sums wrap around, so that even an overflow is undone exactly. */
static inline int32_t $_wrap(int64_t value) {
  return (int32_t)(uint32_t)value;
}
)";

constexpr std::string_view kTimes = R"(/* factor * value / 2^{0}, rounded. */
static inline int64_t $_times(int32_t factor, int32_t value) {{
  return ((int64_t)factor * value + ((int64_t)1 << {1})) >> {0};
}}
)";

int value_bits(Arithmetic arithmetic) {
  return arithmetic == Arithmetic::q15 ? 16 : 32;
}

std::string value_type(Arithmetic arithmetic) {
  if (arithmetic == Arithmetic::float32) return "float";
  return fmt::format("int{}_t", value_bits(arithmetic));
}

struct Term {
  std::string factor;
  std::string value;
};

std::string negated(const std::string& factor) {
  return factor.starts_with('-') ? factor.substr(1) : '-' + factor;
}

using Statements = std::vector<std::string>;
using Factors = std::array<std::string, 4>;

class RoutineWriter {
 public:
  RoutineWriter(CFile& file, const Routine& routine, const CFunction& function, bool unrolled)
      : file_(file),
        routine_(routine),
        function_(function),
        unrolled_(unrolled),
        is_float_(routine.arithmetic == Arithmetic::float32),
        factor_kind_(is_float_ ? NumberKind::real : NumberKind::integer),
        wide_type_(is_float_ ? "float"
                             : fmt::format("int{}_t", 2 * value_bits(routine.arithmetic))) {}

  Cost write() && {
    if (!is_float_) file_.define(kShiftCheck);
    const bool has_blanks = routine_.input.wires.size() < routine_.num_wires;
    body_ = fmt::format("  {} w[{}]{};\n", value_type(routine_.arithmetic), routine_.num_wires,
                        has_blanks ? " = {0}" : "");
    write_port(routine_.input, true);
    unrolled_ ? write_unrolled_steps() : write_step_loop();
    write_port(routine_.output, false);
    file_.define(fmt::format("{}{} {{\n{}}}\n", function_.is_static ? "static " : "",
                             function_.prototype(routine_.arithmetic), body_));
    cost_.stack_bytes = routine_.num_wires * value_bits(routine_.arithmetic) / 8;
    return cost_;
  }

 private:
  void count(std::size_t multiplications, std::size_t additions) {
    cost_.multiplications += repeats_ * multiplications;
    cost_.additions += repeats_ * additions;
  }

  // Factors of 1 and -1 cost no multiplication.
  std::string sum(std::initializer_list<Term> terms) {
    std::string text;
    for (const auto& [factor, value] : terms) {
      const bool is_negative = factor.starts_with('-');
      const std::string size = factor.substr(is_negative ? 1 : 0);
      const bool is_one = size == "1" || size == "1.0f";
      count(is_one ? 0 : 1, text.empty() ? 0 : 1);
      text += text.empty() ? (is_negative ? "-" : "") : (is_negative ? " - " : " + ");
      text += is_one ? value : fmt::format("{} * {}", size, value);
    }
    return text;
  }

  // A wide integer as a wire holds it.
  std::string narrowed(const std::string& wide, int shift) {
    if (routine_.arithmetic == Arithmetic::lossless) {
      file_.define(kWrap);
      return fmt::format("$_wrap({})", wide);
    }
    const int bits = value_bits(routine_.arithmetic);
    file_.define(fmt::format(kNarrow, bits, 2 * bits));
    count(0, shift > 0 ? 1 : 0);
    return fmt::format("$_narrow({}, {})", wide, shift);
  }

  std::string scaled(const std::string& factor, const std::string& value, int shift) {
    if (is_float_ || (factor == "1" && shift == 0)) return sum({{factor, value}});
    return narrowed(sum({{factor, fmt::format("({}){}", wide_type_, value)}}), shift);
  }

  std::string table(std::string_view suffix, std::string comment, NumberKind kind,
                    std::vector<double> values, std::size_t columns = 1) {
    return file_.add_table({fmt::format("{}_{}", function_.name, suffix), std::move(comment), kind,
                            std::move(values), columns});
  }

  void write_port(const Port& port, bool is_input) {
    const auto move = [&](const std::string& place, const std::string& wire,
                          const std::string& factor) {
      std::string from =
          fmt::format("{}[{}]", is_input ? function_.input : function_.output, place);
      std::string to = fmt::format("w[{}]", wire);
      if (!is_input) std::swap(from, to);
      return fmt::format("{} = {};\n", to, scaled(factor, from, port.shift));
    };
    const std::size_t size = port.wires.size();
    std::vector<std::string> factors;
    factors.reserve(size);
    for (const double factor : port.factors) factors.push_back(file_.literal(factor, factor_kind_));
    repeats_ = unrolled_ ? 1 : size;
    if (unrolled_) {
      for (std::size_t i = 0; i < size; ++i) {
        body_ += "  " + move(std::to_string(i), std::to_string(port.wires[i]), factors[i]);
      }
      return;
    }
    const std::string side = is_input ? "input" : "output";
    const bool in_order = std::ranges::is_sorted(port.wires) && port.wires.back() + 1 == size;
    const bool are_alike =
        std::ranges::adjacent_find(factors, std::not_equal_to{}) == factors.end();
    std::string wire = "i";
    if (!in_order) {
      wire = table(side + "_wires", "The wire of each " + side + ".", NumberKind::index,
                   {port.wires.begin(), port.wires.end()}) +
             "[i]";
    }
    if (!are_alike) {
      factors[0] =
          table(side + "_factors", "The factor on each " + side + ".", factor_kind_, port.factors) +
          "[i]";
    }
    body_ += fmt::format("  for (size_t i = 0; i < {}; ++i) {}", size, move("i", wire, factors[0]));
  }

  Statements lift(const std::string& first, const std::string& second, const Factors& f) {
    file_.define(fmt::format(kTimes, routine_.shift, routine_.shift - 1));
    const auto shear = [&](const std::string& to, const std::string& factor,
                           const std::string& from) {
      count(1, 2);
      const char sign = routine_.backwards ? '-' : '+';
      const std::string wide = fmt::format("{} {} $_times({}, {})", to, sign, factor, from);
      return fmt::format("{} = {};", to, narrowed(wide, 0));
    };
    return {shear(first, f[0], second), shear(second, f[1], first), shear(first, f[0], second)};
  }

  // `first` and `second` are the two wires' places in w.
  Statements butterfly(const std::string& first, const std::string& second, Factors f) {
    if (routine_.kind == StepKind::lifting) return lift(first, second, f);
    if (routine_.kind == StepKind::one_fma) f = {"1", f[0], f[1], "1"};
    if (routine_.kind == StepKind::rotation) f = {f[0], f[1], negated(f[1]), f[0]};
    if (routine_.backwards) std::swap(f[1], f[2]);
    const auto assign = [&](const std::string& to, const std::string& value) {
      return fmt::format("{} = {};", to, is_float_ ? value : narrowed(value, routine_.shift));
    };
    return {fmt::format("const {} a = {}, b = {};", wide_type_, first, second),
            assign(first, sum({{f[0], "a"}, {f[1], "b"}})),
            assign(second, sum({{f[3], "b"}, {f[2], "a"}}))};
  }

  std::size_t num_factors() const { return routine_.kind == StepKind::block ? 4 : 2; }

  void write_unrolled_steps() {
    std::vector<Step> steps = routine_.steps;
    if (routine_.backwards) std::ranges::reverse(steps);
    for (const Step& step : steps) {
      Factors f;
      for (std::size_t k = 0; k < num_factors(); ++k) {
        f[k] = file_.literal(step.factors[k], factor_kind_);
      }
      const std::string first = fmt::format("w[{}]", step.first);
      if (step.first == step.second) {
        body_ += fmt::format("  {} = {};\n", first, sum({{f[0], first}}));
        continue;
      }
      const Statements statements = butterfly(first, fmt::format("w[{}]", step.second), f);
      body_ += fmt::format("  {{ {} }}\n", fmt::join(statements, is_float_ ? " " : "\n    "));
    }
  }

  void write_step_loop() {
    if (routine_.steps.empty()) return;
    std::vector<double> wires;
    std::vector<double> values;
    std::size_t scalings = 0;
    for (const Step& step : routine_.steps) {
      for (const Wire wire : {step.first, step.second}) wires.push_back(wire);
      for (std::size_t k = 0; k < num_factors(); ++k) values.push_back(step.factors[k]);
      scalings += step.first == step.second ? 1 : 0;
    }
    const std::string pairs =
        table("pairs", "The two wires of each butterfly.", NumberKind::index, std::move(wires), 2);
    const std::string unit = is_float_ ? "" : fmt::format(", times 2^{}", routine_.shift);
    const std::string factors = table("factors", "The factors of each butterfly" + unit + ".",
                                      factor_kind_, std::move(values), num_factors());
    Factors f;
    for (std::size_t k = 0; k < num_factors(); ++k) f[k] = fmt::format("{}[i][{}]", factors, k);

    Statements loop{fmt::format("const size_t j = {0}[i][0], k = {0}[i][1];", pairs)};
    if (scalings > 0) {
      repeats_ = scalings;
      loop.push_back(fmt::format("if (j == k) {{ w[j] = {}; continue; }}", sum({{f[0], "w[j]"}})));
    }
    repeats_ = routine_.steps.size() - scalings;
    for (std::string& line : butterfly("w[j]", "w[k]", f)) loop.push_back(std::move(line));
    const std::size_t size = routine_.steps.size();
    const std::string range = routine_.backwards ? fmt::format("size_t i = {}; i-- > 0;", size)
                                                 : fmt::format("size_t i = 0; i < {}; ++i", size);
    body_ += fmt::format("  for ({}) {{\n    {}\n  }}\n", range, fmt::join(loop, "\n    "));
  }

  CFile& file_;
  const Routine& routine_;
  const CFunction& function_;
  bool unrolled_;
  bool is_float_;
  NumberKind factor_kind_;
  std::string wide_type_;  // Holds a sum of two products.

  std::string body_;
  std::size_t repeats_ = 1;  // How often the statement that is being written runs.
  Cost cost_;
};

}  // namespace

std::string CFunction::prototype(Arithmetic arithmetic) const {
  return fmt::format("void {0}(const {1} *{2}, {1} *{3})", name, value_type(arithmetic), input,
                     output);
}

bool should_unroll(const Routine& routine, std::optional<bool> asked) {
  const std::size_t most_steps =
      routine.arithmetic == Arithmetic::float32 ? kMostUnrolledSteps : kMostUnrolledIntegerSteps;
  return asked.value_or(routine.steps.size() <= most_steps &&
                        routine.num_wires <= kMostUnrolledWires);
}

Cost write_routine(CFile& file, const Routine& routine, const CFunction& function, bool unrolled) {
  return RoutineWriter(file, routine, function, unrolled).write();
}

}  // namespace orthonet::device
