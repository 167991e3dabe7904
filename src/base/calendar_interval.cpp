#include "base/calendar_interval.h"

#include <fmt/format.h>

#include <cstring>
#include <vector>

#include "base/calendar.h"
#include "base/error.h"
#include "base/text.h"
#include "base/time_parse.h"

namespace weir {
namespace {

/// When `zone`'s clocks show `move` of what they show at `time`.
template <class Move>
std::optional<Micros> MoveClocks(Micros time, const TimeZone& zone, Move move) {
  const std::optional<Micros> local = zone.ToLocal(time);
  if (!local) return std::nullopt;
  const std::optional<Micros> moved = move(*local);
  return moved ? zone.ToNearInstant(*moved, *local - time) : std::nullopt;
}

}  // namespace

std::optional<CalendarInterval> CalendarInterval::Of(Int128 months, Int128 days, Int128 micros) {
  const CalendarInterval interval = {static_cast<std::int32_t>(months),
                                     static_cast<std::int32_t>(days), static_cast<Micros>(micros)};
  const bool fits = interval.months == months && interval.days == days && interval.micros == micros;
  return fits ? std::optional(interval) : std::nullopt;
}

std::optional<CalendarInterval> CalendarInterval::Parse(std::string_view text) {
  const std::optional<UnitInterval> units = ParseUnitInterval(text);
  if (!units) return std::nullopt;
  return Of(units->months, units->days, units->micros - (Int128{units->days} * kMicrosPerDay));
}

std::string CalendarInterval::ToBytes() const {
  std::string bytes(sizeof(*this), '\0');
  std::memcpy(bytes.data(), this, bytes.size());
  return bytes;
}

CalendarInterval CalendarInterval::FromBytes(std::string_view bytes) {
  CalendarInterval interval;
  Require(bytes.size() == sizeof(interval), "an INTERVAL is held in 16 bytes");
  std::memcpy(&interval, bytes.data(), bytes.size());
  return interval;
}

std::string CalendarInterval::ToString() const {
  std::vector<std::string> parts;
  const auto add = [&parts](std::int64_t amount, std::string_view unit) {
    if (amount != 0) parts.push_back(fmt::format("{} {}", amount, unit));
  };
  add(months / 12, "years");
  add(months % 12, "months");
  add(days, "days");
  add(micros / kMicrosPerHour, "hours");
  add(micros % kMicrosPerHour / kMicrosPerMinute, "minutes");
  if (micros % kMicrosPerMinute != 0 || parts.empty()) {
    std::string seconds = FormatDecimal(micros % kMicrosPerMinute, 6);
    seconds.erase(seconds.find_last_not_of('0') + 1);
    if (seconds.ends_with('.')) seconds.pop_back();
    parts.push_back(seconds + " seconds");
  }
  return Join(parts, " ");
}

std::optional<Micros> AddToTimestamp(Micros time, const CalendarInterval& interval,
                                     const TimeZone& zone) {
  std::optional<Micros> moved = time;
  if (interval.months != 0) {
    moved = MoveClocks(time, zone,
                       [&](Micros local) { return AddMonthsToTimestamp(local, interval.months); });
  }
  if (moved && interval.days != 0) {
    moved =
        MoveClocks(*moved, zone, [&](Micros local) { return MakeTimestamp(interval.days, local); });
  }
  Micros sum = 0;
  if (!moved || __builtin_add_overflow(*moved, interval.micros, &sum)) return std::nullopt;
  return sum;
}

}  // namespace weir
