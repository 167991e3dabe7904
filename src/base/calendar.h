#pragma once

// Spark's arithmetic on months, whose lengths differ. Dates are days since 1970-01-01.

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/time.h"
#include "base/time_zone.h"

namespace weir {

inline constexpr auto kWeekdayNames = std::to_array<std::string_view>(
    {"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"});

/// From 0 for Monday to 6 for Sunday.
constexpr int Weekday(std::int64_t days) { return static_cast<int>(FloorMod(days + 3, 7)); }

/// The same day of a later month, or that month's last day. Nothing if the type cannot hold it.
std::optional<std::int64_t> AddMonthsToDate(std::int64_t days, std::int64_t months);
std::optional<Micros> AddMonthsToTimestamp(Micros time, std::int64_t months);

/// The whole months from `start` to `end`, as timestampdiff counts them.
std::int64_t WholeMonthsBetween(Micros start, Micros end);

/// As months_between: whole between like days or last days of months, else with 31-day months.
double FractionalMonthsBetween(Micros start, Micros end, const TimeZone& zone = {});

}  // namespace weir
