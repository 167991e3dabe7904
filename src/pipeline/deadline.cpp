#include "pipeline/deadline.h"

#include <fmt/format.h>

#include <optional>
#include <vector>

#include "base/text.h"
#include "pipeline/properties.h"

namespace weir::pipeline {
namespace {

/// "6:00" or "06:00:30".
std::optional<Micros> ParseTimeOfDay(std::string_view text) {
  const std::vector<std::string> parts = Split(text, ':');
  if (parts.size() < 2 || parts.size() > 3) return std::nullopt;
  Micros time = 0;
  Micros unit = kMicrosPerHour;
  for (const std::string& part : parts) {
    const std::int64_t number = ParseInteger(part).value_or(-1);
    if (number < 0 || number >= 60) return std::nullopt;
    time += number * unit;
    unit /= 60;
  }
  return time <= kMicrosPerDay ? std::optional(time) : std::nullopt;
}

}  // namespace

Deadline::Deadline(const Option& property) : location_(property.location) {
  const std::string_view text = Trim(property.value);
  if (text.find(':') == std::string_view::npos) {
    interval_ = ParseDuration(property);
    description_ = fmt::format("every {}", text);
    return;
  }
  const std::string_view times = text.substr(0, text.find(' '));
  const std::string_view zone = times == text ? "UTC" : Trim(text.substr(times.size()));
  const std::vector<std::string> ends = Split(times, '-');
  const auto opens = ends.size() == 1 ? 0 : ParseTimeOfDay(ends.front());
  const auto due = ParseTimeOfDay(ends.back());
  const auto found = TimeZone::Find(zone);
  if (ends.size() > 2 || !opens || !due || !found) {
    RefuseValue(property,
                "a time of day and a zone, such as '06:00 Europe/Paris' or '18:00-06:00 UTC', or "
                "a length of time, such as '26 hours'");
  }
  due_ = *due;
  opens_ = *opens < due_ ? *opens : *opens - kMicrosPerDay;
  zone_ = *found;
  description_ = fmt::format("daily by {} {}", ends.back(), zone);
}

bool Deadline::IsMissed(Micros arrived, Micros expected_since, Micros now) const {
  if (interval_ > 0) return now - (arrived > 0 ? arrived : expected_since) > interval_;
  const auto at = [&](Micros local) { return zone_.ToInstant(local).value_or(local); };
  const Micros today = FloorDiv(zone_.ToLocal(now).value_or(now), kMicrosPerDay) * kMicrosPerDay;
  const Micros day = at(today + due_) <= now ? today : today - kMicrosPerDay;
  if (arrived > 0) return arrived < at(day + opens_);
  return expected_since < at(day + kMicrosPerDay);
}

}  // namespace weir::pipeline
