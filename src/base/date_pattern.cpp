#include "base/date_pattern.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>

#include "base/calendar.h"
#include "base/error.h"
#include "base/scanner.h"
#include "base/text.h"
#include "base/time_parse.h"
#include "base/zone_names.h"

namespace weir {
namespace {

using Item = DatePattern::Item;
using Names = std::span<const std::string_view>;

constexpr std::size_t kDeepestSections = 32;
constexpr std::size_t kAnyWidth = 18;

constexpr auto kMonths =
    std::to_array<std::string_view>({"January", "February", "March", "April", "May", "June", "July",
                                     "August", "September", "October", "November", "December"});
constexpr auto kQuarters =
    std::to_array<std::string_view>({"1st quarter", "2nd quarter", "3rd quarter", "4th quarter"});
constexpr auto kShortEras = std::to_array<std::string_view>({"BC", "AD"});
constexpr auto kEras = std::to_array<std::string_view>({"Before Christ", "Anno Domini"});
constexpr auto kHalfDays = std::to_array<std::string_view>({"AM", "PM"});

/// How much of a month's or a weekday's name the item stands for.
std::size_t NameLength(const Item& item) { return item.count == 4 ? std::string_view::npos : 3; }

// Compiling.

[[noreturn]] void Refuse(std::string_view pattern, std::string_view why, std::string remedy) {
  throw Error(codes::kInvalidDatePattern,
              {.cause = fmt::format("the datetime pattern '{}' {}", Printable(pattern), why),
               .remedy = std::move(remedy)});
}

/// Zero for a letter that patterns do not have.
std::size_t MostRepeats(char letter) {
  constexpr auto kLettersByRepeats = std::to_array<std::pair<std::string_view, std::size_t>>(
      {{"aF", 1}, {"dhHkKmsV", 2}, {"D", 3}, {"GMLEQqzOv", 4}, {"XxZ", 5}, {"y", 6}, {"S", 9}});
  for (const auto& [letters, repeats] : kLettersByRepeats) {
    if (letters.find(letter) != std::string_view::npos) return repeats;
  }
  return 0;
}

void CheckLetters(std::string_view pattern, const Item& item, DatePattern::Use use) {
  const auto is_one_of = [&item](std::string_view letters) {
    return letters.find(item.letter) != std::string_view::npos;
  };
  if (is_one_of("YWwuec")) {
    Refuse(pattern, fmt::format("has the week-based letter '{}'", item.letter),
           "write 'y' for the year; for weeks, use extract() or weekofyear()");
  }
  if (MostRepeats(item.letter) == 0) {
    Refuse(pattern, fmt::format("has the unknown letter '{}'", item.letter),
           "put literal text in single quotes, as in yyyy-MM-dd'T'HH:mm:ss");
  }
  if (use == DatePattern::Use::kParse && is_one_of("EFqQ")) {
    Refuse(pattern, fmt::format("has '{}', which is only for formatting", item.letter),
           "cut that part off the text before parsing it");
  }
  const bool skipped_count = (item.letter == 'V' && item.count == 1) ||
                             (is_one_of("Ov") && (item.count == 2 || item.count == 3));
  if (skipped_count || item.count > MostRepeats(item.letter)) {
    Refuse(pattern,
           fmt::format("cannot have '{}' {} in a row", item.letter,
                       Count(static_cast<std::int64_t>(item.count), "time")),
           "follow the example yyyy-MM-dd HH:mm:ss.SSSSSS XXX");
  }
}

/// What follows an opening quote. Two quotes in a row stand for one.
std::string TakeQuoted(std::string_view pattern, Scanner& in) {
  std::string text;
  while (true) {
    text += in.TakeWhile([](char c) { return c != '\''; });
    if (!in.Take('\'')) Refuse(pattern, "has an unclosed quote", "write '' for a quote itself");
    if (!in.Take('\'')) return text.empty() ? "'" : text;
    text += '\'';
  }
}

Item TakeItem(std::string_view pattern, Scanner& in) {
  const char first = in.rest().front();
  if (IsAsciiLetter(first)) {
    return {.letter = first, .count = in.TakeWhile([first](char c) { return c == first; }).size()};
  }
  in.Skip(1);
  if (first == '[' || first == ']') return {.letter = first};
  if (first == '\'') return {.text = TakeQuoted(pattern, in)};
  if (first == '{' || first == '}' || first == '#') {
    Refuse(pattern, fmt::format("has the reserved character '{}'", first),
           "put it in single quotes");
  }
  return {.text = std::string(1, first)};
}

struct Width {
  std::size_t least = 0;
  std::size_t most = 0;  ///< Zero if the item is not a number.
};

Width DigitsOf(const Item& item) {
  switch (item.letter) {
    case 'y':
      return {item.count, item.count == 2 ? 2 : kAnyWidth};
    case 'D':
      return {item.count, item.count == 1 ? kAnyWidth : 3};
    case 'S':
      return {1, item.count};
    case 'M':
    case 'L':
    case 'd':
    case 'h':
    case 'H':
    case 'k':
    case 'K':
    case 'm':
    case 's':
      if (item.count > 2) return {};
      return {item.count, item.count == 1 ? kAnyWidth : 2};
    default:
      return {};
  }
}

/// Lets `yyyyMMdd` parse, although a year may have more than four digits.
void ReserveDigits(std::vector<Item>& items) {
  std::size_t following = 0;
  for (auto item = items.rbegin(); item != items.rend(); ++item) {
    const Width width = DigitsOf(*item);
    if (width.most != 0 && width.least == width.most) {
      following += width.most;
    } else {
      item->reserved_digits = item->letter == 'S' ? 0 : following;
      following = 0;
    }
  }
}

// Formatting.

void AppendPadded(std::string& out, std::int64_t number, std::size_t width) {
  const fmt::format_int digits(number);
  if (digits.size() < width) out.append(width - digits.size(), '0');
  out.append(digits.data(), digits.size());
}

void AppendYear(std::string& out, int year, std::size_t count) {
  const int magnitude = std::abs(year);
  if (count == 2) {
    AppendPadded(out, magnitude % 100, 2);
    return;
  }
  if (year < 0) out += '-';
  if (year > 0 && count >= 4 && fmt::format_int(year).size() > count) out += '+';
  AppendPadded(out, magnitude, count);
}

bool WritesZeroAsZ(const Item& item) {
  return item.letter == 'X' || (item.letter == 'Z' && item.count == 5);
}

/// `GMT+5:30`, or with four letters `GMT+05:30`.
std::string LocalizedOffset(const Item& item, Micros offset) {
  if (offset == 0) return "GMT";
  std::string text = FormatOffset(offset);
  if (item.count == 4) return "GMT" + text;
  if (offset % kMicrosPerHour == 0) text.resize(3);
  if (text[1] == '0') text.erase(1, 1);
  return "GMT" + text;
}

std::string OffsetText(const Item& item, Micros offset) {
  if (item.letter == 'O' || (item.letter == 'Z' && item.count == 4)) {
    return LocalizedOffset(item, offset);
  }
  // The form, as the number of X's that write it.
  const std::size_t form = item.letter == 'Z' && item.count <= 3 ? 2 : item.count;
  if (form <= 3) offset -= offset % kMicrosPerMinute;
  if (offset == 0 && WritesZeroAsZ(item)) return "Z";
  std::string text = FormatOffset(offset);
  if (form == 1 && offset % kMicrosPerHour == 0) text.resize(3);
  if (form != 3 && form != 5) std::erase(text, ':');
  return text;
}

std::string ZoneText(const Item& item, const TimeZone& zone, Micros instant) {
  if (item.letter == 'V') return zone.Id();
  if (item.letter != 'z' && item.letter != 'v') return OffsetText(item, zone.OffsetAt(instant));
  std::optional<std::string> name =
      zone.NameAt(instant, {.is_long = item.count == 4, .is_generic = item.letter == 'v'});
  if (name) return *std::move(name);
  throw Error(codes::kUnsupported,
              {.cause = fmt::format("weir has no name of the form '{}' for the time zone {}",
                                    std::string(item.count, item.letter), zone.Id()),
               .remedy = "write XXX for its offset, or VV for its id"});
}

void AppendTimeItem(std::string& out, const Item& item, Micros time_of_day) {
  const std::int64_t hour = time_of_day / kMicrosPerHour;
  switch (item.letter) {
    case 'a':
      out += kHalfDays.at(hour / 12);
      break;
    case 'H':
      AppendPadded(out, hour, item.count);
      break;
    case 'k':
      AppendPadded(out, hour == 0 ? 24 : hour, item.count);
      break;
    case 'K':
      AppendPadded(out, hour % 12, item.count);
      break;
    case 'h':
      AppendPadded(out, hour % 12 == 0 ? 12 : hour % 12, item.count);
      break;
    case 'm':
      AppendPadded(out, time_of_day / kMicrosPerMinute % 60, item.count);
      break;
    case 's':
      AppendPadded(out, time_of_day / kMicrosPerSecond % 60, item.count);
      break;
    default: {
      const std::size_t end = out.size() + item.count;
      AppendPadded(out, time_of_day % kMicrosPerSecond, 6);
      out.resize(end, '0');
    }
  }
}

void AppendQuarter(std::string& out, const Item& item, int quarter) {
  if (item.count == 4) {
    out += kQuarters.at(quarter - 1);
    return;
  }
  if (item.count == 3) out += 'Q';
  AppendPadded(out, quarter, item.count == 2 ? 2 : 1);
}

// Parsing.

enum Slot : std::uint8_t {
  kEra,
  kYear,
  kMonth,
  kDay,
  kDayOfYear,
  kHalfDay,
  kHour,
  kHourOfHalfDay,
  kMinute,
  kSecond,
  kMicro,
  kSlotCount,
};

/// What a text has said so far.
struct Fields {
  std::array<std::optional<std::int64_t>, kSlotCount> slots;
  std::optional<TimeZone> zone;

  /// Fails if there is no value, if it is out of range, or if the text gave another before.
  bool Set(Slot slot, std::optional<std::int64_t> value, std::int64_t least, std::int64_t most) {
    if (!value || *value < least || *value > most) return false;
    if (slots.at(slot).value_or(*value) != *value) return false;
    slots.at(slot) = value;
    return true;
  }
};

/// The name's position in `names`, counting from `first`.
std::optional<std::int64_t> TakeName(Scanner& in, Names names, std::int64_t first,
                                     std::size_t length = std::string_view::npos) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (in.TakeIgnoringCase(names[i].substr(0, length))) return first + i;
  }
  return std::nullopt;
}

std::optional<std::int64_t> TakeDigits(Scanner& in, const Item& item) {
  Width width = DigitsOf(item);
  if (item.reserved_digits != 0) {
    const std::size_t digits = Scanner(in).TakeWhile(IsAsciiDigit).size();
    const std::size_t spare = digits - std::min(digits, item.reserved_digits);
    width.most = std::clamp(spare, width.least, width.most);
  }
  return in.TakeNumber(width.least, width.most);
}

/// With four letters or more, a year has a `+` exactly when it has more digits than letters.
std::optional<std::int64_t> TakeYear(Scanner& in, const Item& item) {
  if (item.count == 2) {
    const auto year = in.TakeNumber(2, 2);
    return year ? std::optional(2000 + *year) : std::nullopt;
  }
  const bool plus = in.Take('+');
  const bool minus = !plus && in.Take('-');
  const std::size_t before = in.rest().size();
  const auto year = TakeDigits(in, item);
  if (!year) return std::nullopt;
  if (minus) return *year == 0 ? std::nullopt : std::optional(-*year);
  const bool needs_plus = item.count >= 4 && before - in.rest().size() > item.count;
  return plus == needs_plus ? year : std::nullopt;
}

std::optional<Micros> TakeFraction(Scanner& in, const Item& item) {
  const std::string_view digits = Scanner(in.rest().substr(0, item.count)).TakeWhile(IsAsciiDigit);
  if (digits.empty()) return std::nullopt;
  in.Skip(digits.size());
  return FractionToMicros(digits);
}

struct OffsetForm {
  std::size_t hour_digits = 2;
  bool colons = false;
  bool needs_minutes = true;
  bool allows_seconds = false;
};

std::optional<TimeZone> TakeOffset(Scanner& in, OffsetForm form) {
  if (!in.rest().starts_with('+') && !in.rest().starts_with('-')) return std::nullopt;
  const int sign = in.TakeSign();
  const auto take_sixtieths = [&in, &form]() -> std::optional<std::int64_t> {
    Scanner ahead = in;
    const auto number = !form.colons || ahead.Take(':') ? ahead.TakeNumber(2, 2) : std::nullopt;
    if (!number || *number > 59) return std::nullopt;
    in = ahead;
    return number;
  };
  const auto hours = in.TakeNumber(form.hour_digits, 2);
  const auto minutes = take_sixtieths();
  if (!hours || (form.needs_minutes && !minutes)) return std::nullopt;
  const auto seconds = minutes && form.allows_seconds ? take_sixtieths() : std::nullopt;
  const Micros offset = (*hours * kMicrosPerHour) + (minutes.value_or(0) * kMicrosPerMinute) +
                        (seconds.value_or(0) * kMicrosPerSecond);
  if (offset > 18 * kMicrosPerHour) return std::nullopt;
  return TimeZone::Fixed(sign * offset);
}

std::optional<TimeZone> TakeZone(Scanner& in, const Item& item) {
  if (item.letter == 'V') return TakeZoneId(in);
  if (item.letter == 'z' || item.letter == 'v') return TakeZoneName(in, item.count == 4);
  if (item.letter == 'O' || (item.letter == 'Z' && item.count == 4)) {
    if (!in.TakeIgnoringCase("GMT")) return std::nullopt;
    if (!in.rest().starts_with('+') && !in.rest().starts_with('-')) return TimeZone();
    return TakeOffset(in, {.hour_digits = item.count == 4 ? 2U : 1U,
                           .colons = true,
                           .needs_minutes = item.count == 4,
                           .allows_seconds = true});
  }
  if (WritesZeroAsZ(item) && in.TakeIgnoringCase("Z")) return TimeZone();
  if (item.letter == 'Z' && item.count <= 3) return TakeOffset(in, {});
  return TakeOffset(in, {.colons = item.count == 3 || item.count == 5,
                         .needs_minutes = item.count > 1,
                         .allows_seconds = item.count > 3});
}

/// An hour on a clock that counts from 1 to `top`, as an hour that counts from 0.
std::optional<std::int64_t> TakeClockHour(Scanner& in, const Item& item, std::int64_t top) {
  const auto hour = TakeDigits(in, item);
  if (!hour || *hour < 1 || *hour > top) return std::nullopt;
  return *hour % top;
}

bool TakeField(Scanner& in, const Item& item, Fields& fields) {
  constexpr std::int64_t kLastYear = 999'999'999;
  switch (item.letter) {
    case 0:
      return in.TakeIgnoringCase(item.text);
    case 'G':
      return fields.Set(kEra, TakeName(in, item.count == 4 ? kEras : kShortEras, 0), 0, 1);
    case 'y':
      return fields.Set(kYear, TakeYear(in, item), -kLastYear, kLastYear);
    case 'M':
    case 'L':
      return fields.Set(
          kMonth,
          item.count > 2 ? TakeName(in, kMonths, 1, NameLength(item)) : TakeDigits(in, item), 1,
          12);
    case 'd':
      return fields.Set(kDay, TakeDigits(in, item), 1, 31);
    case 'D':
      return fields.Set(kDayOfYear, TakeDigits(in, item), 1, 366);
    case 'a':
      return fields.Set(kHalfDay, TakeName(in, kHalfDays, 0), 0, 1);
    case 'H':
      return fields.Set(kHour, TakeDigits(in, item), 0, 23);
    case 'k':
      return fields.Set(kHour, TakeClockHour(in, item, 24), 0, 23);
    case 'K':
      return fields.Set(kHourOfHalfDay, TakeDigits(in, item), 0, 11);
    case 'h':
      return fields.Set(kHourOfHalfDay, TakeClockHour(in, item, 12), 0, 11);
    case 'm':
      return fields.Set(kMinute, TakeDigits(in, item), 0, 59);
    case 's':
      return fields.Set(kSecond, TakeDigits(in, item), 0, 59);
    case 'S':
      return fields.Set(kMicro, TakeFraction(in, item), 0, kMicrosPerSecond - 1);
    default:
      fields.zone = TakeZone(in, item);
      return fields.zone.has_value();
  }
}

/// Matches the items from `next` to the end of their section, and leaves `next` after that end.
bool TakeSection(Scanner& in, const std::vector<Item>& items, std::size_t& next, Fields& fields) {
  bool matches = true;
  while (next < items.size()) {
    const Item& item = items[next++];
    if (item.letter == ']') break;
    if (item.letter == '[') {
      Scanner ahead = in;
      Fields more = fields;
      if (TakeSection(ahead, items, next, more)) {
        in = ahead;
        fields = std::move(more);
      }
    } else {
      matches = matches && TakeField(in, item, fields);
    }
  }
  return matches;
}

std::optional<std::int64_t> ResolveDate(const Fields& fields) {
  const auto& slots = fields.slots;
  std::int64_t year = slots[kYear].value_or(1970);
  if (slots[kEra] && year < 1) return std::nullopt;
  if (slots[kEra] == 0) year = 1 - year;
  if (!slots[kDayOfYear]) return MakeDate(year, slots[kMonth].value_or(1), slots[kDay].value_or(1));

  const auto new_year = MakeDate(year, 1, 1);
  if (!new_year) return std::nullopt;
  const std::int64_t days = *new_year + slots[kDayOfYear].value_or(1) - 1;
  const CivilDate date = CivilFromDays(days);
  const bool agrees = date.year == year && slots[kMonth].value_or(date.month) == date.month &&
                      slots[kDay].value_or(date.day) == date.day;
  return agrees ? std::optional(days) : std::nullopt;
}

std::optional<Micros> ResolveTimeOfDay(const Fields& fields) {
  const auto& slots = fields.slots;
  const std::int64_t hour =
      slots[kHour].value_or((slots[kHalfDay].value_or(0) * 12) + slots[kHourOfHalfDay].value_or(0));
  if (slots[kHalfDay].value_or(hour / 12) != hour / 12 ||
      slots[kHourOfHalfDay].value_or(hour % 12) != hour % 12) {
    return std::nullopt;
  }
  return (hour * kMicrosPerHour) + (slots[kMinute].value_or(0) * kMicrosPerMinute) +
         (slots[kSecond].value_or(0) * kMicrosPerSecond) + slots[kMicro].value_or(0);
}

struct Parsed {
  std::int64_t days = 0;
  Micros time_of_day = 0;
  std::optional<TimeZone> zone;
};

std::optional<Parsed> Parse(const std::vector<Item>& items, std::string_view text) {
  Scanner in(text);
  Fields fields;
  std::size_t next = 0;
  if (!TakeSection(in, items, next, fields) || !in.AtEnd()) return std::nullopt;
  const auto days = ResolveDate(fields);
  const auto time_of_day = ResolveTimeOfDay(fields);
  if (!days || !time_of_day) return std::nullopt;
  return Parsed{*days, *time_of_day, std::move(fields.zone)};
}

}  // namespace

DatePattern::DatePattern(std::string_view pattern, Use use) {
  std::size_t open_sections = 0;
  for (Scanner in(pattern); !in.AtEnd();) {
    const Item& item = items_.emplace_back(TakeItem(pattern, in));
    if (item.count != 0) CheckLetters(pattern, item, use);
    has_era_ = has_era_ || item.letter == 'G';
    if (item.letter == '[' && ++open_sections > kDeepestSections) {
      Refuse(pattern, fmt::format("nests over {} sections", kDeepestSections),
             "use fewer brackets");
    }
    if (item.letter == ']' && open_sections-- == 0) {
      Refuse(pattern, "has a ']' with no '[' before it", "put a literal bracket in single quotes");
    }
  }
  ReserveDigits(items_);
}

void DatePattern::Format(Micros instant, std::string& out, const TimeZone& zone) const {
  const Micros time = zone.ToLocal(instant).value_or(instant);
  const std::int64_t days = FloorDiv(time, kMicrosPerDay);
  const CivilDate date = CivilFromDays(days);
  for (const Item& item : items_) {
    switch (item.letter) {
      case 0:
      case '[':
      case ']':
        out += item.text;
        break;
      case 'G':
        out += (item.count == 4 ? kEras : kShortEras).at(date.year > 0 ? 1 : 0);
        break;
      case 'y':
        AppendYear(out, has_era_ && date.year < 1 ? 1 - date.year : date.year, item.count);
        break;
      case 'Q':
      case 'q':
        AppendQuarter(out, item, (date.month + 2) / 3);
        break;
      case 'M':
      case 'L':
        if (item.count > 2) {
          out += kMonths.at(date.month - 1).substr(0, NameLength(item));
        } else {
          AppendPadded(out, date.month, item.count);
        }
        break;
      case 'd':
        AppendPadded(out, date.day, item.count);
        break;
      case 'D':
        AppendPadded(out, days - DaysFromCivil({date.year, 1, 1}) + 1, item.count);
        break;
      case 'E':
        out += kWeekdayNames.at(Weekday(days)).substr(0, NameLength(item));
        break;
      case 'F':
        AppendPadded(out, ((date.day - 1) / 7) + 1, 1);
        break;
      default:
        if (std::string_view("VvzOXxZ").find(item.letter) != std::string_view::npos) {
          out += ZoneText(item, zone, instant);
        } else {
          AppendTimeItem(out, item, FloorMod(time, kMicrosPerDay));
        }
    }
  }
}

std::optional<Micros> DatePattern::ParseTimestamp(std::string_view text,
                                                  const TimeZone& usual_zone) const {
  const auto parsed = Parse(items_, text);
  if (!parsed) return std::nullopt;
  const auto local = MakeTimestamp(parsed->days, parsed->time_of_day);
  return local ? (parsed->zone ? *parsed->zone : usual_zone).ToInstant(*local) : std::nullopt;
}

std::optional<Micros> DatePattern::ParseTimestampNtz(std::string_view text) const {
  const auto parsed = Parse(items_, text);
  if (!parsed || parsed->zone) return std::nullopt;
  return MakeTimestamp(parsed->days, parsed->time_of_day);
}

std::optional<Micros> DatePattern::ParseIgnoringZone(std::string_view text) const {
  const auto parsed = Parse(items_, text);
  return parsed ? MakeTimestamp(parsed->days, parsed->time_of_day) : std::nullopt;
}

std::optional<std::int64_t> DatePattern::ParseDate(std::string_view text) const {
  const auto parsed = Parse(items_, text);
  return parsed ? std::optional(parsed->days) : std::nullopt;
}

}  // namespace weir
