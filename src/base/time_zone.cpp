#include "base/time_zone.h"

#include <fmt/format.h>
#include <unicode/basictz.h>
#include <unicode/locid.h>
#include <unicode/tznames.h>
#include <unicode/unistr.h>

#include <array>
#include <cstdlib>
#include <functional>
#include <map>
#include <utility>

#include "base/error.h"
#include "base/scanner.h"

namespace weir {
namespace {

constexpr Micros kLargestOffset = 18 * kMicrosPerHour;
constexpr std::size_t kLongestRegionName = 64;

// java.time.ZoneId.SHORT_IDS.
constexpr auto kShortNames = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"ACT", "Australia/Darwin"},
    {"AET", "Australia/Sydney"},
    {"AGT", "America/Argentina/Buenos_Aires"},
    {"ART", "Africa/Cairo"},
    {"AST", "America/Anchorage"},
    {"BET", "America/Sao_Paulo"},
    {"BST", "Asia/Dhaka"},
    {"CAT", "Africa/Harare"},
    {"CNT", "America/St_Johns"},
    {"CST", "America/Chicago"},
    {"CTT", "Asia/Shanghai"},
    {"EAT", "Africa/Addis_Ababa"},
    {"ECT", "Europe/Paris"},
    {"EST", "-05:00"},
    {"HST", "-10:00"},
    {"IET", "America/Indiana/Indianapolis"},
    {"IST", "Asia/Kolkata"},
    {"JST", "Asia/Tokyo"},
    {"MIT", "Pacific/Apia"},
    {"MST", "-07:00"},
    {"NET", "Asia/Yerevan"},
    {"NST", "Pacific/Auckland"},
    {"PLT", "Asia/Karachi"},
    {"PNT", "America/Phoenix"},
    {"PRT", "America/Puerto_Rico"},
    {"PST", "America/Los_Angeles"},
    {"SST", "Pacific/Guadalcanal"},
    {"VST", "Asia/Ho_Chi_Minh"},
});

/// A sign, then h, hh, hhmm, hhmmss, h:m or h:mm:ss, where h and m may have one digit or two.
std::optional<Micros> ParseOffset(std::string_view text) {
  if (!text.starts_with('+') && !text.starts_with('-')) return std::nullopt;
  Scanner in(text);
  const int sign = in.TakeSign();
  const auto hours = in.TakeNumber(1, 2);
  std::optional<std::int64_t> minutes = 0;
  std::optional<std::int64_t> seconds = 0;
  if (in.Take(':')) {
    minutes = in.TakeNumber(in.rest().size() == 1 ? 1 : 2, 2);
    if (in.Take(':')) seconds = in.TakeNumber(2, 2);
  } else {
    if (!in.AtEnd()) minutes = in.TakeNumber(2, 2);
    if (!in.AtEnd()) seconds = in.TakeNumber(2, 2);
  }
  if (!hours || !minutes || !seconds || !in.AtEnd() || *minutes > 59 || *seconds > 59) {
    return std::nullopt;
  }
  const Micros offset =
      (*hours * kMicrosPerHour) + (*minutes * kMicrosPerMinute) + (*seconds * kMicrosPerSecond);
  if (offset > kLargestOffset) return std::nullopt;
  return sign * offset;
}

std::string_view PrefixOf(std::string_view name) {
  for (const std::string_view prefix : {"UTC", "GMT", "UT"}) {
    if (name.starts_with(prefix)) return prefix;
  }
  return "";
}

std::optional<Micros> ParseFixedZone(std::string_view name) {
  const std::string_view prefix = PrefixOf(name);
  if (name == "Z" || (!name.empty() && name == prefix)) return 0;
  return ParseOffset(name.substr(prefix.size()));
}

/// As in Java, abbreviations are the zone database's, and all other names the locale's.
const icu::TimeZoneNames& NamesFor(TimeZone::NameStyle style) {
  using Owned = std::unique_ptr<const icu::TimeZoneNames>;
  UErrorCode status = U_ZERO_ERROR;
  static const Owned of_locale(icu::TimeZoneNames::createInstance(icu::Locale::getUS(), status));
  static const Owned of_database(
      icu::TimeZoneNames::createTZDBInstance(icu::Locale::getUS(), status));
  Require(of_locale && of_database, "ICU has the names of time zones");
  return style.is_long || style.is_generic ? *of_locale : *of_database;
}

/// For regions that ICU gives no abbreviation, or another than Java's. Else empty.
std::string_view OwnAbbreviation(const icu::UnicodeString& region, bool is_daylight) {
  if (region == u"Europe/London") return is_daylight ? "BST" : "GMT";
  if (region == u"Europe/Dublin") return is_daylight ? "IST" : "GMT";
  if (region == u"Pacific/Honolulu") return is_daylight ? "HDT" : "HST";
  if (region == u"Asia/Manila") return is_daylight ? "PDT" : "PST";
  return "";
}

UTimeZoneNameType NameType(TimeZone::NameStyle style, bool is_daylight) {
  if (style.is_generic) return style.is_long ? UTZNM_LONG_GENERIC : UTZNM_SHORT_GENERIC;
  if (is_daylight) return style.is_long ? UTZNM_LONG_DAYLIGHT : UTZNM_SHORT_DAYLIGHT;
  return style.is_long ? UTZNM_LONG_STANDARD : UTZNM_SHORT_STANDARD;
}

}  // namespace

class TimeZone::Region {
 public:
  explicit Region(const icu::UnicodeString& id) : zone_(icu::TimeZone::createTimeZone(id)) {}

  /// Null for an unknown name.
  static std::shared_ptr<const Region> Find(std::string_view name) {
    // A column of timestamps names its zone in every row. Only real zones are kept, so this is
    // small.
    thread_local std::map<std::string, std::shared_ptr<const Region>, std::less<>> known;
    if (const auto found = known.find(name); found != known.end()) return found->second;
    if (name.size() > kLongestRegionName) return nullptr;

    const auto id = icu::UnicodeString::fromUTF8(name);
    icu::UnicodeString canonical;
    UBool in_database = 0;
    UErrorCode status = U_ZERO_ERROR;
    icu::TimeZone::getCanonicalID(id, canonical, in_database, status);
    if (U_FAILURE(status) != 0 || in_database == 0) return nullptr;
    return known.emplace(name, std::make_shared<const Region>(id)).first->second;
  }

  [[nodiscard]] Micros OffsetAtInstant(Micros instant) const {
    std::int32_t standard = 0;
    std::int32_t daylight = 0;
    UErrorCode status = U_ZERO_ERROR;
    zone_->getOffset(ToIcuDate(instant), /*local=*/0, standard, daylight, status);
    Require(U_SUCCESS(status) != 0, "a region has an offset at every instant");
    return (standard + daylight) * kMicrosPerMilli;
  }

  [[nodiscard]] Micros OffsetAtLocal(Micros local) const {
    std::int32_t standard = 0;
    std::int32_t daylight = 0;
    UErrorCode status = U_ZERO_ERROR;
    dynamic_cast<const icu::BasicTimeZone&>(*zone_).getOffsetFromLocal(
        ToIcuDate(local), UCAL_TZ_LOCAL_FORMER, UCAL_TZ_LOCAL_FORMER, standard, daylight, status);
    Require(U_SUCCESS(status) != 0, "a region has an offset at every local time");
    return (standard + daylight) * kMicrosPerMilli;
  }

  [[nodiscard]] std::string Id() const {
    icu::UnicodeString id;
    std::string text;
    return zone_->getID(id).toUTF8String(text);
  }

  [[nodiscard]] std::optional<std::string> NameAt(Micros instant, NameStyle style) const {
    std::int32_t standard = 0;
    std::int32_t daylight = 0;
    UErrorCode status = U_ZERO_ERROR;
    zone_->getOffset(ToIcuDate(instant), /*local=*/0, standard, daylight, status);
    icu::UnicodeString id;
    icu::UnicodeString canonical;
    icu::TimeZone::getCanonicalID(zone_->getID(id), canonical, status);
    if (canonical == u"Etc/UTC" && !style.is_long) return "UTC";
    const std::string_view own = OwnAbbreviation(canonical, daylight != 0);
    if (!own.empty() && !style.is_long && !style.is_generic) return std::string(own);
    // Java gives a region its present names at all times.
    constexpr Micros kPresent = 20'500 * kMicrosPerDay;
    icu::UnicodeString name;
    NamesFor(style).getDisplayName(canonical, NameType(style, daylight != 0), ToIcuDate(kPresent),
                                   name);
    if (name.isEmpty() != 0) return std::nullopt;
    std::string text;
    return name.toUTF8String(text);
  }

 private:
  static UDate ToIcuDate(Micros time) {
    return static_cast<UDate>(FloorDiv(time, kMicrosPerMilli));
  }

  std::unique_ptr<const icu::TimeZone> zone_;
};

std::optional<TimeZone> TimeZone::Find(std::string_view name) {
  for (const auto& [short_name, meaning] : kShortNames) {
    if (name == short_name) name = meaning;
  }
  TimeZone zone;
  if (const auto offset = ParseFixedZone(name)) {
    zone.offset_ = *offset;
    zone.prefix_ = PrefixOf(name);
    return zone;
  }
  zone.region_ = Region::Find(name);
  if (!zone.region_) return std::nullopt;
  return zone;
}

TimeZone TimeZone::Fixed(Micros offset) {
  TimeZone zone;
  zone.offset_ = offset;
  zone.prefix_ = "";
  return zone;
}

std::string TimeZone::Id() const {
  if (region_) return region_->Id();
  if (offset_ != 0) return std::string(prefix_) + FormatOffset(offset_);
  return prefix_.empty() ? "Z" : std::string(prefix_);
}

std::optional<std::string> TimeZone::NameAt(Micros instant, NameStyle style) const {
  if (region_) return region_->NameAt(instant, style);
  std::string id = Id();
  if (style.is_long && id == "UTC") return "Coordinated Universal Time";
  if (style.is_long && id == "GMT") return "Greenwich Mean Time";
  return id;
}

Micros TimeZone::OffsetAt(Micros instant) const {
  return region_ ? region_->OffsetAtInstant(instant) : offset_;
}

std::optional<Micros> TimeZone::ToLocal(Micros instant) const {
  Micros local = 0;
  if (__builtin_add_overflow(instant, OffsetAt(instant), &local)) return std::nullopt;
  return local;
}

std::optional<Micros> TimeZone::ToInstant(Micros local) const {
  const Micros offset = region_ ? region_->OffsetAtLocal(local) : offset_;
  Micros instant = 0;
  if (__builtin_sub_overflow(local, offset, &instant)) return std::nullopt;
  return instant;
}

std::optional<Micros> TimeZone::ToNearInstant(Micros local, Micros preferred_offset) const {
  Micros instant = 0;
  const bool overflows = __builtin_sub_overflow(local, preferred_offset, &instant);
  return !overflows && OffsetAt(instant) == preferred_offset ? instant : ToInstant(local);
}

std::int64_t TimeZone::DateAt(Micros instant) const {
  return FloorDiv(instant, kMicrosPerDay) +
         FloorDiv(FloorMod(instant, kMicrosPerDay) + OffsetAt(instant), kMicrosPerDay);
}

std::optional<Micros> TimeZone::StartOfDay(std::int64_t days) const {
  Micros midnight = 0;
  if (__builtin_mul_overflow(days, kMicrosPerDay, &midnight)) return std::nullopt;
  const std::optional<Micros> guess = ToInstant(midnight);
  if (!guess) return std::nullopt;
  // If midnight is skipped, the day starts when the clocks jump, which is between these two.
  Micros after = *guess;
  Micros before = midnight - OffsetAt(after);
  while (after - before > 1) {
    const Micros middle = before + ((after - before) / 2);
    (DateAt(middle) >= days ? after : before) = middle;
  }
  return after;
}

std::string FormatOffset(Micros offset) {
  const Micros seconds = std::abs(offset) / kMicrosPerSecond;
  std::string text =
      fmt::format("{}{:02}:{:02}", offset < 0 ? '-' : '+', seconds / 3600, seconds / 60 % 60);
  return seconds % 60 == 0 ? text : fmt::format("{}:{:02}", text, seconds % 60);
}

}  // namespace weir
