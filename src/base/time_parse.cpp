#include "base/time_parse.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/scanner.h"
#include "base/text.h"
#include "base/value.h"

namespace weir {
namespace {

constexpr std::size_t kDateYearDigits = 7;
constexpr std::size_t kTimestampYearDigits = 6;
constexpr std::size_t kMostFractionDigits = 9;

bool IsBlank(char c) { return static_cast<unsigned char>(c) <= ' ' || c == '\x7f'; }

/// Spark trims control characters as well as spaces.
std::string_view TrimBlanks(std::string_view text) {
  while (!text.empty() && IsBlank(text.front())) text.remove_prefix(1);
  while (!text.empty() && IsBlank(text.back())) text.remove_suffix(1);
  return text;
}

std::optional<std::int64_t> Narrow(Int128 wide) {
  const auto narrow = static_cast<std::int64_t>(wide);
  if (narrow != wide) return std::nullopt;
  return narrow;
}

/// A date that stops at its year or its month must end the text.
std::optional<std::int64_t> TakeDate(Scanner& in, std::size_t year_digits) {
  const int sign = in.TakeSign();
  const auto year = in.TakeNumber(4, year_digits);
  if (!year) return std::nullopt;
  std::array<std::int64_t, 2> month_and_day = {1, 1};
  for (std::int64_t& field : month_and_day) {
    if (in.AtEnd()) break;
    const auto number = in.Take('-') ? in.TakeNumber(1, 2) : std::nullopt;
    if (!number) return std::nullopt;
    field = *number;
  }
  return MakeDate(sign * *year, month_and_day[0], month_and_day[1]);
}

/// A time that stops at its hour or its minute must end the text.
std::optional<Micros> TakeTimeOfDay(Scanner& in) {
  const auto hour = in.TakeNumber(1, 2);
  if (!hour || *hour > 23) return std::nullopt;
  Micros time = *hour * kMicrosPerHour;
  for (const Micros unit : {kMicrosPerMinute, kMicrosPerSecond}) {
    if (in.AtEnd()) return time;
    const auto number = in.Take(':') ? in.TakeNumber(1, 2) : std::nullopt;
    if (!number || *number > 59) return std::nullopt;
    time += *number * unit;
  }
  if (in.Take('.')) time += FractionToMicros(in.TakeWhile(IsAsciiDigit));
  return time;
}

struct IntervalField {
  std::string_view name;
  IntervalUnit unit;
  std::int64_t size;       ///< In months or microseconds.
  char separator = 0;      ///< What joins it to the field before.
  std::int64_t limit = 0;  ///< How many of it make one of the field before.
};

// The first six are in the order of IntervalUnit.
constexpr auto kIntervalFields = std::to_array<IntervalField>({
    {"year", IntervalUnit::kYear, 12},
    {"month", IntervalUnit::kMonth, 1, '-', 12},
    {"day", IntervalUnit::kDay, kMicrosPerDay},
    {"hour", IntervalUnit::kHour, kMicrosPerHour, ' ', 24},
    {"minute", IntervalUnit::kMinute, kMicrosPerMinute, ':', 60},
    {"second", IntervalUnit::kSecond, kMicrosPerSecond, ':', 60},
    {"week", IntervalUnit::kDay, 7 * kMicrosPerDay},
    {"millisecond", IntervalUnit::kSecond, kMicrosPerMilli},
    {"microsecond", IntervalUnit::kSecond, 1},
});

const IntervalField* TakeIntervalUnit(Scanner& in) {
  for (const IntervalField& field : kIntervalFields) {
    if (in.TakeIgnoringCase(field.name)) {
      in.TakeIgnoringCase("s");
      return &field;
    }
  }
  return nullptr;
}

/// Zero if no decimal point follows.
std::optional<Micros> TakeIntervalFraction(Scanner& in) {
  if (!in.Take('.')) return 0;
  const std::string_view digits = in.TakeWhile(IsAsciiDigit);
  if (digits.size() > kMostFractionDigits) return std::nullopt;
  return FractionToMicros(digits);
}

std::optional<std::int64_t> ParseIntervalFields(std::string_view text, const DataType& type,
                                                int outer_sign) {
  Scanner in(text);
  const int sign = outer_sign * in.TakeSign();
  const auto first = static_cast<std::size_t>(type.first_unit());
  const auto leading = in.TakeNumber(1, 18);
  if (!leading) return std::nullopt;
  Int128 total = Int128{*leading} * kIntervalFields.at(first).size;
  for (std::size_t i = first + 1; i <= static_cast<std::size_t>(type.last_unit()); ++i) {
    const IntervalField& field = kIntervalFields.at(i);
    const auto number = in.Take(field.separator) ? in.TakeNumber(1, 2) : std::nullopt;
    if (!number || *number >= field.limit) return std::nullopt;
    total += Int128{*number} * field.size;
  }
  const auto fraction = type.last_unit() == IntervalUnit::kSecond ? TakeIntervalFraction(in) : 0;
  if (!fraction || !in.AtEnd()) return std::nullopt;
  const auto value = Narrow(sign * (total + *fraction));
  if (value && type.Is(TypeKind::kYearMonthInterval) && !std::in_range<std::int32_t>(*value)) {
    return std::nullopt;
  }
  return value;
}

/// Adds one amount and its unit to `interval`.
bool TakeIntervalTerm(Scanner& in, UnitInterval& interval) {
  const int sign = in.TakeSign();
  in.TakeWhile(IsBlank);
  const auto whole = in.TakeNumber(in.rest().starts_with('.') ? 0 : 1, 18);
  const auto fraction = TakeIntervalFraction(in);
  if (!whole || !fraction || in.TakeWhile(IsBlank).empty()) return false;
  const IntervalField* field = TakeIntervalUnit(in);
  if (field == nullptr || (*fraction != 0 && field->name != "second")) return false;

  std::int64_t& total = field->unit <= IntervalUnit::kMonth ? interval.months : interval.micros;
  const auto sum = Narrow(total + (sign * ((Int128{*whole} * field->size) + *fraction)));
  if (!sum) return false;
  if (field->unit == IntervalUnit::kDay) {
    interval.days += sign * *whole * (field->size / kMicrosPerDay);
  }
  total = *sum;
  interval.first = std::min(interval.first, field->unit);
  interval.last = std::max(interval.last, field->unit);
  return in.AtEnd() || !in.TakeWhile(IsBlank).empty();
}

}  // namespace

std::optional<std::int64_t> MakeDate(std::int64_t year, std::int64_t month, std::int64_t day) {
  constexpr std::int64_t kBeyondAnyYear = 10'000'000;
  if (year <= -kBeyondAnyYear || year >= kBeyondAnyYear || month < 1 || month > 12 || day < 1 ||
      day > DaysInMonth(static_cast<int>(year), static_cast<int>(month))) {
    return std::nullopt;
  }
  const std::int64_t days =
      DaysFromCivil({static_cast<int>(year), static_cast<int>(month), static_cast<int>(day)});
  if (!std::in_range<std::int32_t>(days)) return std::nullopt;
  return days;
}

std::optional<Micros> MakeTimestamp(std::int64_t days, Micros time_of_day) {
  return Narrow((Int128{days} * kMicrosPerDay) + time_of_day);
}

Micros FractionToMicros(std::string_view digits) {
  Micros micros = 0;
  for (std::size_t i = 0; i < 6; ++i) {
    micros = (micros * 10) + (i < digits.size() ? digits[i] - '0' : 0);
  }
  return micros;
}

std::optional<std::int64_t> ParseSparkDate(std::string_view text) {
  Scanner in(TrimBlanks(text));
  const auto days = TakeDate(in, kDateYearDigits);
  return in.AtEnd() || in.Take(' ') || in.Take('T') ? days : std::nullopt;
}

std::optional<TimestampParts> SplitSparkTimestamp(std::string_view text) {
  Scanner in(TrimBlanks(text));
  TimestampParts parts;
  const bool time_alone = in.rest().substr(0, 3).find(':') != std::string_view::npos;
  if (!in.Take('T') && !time_alone) {
    parts.days = TakeDate(in, kTimestampYearDigits);
    if (!parts.days) return std::nullopt;
    if (in.AtEnd()) return parts;
    if (!in.Take(' ') && !in.Take('T')) return std::nullopt;
  }
  const auto time_of_day = TakeTimeOfDay(in);
  if (!time_of_day) return std::nullopt;
  parts.time_of_day = *time_of_day;
  if (in.AtEnd()) return parts;
  parts.zone = TimeZone::Find(TrimBlanks(in.rest()));
  if (!parts.zone) return std::nullopt;
  return parts;
}

std::optional<Micros> ParseSparkTimestampIn(std::string_view text, const TimeZone& usual_zone) {
  const auto parts = SplitSparkTimestamp(text);
  if (!parts) return std::nullopt;
  const TimeZone& zone = parts->zone ? *parts->zone : usual_zone;
  const auto local =
      MakeTimestamp(parts->days ? *parts->days : zone.DateAt(Now()), parts->time_of_day);
  return local ? zone.ToInstant(*local) : std::nullopt;
}

std::optional<Micros> ParseSparkTimestamp(std::string_view text) {
  return ParseSparkTimestampIn(text, TimeZone());
}

std::optional<Micros> ParseSparkTimestampNtz(std::string_view text) {
  const auto parts = SplitSparkTimestamp(text);
  if (!parts || !parts->days) return std::nullopt;
  return MakeTimestamp(*parts->days, parts->time_of_day);
}

std::optional<std::int64_t> ParseSparkInterval(std::string_view text, const DataType& type) {
  constexpr std::string_view kKeyword = "interval";
  Scanner in(TrimBlanks(text));
  if (!in.TakeIgnoringCase(kKeyword)) return ParseIntervalFields(in.rest(), type, 1);
  in.TakeWhile(IsBlank);
  const int sign = in.TakeSign();
  if (!in.Take('\'')) return std::nullopt;
  const std::string_view fields = in.TakeWhile([](char c) { return c != '\''; });
  const std::string units = type.ToString().substr(kKeyword.size() + 1);
  if (!in.Take('\'') || !EqualsIgnoreCase(TrimBlanks(in.rest()), units)) return std::nullopt;
  return ParseIntervalFields(fields, type, sign);
}

std::optional<UnitInterval> ParseUnitInterval(std::string_view text) {
  Scanner in(TrimBlanks(text));
  if (in.TakeIgnoringCase("interval") && in.TakeWhile(IsBlank).empty()) return std::nullopt;
  if (in.AtEnd()) return std::nullopt;
  UnitInterval interval;
  while (!in.AtEnd()) {
    if (!TakeIntervalTerm(in, interval)) return std::nullopt;
  }
  if (!std::in_range<std::int32_t>(interval.months)) return std::nullopt;
  return interval;
}

}  // namespace weir
