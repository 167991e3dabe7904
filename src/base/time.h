#pragma once

#include <cstdint>
#include <string>

namespace weir {

/// Microseconds since 1970-01-01 00:00:00 UTC, or a length of time in microseconds.
using Micros = std::int64_t;

inline constexpr Micros kMicrosPerMilli = 1000;
inline constexpr Micros kMicrosPerSecond = 1000 * kMicrosPerMilli;
inline constexpr Micros kMicrosPerMinute = 60 * kMicrosPerSecond;
inline constexpr Micros kMicrosPerHour = 60 * kMicrosPerMinute;
inline constexpr Micros kMicrosPerDay = 24 * kMicrosPerHour;

/// A day of the proleptic Gregorian calendar. Years reach further than std::chrono's.
struct CivilDate {
  int year = 1970;
  int month = 1;
  int day = 1;
};

/// Division that rounds down. Requires divisor > 0.
constexpr std::int64_t FloorDiv(std::int64_t value, std::int64_t divisor) {
  return (value / divisor) - (value % divisor < 0 ? 1 : 0);
}
constexpr std::int64_t FloorMod(std::int64_t value, std::int64_t divisor) {
  return (value % divisor) + (value % divisor < 0 ? divisor : 0);
}

int DaysInMonth(int year, int month);
std::int64_t DaysFromCivil(CivilDate date);
CivilDate CivilFromDays(std::int64_t days);

/// "2024-03-05".
std::string FormatDate(std::int64_t days);
/// "2024-03-05 10:00:00.25", with only the fraction digits that are needed.
std::string FormatTimestamp(Micros time);
/// "2024-03-05T10:00:00.250", cut to `fraction_digits` (1 to 6), with no zone.
std::string FormatIsoTimestamp(Micros time, int fraction_digits);

/// The wall clock. Logic takes the time as an argument; only entry points and timers call this.
Micros Now();

}  // namespace weir
