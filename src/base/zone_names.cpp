#include "base/zone_names.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace weir {
namespace {

struct NamedRegion {
  std::string_view region;
  std::array<std::string_view, 3> abbreviations;
  std::string_view long_name;  ///< What comes before "Standard Time".
};

// Those that people and Java agree on, which they do not on BST, IST, AST, ACST or MT.
constexpr auto kNamedRegions = std::to_array<NamedRegion>({
    {"America/New_York", {"EST", "EDT", "ET"}, "Eastern"},
    {"America/Chicago", {"CST", "CDT", "CT"}, "Central"},
    {"America/Denver", {"MST", "MDT"}, "Mountain"},
    {"America/Los_Angeles", {"PST", "PDT", "PT"}, "Pacific"},
    {"America/Anchorage", {"AKST", "AKDT"}},
    {"Pacific/Honolulu", {"HST"}},
    {"America/Halifax", {"ADT"}},
    {"America/St_Johns", {"NST", "NDT"}},
    {"America/Argentina/Buenos_Aires", {"ART"}},
    {"America/Sao_Paulo", {"BRT"}},
    {"Europe/Lisbon", {"WET", "WEST"}},
    {"Europe/Paris", {"CEST"}},
    {"Europe/Bucharest", {"EET", "EEST"}},
    {"Europe/Moscow", {"MSK"}},
    {"Africa/Lagos", {"WAT"}},
    {"Africa/Maputo", {"CAT"}},
    {"Africa/Nairobi", {"EAT"}},
    {"Africa/Johannesburg", {"SAST"}},
    {"Asia/Karachi", {"PKT"}},
    {"Asia/Kathmandu", {"NPT"}},
    {"Asia/Bangkok", {"ICT"}},
    {"Asia/Jakarta", {"WIB"}},
    {"Asia/Singapore", {"SGT"}},
    {"Asia/Hong_Kong", {"HKT"}},
    {"Asia/Seoul", {"KST"}},
    {"Asia/Tokyo", {"JST"}},
    {"Australia/Perth", {"AWST"}},
    {"Australia/Adelaide", {"ACDT"}},
    {"Australia/Sydney", {"AEST", "AEDT"}},
    {"Pacific/Auckland", {"NZST", "NZDT"}},
});

std::optional<TimeZone> FindById(std::string_view name) {
  const bool is_abbreviation = name.size() == 3 || (name.size() <= 4 && name.ends_with('T'));
  return is_abbreviation && name != "UTC" && name != "GMT" ? std::nullopt : TimeZone::Find(name);
}

std::optional<TimeZone> FindByName(std::string_view name) {
  for (const NamedRegion& named : kNamedRegions) {
    if (std::ranges::count(named.abbreviations, name) > 0) return TimeZone::Find(named.region);
  }
  return name == "CET" || name == "UT" ? TimeZone::Find(name) : FindById(name);
}

std::optional<TimeZone> TakeLongest(Scanner& in,
                                    std::optional<TimeZone> (*find)(std::string_view)) {
  constexpr std::size_t kLongestName = 40;
  std::string_view name = Scanner(in.rest().substr(0, kLongestName)).TakeWhile([](char c) {
    return IsAsciiLetter(c) || IsAsciiDigit(c) ||
           std::string_view("/_+-:").find(c) != std::string_view::npos;
  });
  for (; !name.empty(); name.remove_suffix(1)) {
    if (auto zone = find(name)) {
      in.Skip(name.size());
      return zone;
    }
  }
  return std::nullopt;
}

std::optional<TimeZone> TakeLongName(Scanner& in) {
  if (in.TakeIgnoringCase("Coordinated Universal Time")) return TimeZone();
  for (const NamedRegion& named : kNamedRegions) {
    Scanner ahead = in;
    if (named.long_name.empty() || !ahead.TakeIgnoringCase(named.long_name)) continue;
    if (ahead.TakeIgnoringCase(" Standard Time") || ahead.TakeIgnoringCase(" Daylight Time")) {
      in = ahead;
      return TimeZone::Find(named.region);
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<TimeZone> TakeZoneId(Scanner& in) { return TakeLongest(in, FindById); }

std::optional<TimeZone> TakeZoneName(Scanner& in, bool long_names) {
  std::optional<TimeZone> zone = long_names ? TakeLongName(in) : std::nullopt;
  return zone ? zone : TakeLongest(in, FindByName);
}

}  // namespace weir
