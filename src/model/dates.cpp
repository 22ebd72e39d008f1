#include "model/dates.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <string>

#include "model/levels.hpp"

namespace orthonet {
namespace {

constexpr double kDay = 86400;
constexpr std::array<std::string_view, 12> kMonths{"january",   "february", "march",    "april",
                                                   "may",       "june",     "july",     "august",
                                                   "september", "october",  "november", "december"};

// Takes the longest start of `text` that is made of `allowed`.
std::string_view take(std::string_view& text, std::string_view allowed) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(allowed));
  text.remove_prefix(taken.size());
  return taken;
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
  const std::string_view word = take(text, "abcdefghijklmnopqrstuvwxyz");
  for (std::size_t m = 0; m < kMonths.size() && word.size() >= 3; ++m) {
    if (kMonths[m].starts_with(word)) return Token{static_cast<int>(m + 1), 0};
  }
  return std::nullopt;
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
  if (text == "am" || text == "pm") {
    clock[0] = std::fmod(clock[0], 12) + (text == "pm" ? 12 : 0);
  } else if (take(text, "zutcgm+-:0123456789"); count < 2 || !text.empty()) {
    return std::nullopt;
  }
  return 3600 * clock[0] + 60 * clock[1] + clock[2];
}

std::optional<double> date_of(const std::array<Token, 3>& tokens, DateOrder order) {
  const auto [first, second, third] = tokens;
  if (first.digits == 4) return midnight(first, second, third);
  if (first.digits == 0) return midnight(third, first, second);
  if (second.digits == 0) return midnight(third, second, first);
  const auto day_first = midnight(third, second, first);
  const auto month_first = midnight(third, first, second);
  if (order != DateOrder::unknown) return order == DateOrder::day_first ? day_first : month_first;
  if (day_first && month_first && day_first != month_first) return std::nullopt;
  return day_first ? day_first : month_first;
}

}  // namespace

std::optional<double> parse_date(std::string_view text, DateOrder order) {
  const std::string lower = lower_case(text);
  std::string_view rest = lower;
  std::array<Token, 3> tokens;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (i > 0 && take(rest, "-/., ").empty()) return std::nullopt;
    const auto token = take_token(rest);
    if (!token) return std::nullopt;
    tokens[i] = *token;
  }
  const auto date = date_of(tokens, order);
  const auto time = time_of_day(rest);
  return date && time ? std::optional(*date + *time) : std::nullopt;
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
