#pragma once

// Spark's INTERVAL type, and moving timestamps along a zone's calendar.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"
#include "base/time_zone.h"
#include "base/value.h"

namespace weir {

/// No part is carried into another, since months and days differ in length.
struct CalendarInterval {
  std::int32_t months = 0;
  std::int32_t days = 0;
  Micros micros = 0;

  /// Nothing if a part does not fit.
  static std::optional<CalendarInterval> Of(Int128 months, Int128 days, Int128 micros);
  /// Text such as `1 month 2 days -3 hours`.
  static std::optional<CalendarInterval> Parse(std::string_view text);

  /// The bytes that hold it in a Value.
  [[nodiscard]] std::string ToBytes() const;
  static CalendarInterval FromBytes(std::string_view bytes);

  /// "1 years 2 months 3 days 4 hours 5 minutes 6.5 seconds".
  [[nodiscard]] std::string ToString() const;
};

/// Adds the months and then the days by `zone`'s clocks, and then the microseconds as time that
/// passes. Nothing on overflow.
std::optional<Micros> AddToTimestamp(Micros time, const CalendarInterval& interval,
                                     const TimeZone& zone);

}  // namespace weir
