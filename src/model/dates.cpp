#include "model/dates.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "core/text.hpp"
#include "model/levels.hpp"

namespace orthonet {
namespace {

constexpr double kDay = 86400;
constexpr std::array<std::string_view, 12> kMonths{"january",   "february", "march",    "april",
                                                   "may",       "june",     "july",     "august",
                                                   "september", "october",  "november", "december"};

constexpr std::array<std::string_view, 7> kWeekdays{"monday", "tuesday",  "wednesday", "thursday",
                                                    "friday", "saturday", "sunday"};
constexpr std::array kOrders{DateOrder::day_first, DateOrder::month_first, DateOrder::year_first};
constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz";

// Takes the longest start of `text` that is made of `allowed`.
std::string_view take(std::string_view& text, std::string_view allowed) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(allowed));
  text.remove_prefix(taken.size());
  return taken;
}

// Takes one of the names, or three of its letters or more, and returns its index.
std::optional<int> take_name(std::string_view& text, std::span<const std::string_view> names) {
  const std::string_view word = text.substr(0, text.find_first_not_of(kLetters));
  const auto name =
      std::ranges::find_if(names, [&](auto whole) { return whole.starts_with(word); });
  if (word.size() < 3 || name == names.end()) return std::nullopt;
  text.remove_prefix(word.size());
  return static_cast<int>(name - names.begin());
}

struct Token {
  int value = 0;
  std::size_t digits = 0;  // 0 for a month's name.
};

std::optional<Token> take_token(std::string_view& text) {
  const std::string_view digits = take(text, "0123456789");
  if (digits.size() > 4) return std::nullopt;
  if (const auto number = plain_number(digits)) {
    return Token{static_cast<int>(*number), digits.size()};
  }
  const auto month = take_name(text, kMonths);
  return month ? std::optional(Token{*month + 1, 0}) : std::nullopt;
}

std::optional<double> midnight(Token year, Token month, Token day) {
  if ((year.digits != 4 && year.digits != 2) || month.digits > 2) return std::nullopt;
  if (day.digits == 0 || day.digits > 2) return std::nullopt;
  if (year.digits == 2) year.value += year.value < 69 ? 2000 : 1900;  // POSIX's rule.
  const auto date = std::chrono::year(year.value) / month.value / day.value;
  if (!date.ok()) return std::nullopt;
  return kDay * static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count());
}

std::optional<double> time_of_day(std::string_view text) {
  if (text.empty()) return 0;
  if (take(text, "t ,").empty()) return std::nullopt;
  std::array<double, 3> clock{};
  std::size_t count = 0;
  do {
    const auto number = plain_number(take(text, "0123456789."));
    if (!number || *number >= (count == 0 ? 25 : 61)) return std::nullopt;
    clock[count++] = *number;
  } while (count < clock.size() && !take(text, ":").empty());
  take(text, " ");
  std::string_view word = take(text, kLetters);
  if (word == "am" || word == "pm") {
    clock[0] = std::fmod(clock[0], 12) + (word == "pm" ? 12 : 0);
    take(text, " ");
    word = take(text, kLetters);
  } else if (count < 2) {
    return std::nullopt;
  }
  take(text, "+-:0123456789");  // With `word`, the zone.
  if (word.size() > 4 || !text.empty()) return std::nullopt;
  return 3600 * clock[0] + 60 * clock[1] + clock[2];
}

std::optional<double> date_of(const std::array<Token, 3>& tokens, DateOrder order) {
  const auto [first, second, third] = tokens;
  if (first.digits == 4) return midnight(first, second, third);
  if (first.digits == 0) return midnight(third, first, second);
  if (second.digits == 0) return midnight(third, second, first);
  if (order == DateOrder::day_first) return midnight(third, second, first);
  if (order == DateOrder::month_first) return midnight(third, first, second);
  if (order == DateOrder::year_first) return midnight(first, second, third);
  std::optional<double> only;
  for (const DateOrder each : kOrders) {
    const auto date = date_of(tokens, each);
    if (date && only && date != only) return std::nullopt;
    if (date) only = date;
  }
  return only;
}

// What one order makes of a column's levels.
struct Reading {
  DateOrder order;
  std::vector<double> dates;

  double span() const { return std::ranges::max(dates) - std::ranges::min(dates); }
};

}  // namespace

std::optional<double> parse_date(std::string_view text, DateOrder order) {
  const std::string lower = lower_case(text);
  std::string_view rest = lower;
  if (take_name(rest, kWeekdays)) take(rest, ",. ");
  // A month, as in 2024-01, stands for its first day.
  const bool is_month =
      rest.size() == 7 && rest[4] == '-' && (rest.starts_with("19") || rest.starts_with("20"));
  std::array<Token, 3> tokens{{{}, {}, {1, 1}}};
  for (std::size_t i = 0; i < (is_month ? 2 : 3); ++i) {
    if (i > 0 && take(rest, "-/., ").empty()) return std::nullopt;
    const auto token = take_token(rest);
    if (!token) return std::nullopt;
    tokens[i] = *token;
  }
  const auto date = date_of(tokens, order);
  const auto time = time_of_day(rest);
  return date && time ? std::optional(*date + *time) : std::nullopt;
}

bool is_date_in_some_order(std::string_view text) {
  return std::ranges::any_of(kOrders,
                             [&](DateOrder order) { return parse_date(text, order).has_value(); });
}

DateOrder date_order_of(const Column& column) {
  if (column.date_order != DateOrder::unknown) return column.date_order;
  std::vector<Reading> best;  // Those that read the most.
  for (const DateOrder order : kOrders) {
    Reading reading{order};
    for (const std::string& level : column.levels) {
      if (const auto date = parse_date(level, order)) reading.dates.push_back(*date);
    }
    if (!best.empty() && reading.dates.size() > best[0].dates.size()) best.clear();
    if (best.empty() || reading.dates.size() == best[0].dates.size())
      best.push_back(std::move(reading));
  }
  // Most days pass for years, as in 31/01/24, but taken so they scatter the dates over decades.
  if (best.size() == 2 && best[1].order == DateOrder::year_first &&
      best[1].span() > 2 * best[0].span()) {
    best.pop_back();
  }
  return best.size() == 1 ? best[0].order : DateOrder::unknown;
}

std::string why_no_date(std::string_view text, DateOrder order) {
  if (!is_date_in_some_order(text)) return excerpt(text) + " is not a date; correct it";
  return excerpt(text) +
         (order == DateOrder::unknown ? " may start with the day or the month or the year"
                                      : " is in another order than the others") +
         "; write dates like 2024-01-31, or give --date-order";
}

double part_of(double value, Part part) {
  const auto cycle = [](double x, double period) { return x - period * std::floor(x / period); };
  switch (part) {
    case Part::day_of_year:
      return cycle(std::floor(value / kDay), 365.2425);
    case Part::day_of_week:  // 1970 began on a Thursday; Monday is 0.
      return cycle(std::floor(value / kDay) + 3, 7);
    case Part::time_of_day:
      return cycle(value, kDay);
    default:
      return value;
  }
}

}  // namespace orthonet
