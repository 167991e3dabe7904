#include "base/time_zone.h"

#include <unicode/basictz.h>
#include <unicode/unistr.h>

#include <array>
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

std::optional<Micros> ParseFixedZone(std::string_view name) {
  if (name == "Z") return 0;
  for (const std::string_view prefix : {"UTC", "GMT", "UT"}) {
    if (name == prefix) return 0;
    if (name.starts_with(prefix)) return ParseOffset(name.substr(prefix.size()));
  }
  return ParseOffset(name);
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
  if (const auto offset = ParseFixedZone(name)) return Fixed(*offset);
  TimeZone zone;
  zone.region_ = Region::Find(name);
  if (!zone.region_) return std::nullopt;
  return zone;
}

TimeZone TimeZone::Fixed(Micros offset) {
  TimeZone zone;
  zone.offset_ = offset;
  return zone;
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

}  // namespace weir
