#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "orthonet/table.hpp"

namespace orthonet {

/// Seconds since 1970 of a date, with or without a time of day, by the clock on the wall: a zone is
/// passed over. Empty if `text` is no date in that order or, in an unknown one, could be two.
std::optional<double> parse_date(std::string_view text, DateOrder order);

bool is_date_in_some_order(std::string_view text);

/// The order that a text column states, or else that its dates show. It is unknown if they need
/// none, and if they leave it in doubt.
DateOrder date_order_of(const Column& column);

/// For a message: what is wrong with a text that `parse_date` refused, and the cure.
std::string why_no_date(std::string_view text, DateOrder order);

/// What a network is told of a number or a date.
enum class Part { whole, day_of_year, day_of_week, time_of_day };

double part_of(double value, Part part);

}  // namespace orthonet
