#include "base/calendar.h"

#include <algorithm>
#include <utility>

#include "base/time_parse.h"

namespace weir {
namespace {

constexpr int kLongestMonth = 31;

std::int64_t MonthNumber(CivilDate date) { return (std::int64_t{date.year} * 12) + date.month - 1; }

bool EndsMonth(CivilDate date) { return date.day == DaysInMonth(date.year, date.month); }

CivilDate DateOf(Micros time) { return CivilFromDays(FloorDiv(time, kMicrosPerDay)); }

Micros TimeOfDay(Micros time) { return FloorMod(time, kMicrosPerDay); }

}  // namespace

std::optional<std::int64_t> AddMonthsToDate(std::int64_t days, std::int64_t months) {
  if (!std::in_range<std::int32_t>(months)) return std::nullopt;
  const CivilDate date = CivilFromDays(days);
  const std::int64_t number = MonthNumber(date) + months;
  const auto year = static_cast<int>(FloorDiv(number, 12));
  const auto month = static_cast<int>(FloorMod(number, 12)) + 1;
  return MakeDate(year, month, std::min(date.day, DaysInMonth(year, month)));
}

std::optional<Micros> AddMonthsToTimestamp(Micros time, std::int64_t months) {
  const auto days = AddMonthsToDate(FloorDiv(time, kMicrosPerDay), months);
  return days ? MakeTimestamp(*days, TimeOfDay(time)) : std::nullopt;
}

std::int64_t WholeMonthsBetween(Micros start, Micros end) {
  // The last day counts only once its clock reaches the start's.
  std::int64_t last_day = FloorDiv(end, kMicrosPerDay);
  if (end > start && TimeOfDay(end) < TimeOfDay(start)) --last_day;
  if (end < start && TimeOfDay(end) > TimeOfDay(start)) ++last_day;
  const auto rank = [](CivilDate date) {
    return (MonthNumber(date) * (kLongestMonth + 1)) + date.day;
  };
  return (rank(CivilFromDays(last_day)) - rank(DateOf(start))) / (kLongestMonth + 1);
}

double FractionalMonthsBetween(Micros start, Micros end, const TimeZone& zone) {
  const CivilDate first = CivilFromDays(zone.DateAt(start));
  const CivilDate last = CivilFromDays(zone.DateAt(end));
  const auto months = static_cast<double>(MonthNumber(last) - MonthNumber(first));
  if (first.day == last.day || (EndsMonth(first) && EndsMonth(last))) return months;

  constexpr std::int64_t kSecondsPerDay = kMicrosPerDay / kMicrosPerSecond;
  const auto into_day = [&zone](Micros time) {
    return (time - zone.StartOfDay(zone.DateAt(time)).value_or(time)) / kMicrosPerSecond;
  };
  const std::int64_t seconds =
      ((last.day - first.day) * kSecondsPerDay) + into_day(end) - into_day(start);
  return months + (static_cast<double>(seconds) / (kLongestMonth * kSecondsPerDay));
}

}  // namespace weir
