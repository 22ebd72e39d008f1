#pragma once

#include <optional>
#include <string_view>

namespace orthonet {

/// How to read 01/02/2024. A date that starts with its year or names its month needs no order.
enum class DateOrder { unknown, day_first, month_first };

/// Seconds since 1970 of a date, with or without a time of day, by the clock on the wall: a zone is
/// passed over. Empty if `text` is no date in that order or, in an unknown one, could be two.
std::optional<double> parse_date(std::string_view text, DateOrder order);

/// What a network is told of a number or a date.
enum class Part { whole, day_of_year, day_of_week, time_of_day };

double part_of(double value, Part part);

}  // namespace orthonet
