#pragma once

// Spark's rules for casting text to dates, timestamps and intervals. Outer white space is ignored.
// Text that does not fit gives nothing.

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/time.h"
#include "base/time_zone.h"
#include "base/types.h"

namespace weir {

/// Days since 1970-01-01, if there is such a date and a DATE can hold it.
std::optional<std::int64_t> MakeDate(std::int64_t year, std::int64_t month, std::int64_t day);
/// The time that is `time_of_day` into that day, if a TIMESTAMP can hold it.
std::optional<Micros> MakeTimestamp(std::int64_t days, Micros time_of_day);
/// The digits after a second's decimal point. Those past the sixth are dropped.
Micros FractionToMicros(std::string_view digits);

/// `yyyy`, `yyyy-m`, or `yyyy-m-d` followed by nothing, or by a space or a T and anything.
std::optional<std::int64_t> ParseSparkDate(std::string_view text);

/// What the text of a timestamp says.
struct TimestampParts {
  std::optional<std::int64_t> days;  ///< Absent for a time alone.
  Micros time_of_day = 0;
  std::optional<TimeZone> zone;
};

/// `yyyy[-m[-d[ h[:m[:s[.fraction][zone]]]]]]`, with a space or a T; or the time alone.
std::optional<TimestampParts> SplitSparkTimestamp(std::string_view text);

/// Text that gives no zone is in `usual_zone`. A time alone is taken to be today, as in Spark: only
/// then is the clock read.
std::optional<Micros> ParseSparkTimestampIn(std::string_view text, const TimeZone& usual_zone);
/// The same in UTC.
std::optional<Micros> ParseSparkTimestamp(std::string_view text);

/// A zone is ignored, and a time alone does not fit.
std::optional<Micros> ParseSparkTimestampNtz(std::string_view text);

/// The fields of an interval of `type`, such as `-1-2` or `1 02:03:04.5`, or a whole literal, such
/// as `INTERVAL '1-2' YEAR TO MONTH`. Gives months or microseconds.
std::optional<std::int64_t> ParseSparkInterval(std::string_view text, const DataType& type);

/// An interval written as amounts of units.
struct UnitInterval {
  std::int64_t months = 0;
  Micros micros = 0;
  std::int64_t days = 0;  ///< How much of `micros` was written in days or weeks.
  IntervalUnit first = IntervalUnit::kSecond;  ///< The largest unit named; a week counts as days.
  IntervalUnit last = IntervalUnit::kYear;     ///< The smallest.
};

/// `1 day -2 hours 1.5 seconds`, with or without `interval` before it.
std::optional<UnitInterval> ParseUnitInterval(std::string_view text);

}  // namespace weir
