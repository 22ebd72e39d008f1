#include "io/cell_meaning.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <utility>

#include "core/checks.hpp"
#include "core/text.hpp"
#include "orthonet/model_files.hpp"

namespace orthonet {
namespace {

constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();
constexpr std::size_t kFewValues = 20;

struct Quantity {
  double value;
  std::string_view unit;
};

// A number as a spreadsheet shows it: plain, as money, as a percentage, or bracketed if negative.
std::optional<Quantity> parse_quantity(std::string_view cell, NumberFormat format) {
  if (const auto plain = parse_number(cell, format)) return Quantity{*plain};
  const auto strip = [&](std::string_view before, std::string_view after) {
    if (cell.size() <= before.size() + after.size()) return false;
    if (!cell.starts_with(before) || !cell.ends_with(after)) return false;
    cell = trim(cell.substr(before.size(), cell.size() - before.size() - after.size()));
    return true;
  };
  const bool is_negated = strip("(", ")") || strip("-", "");
  std::string_view unit;
  for (const std::string_view sign : {"%", "$", "€", "£", "¥"}) {
    if (unit.empty() && (strip(sign, "") || strip("", sign))) unit = sign;
  }
  const auto number = parse_number(cell, format);
  if (!number || (is_negated && *number < 0)) return std::nullopt;
  return Quantity{(is_negated ? -*number : *number) / (unit == "%" ? 100 : 1), unit};
}

struct Parsed {
  std::vector<double> values;
  std::vector<std::size_t> word_rows;
  std::size_t numbers = 0;
  /// The first row that has each unit, or none; a zero is the same in all.
  std::map<std::string_view, std::size_t> units;
};

Parsed parse_cells(const Cells& cells) {
  Parsed parsed{std::vector(cells.texts.size(), kMissing)};
  for (std::size_t r = 0; r < cells.texts.size(); ++r) {
    if (const auto quantity = parse_quantity(cells.texts[r], cells.format)) {
      parsed.values[r] = quantity->value;
      ++parsed.numbers;
      if (quantity->value != 0) parsed.units.try_emplace(quantity->unit, r);
    } else if (!is_missing_number(cells.texts[r])) {
      parsed.word_rows.push_back(r);
    }
  }
  return parsed;
}

// A bare number may stand among sums of money, but among percentages 12 might be 12% or 1200%.
void require_one_unit(const Cells& cells, Parsed& parsed) {
  if (!parsed.units.contains("%")) parsed.units.erase("");
  if (parsed.units.empty()) return;
  const std::size_t one = parsed.units.begin()->second, other = parsed.units.rbegin()->second;
  const auto [row, later] = std::minmax(one, other);
  if (row != later) {
    fail("{}: {} is in another unit than {} above it", cells.place(later),
         excerpt(cells.texts[later]), excerpt(cells.texts[row]));
  }
}

Column as_numbers(const Cells& cells, Parsed parsed, std::string_view advice) {
  const auto infinite = std::ranges::find_if(parsed.values, [](double x) { return std::isinf(x); });
  if (parsed.word_rows.empty() && infinite == parsed.values.end()) {
    require_one_unit(cells, parsed);
    return Column::numbers(cells.name, std::move(parsed.values));
  }
  const bool is_word = !parsed.word_rows.empty();
  const std::size_t row = is_word ? parsed.word_rows[0] : infinite - parsed.values.begin();
  fail("{}: {} is not a {}number{}", cells.place(row), excerpt(cells.texts[row]),
       is_word ? "" : "finite ", is_word ? advice : "");
}

Column as_text(const Cells& cells) {
  std::vector<std::string> texts(cells.texts.size());
  for (std::size_t r = 0; r < texts.size(); ++r) {
    if (!is_missing(cells.texts[r])) texts[r] = cells.texts[r];
  }
  return Column::text(cells.name, texts);
}

// Labels are compared as text, since 3.1 and 3.10 or two long codes may be one number.
Column as_labels(Cells cells) {
  const Parsed parsed = parse_cells(cells);
  if (!parsed.word_rows.empty() || parsed.numbers == 0) return as_text(cells);
  std::unordered_map<std::string_view, std::string_view> spellings;
  for (std::size_t r = 0; r < cells.texts.size(); ++r) {
    const std::string_view text = cells.texts[r];
    const std::size_t last = text.find_last_not_of('0');
    const bool is_whole = last != kNotFound && text[last] == cells.format.decimal;
    const std::string_view key = is_whole ? text.substr(0, last) : text;
    cells.texts[r] = std::isnan(parsed.values[r]) ? "" : spellings.emplace(key, text).first->second;
  }
  return as_text(cells);
}

// Words among numbers are no slip in a short scale such as 2, 4, "5 or more", nor in codes such as
// 113803, "PC 17599", where many different ones occur.
bool words_belong(const Cells& cells, const Parsed& parsed) {
  if (parsed.word_rows.size() < 5 || 20 * parsed.word_rows.size() < parsed.numbers) return false;
  std::set<double> numbers;
  for (const double value : parsed.values) {
    if (!std::isnan(value) && numbers.size() <= kFewValues) numbers.insert(value);
  }
  std::set<std::string_view> words;
  for (const std::size_t row : parsed.word_rows) {
    const std::string_view word = cells.texts[row];
    // One without a letter, such as 1,234 among 1.5 and 2.5, is a number spelled another way.
    if (word.find_first_not_of("0123456789.,+- ") != word.npos) words.insert(word);
  }
  if (!words.empty() && std::ranges::all_of(words, is_spreadsheet_error)) return false;
  return numbers.size() <= kFewValues || words.size() > kFewValues;
}

}  // namespace

void unify_case(Cells& cells, std::vector<std::string>& notes) {
  std::unordered_map<std::string_view, std::size_t> counts;
  for (const std::string_view text : cells.texts) {
    const bool is_word = text.size() > 2 && static_cast<unsigned char>(text[0]) >= 'A';
    if ((is_word || equal_ignoring_case(text, "no")) && !is_missing_number(text)) ++counts[text];
  }
  std::unordered_map<std::string, std::pair<std::size_t, std::string_view>> commonest;
  for (const auto& [text, count] : counts) {
    auto& best = commonest[lower_case(text)];
    best = std::max(best, {count, text});
  }
  if (commonest.size() == counts.size()) return;
  bool is_noted = false;
  for (std::size_t r = 0; r < cells.texts.size(); ++r) {
    const auto found = commonest.find(lower_case(cells.texts[r]));
    if (found == commonest.end() || found->second.second == cells.texts[r]) continue;
    if (!std::exchange(is_noted, true)) {
      notes.push_back(fmt::format("{}: took {} as {}, and so all words that differ only in case",
                                  cells.place(r), excerpt(cells.texts[r]),
                                  excerpt(found->second.second)));
    }
    cells.texts[r] = found->second.second;
  }
}

Column understand(const Cells& cells, ReadAs how, std::vector<std::string>& notes) {
  if (how == ReadAs::text) return as_text(cells);
  if (how == ReadAs::labels) return as_labels(cells);
  Parsed parsed = parse_cells(cells);
  if (how == ReadAs::numbers) return as_numbers(cells, std::move(parsed), "");
  const std::size_t words = parsed.word_rows.size();
  if (parsed.numbers == 0 || words > 10 * parsed.numbers) return as_text(cells);
  if (words <= parsed.numbers && !words_belong(cells, parsed)) {
    if (const auto percent = parsed.units.find("%"); percent != parsed.units.end()) {
      const std::size_t row = percent->second;
      notes.push_back(fmt::format("{}: read percentages as shares, such as {} for {}",
                                  cells.place(row), excerpt(cells.texts[row]), parsed.values[row]));
    }
    return as_numbers(cells, std::move(parsed),
                      ", unlike the rest of its column; correct it or leave it empty, or declare "
                      "the column categorical");
  }
  const std::size_t row = parsed.word_rows[0];
  notes.push_back(fmt::format("{}: {} is one of {} among numbers, so the column is taken as text",
                              cells.place(row), excerpt(cells.texts[row]),
                              count_of(words, "word")));
  return as_text(cells);
}

Column parse_column(std::string name, std::span<const std::string> cells,
                    std::vector<std::string>* notes) {
  Cells trimmed{.name = std::move(name)};
  trimmed.place = [&](std::size_t row) {
    return fmt::format("row {}, column {}", row, excerpt(trimmed.name));
  };
  for (const std::string& cell : cells) trimmed.texts.push_back(trim(cell));
  std::vector<std::string> unwanted;
  return understand(trimmed, ReadAs::guess, notes != nullptr ? *notes : unwanted);
}

}  // namespace orthonet
