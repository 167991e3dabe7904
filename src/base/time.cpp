#include "base/time.h"

#include <fmt/format.h>

#include <ctime>

namespace weir {
namespace {

// The calendar repeats every 400 years. Counting years from 1 March puts the leap day last.
constexpr std::int64_t kDaysPerEra = 146097;
constexpr std::int64_t kDaysBeforeEpoch = 719468;

constexpr std::int64_t DaysBeforeYear(std::int64_t year_of_era) {
  return (year_of_era * 365) + (year_of_era / 4) - (year_of_era / 100) + (year_of_era / 400);
}

constexpr std::int64_t DaysBeforeMonth(std::int64_t months_since_march) {
  return ((153 * months_since_march) + 2) / 5;
}

std::string FormatToMicros(Micros time, char separator) {
  const Micros of_day = FloorMod(time, kMicrosPerDay);
  return fmt::format("{}{}{:02}:{:02}:{:02}.{:06}", FormatDate(FloorDiv(time, kMicrosPerDay)),
                     separator, of_day / kMicrosPerHour, of_day / kMicrosPerMinute % 60,
                     of_day / kMicrosPerSecond % 60, of_day % kMicrosPerSecond);
}

}  // namespace

int DaysInMonth(int year, int month) {
  if (month == 2) return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) ? 29 : 28;
  return month == 4 || month == 6 || month == 9 || month == 11 ? 30 : 31;
}

std::int64_t DaysFromCivil(CivilDate date) {
  const std::int64_t year = date.year - (date.month <= 2 ? 1 : 0);
  return (FloorDiv(year, 400) * kDaysPerEra) + DaysBeforeYear(FloorMod(year, 400)) +
         DaysBeforeMonth((date.month + 9) % 12) + date.day - 1 - kDaysBeforeEpoch;
}

CivilDate CivilFromDays(std::int64_t days) {
  const std::int64_t day_of_era = FloorMod(days + kDaysBeforeEpoch, kDaysPerEra);
  std::int64_t year_of_era = day_of_era / 365;
  if (DaysBeforeYear(year_of_era) > day_of_era) --year_of_era;
  const std::int64_t day_of_year = day_of_era - DaysBeforeYear(year_of_era);
  const std::int64_t months = ((5 * day_of_year) + 2) / 153;
  const std::int64_t year = (FloorDiv(days + kDaysBeforeEpoch, kDaysPerEra) * 400) + year_of_era;
  return {.year = static_cast<int>(year + (months >= 10 ? 1 : 0)),
          .month = static_cast<int>((months + 2) % 12) + 1,
          .day = static_cast<int>(day_of_year - DaysBeforeMonth(months)) + 1};
}

std::string FormatDate(std::int64_t days) {
  const auto [year, month, day] = CivilFromDays(days);
  if (year < 0 || year > 9999) return fmt::format("{:+05}-{:02}-{:02}", year, month, day);
  return fmt::format("{:04}-{:02}-{:02}", year, month, day);
}

std::string FormatTimestamp(Micros time) {
  std::string text = FormatToMicros(time, ' ');
  text.erase(text.find_last_not_of('0') + 1);
  if (text.back() == '.') text.pop_back();
  return text;
}

std::string FormatIsoTimestamp(Micros time, int fraction_digits) {
  std::string text = FormatToMicros(time, 'T');
  text.resize(text.size() - 6 + fraction_digits);
  return text;
}

Micros Now() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return (now.tv_sec * kMicrosPerSecond) + (now.tv_nsec / 1000);
}

}  // namespace weir
