#include "formats/values.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <string>
#include <utility>

#include "base/error.h"
#include "base/scanner.h"
#include "base/text.h"
#include "base/time_parse.h"

namespace weir::formats {
namespace {

constexpr int kDigitsIn64Bits = 18;

std::string_view TakeDigits(Scanner& in) {
  return in.TakeWhile([](char c) { return IsAsciiDigit(c); });
}

inline bool TakeNumber(Scanner& in, std::size_t least, std::size_t most, int& value) {
  const auto number = in.TakeNumber(least, most);
  value = static_cast<int>(number.value_or(0));
  return number.has_value();
}

/// The number's digits without zeros at either end.
std::string SignificantDigits(const Number& number) {
  std::string digits = std::string(number.whole).append(number.fraction);
  digits.erase(digits.find_last_not_of('0') + 1);
  return digits.erase(0, digits.find_first_not_of('0'));
}

template <class Float>
std::optional<double> ToFloating(std::string_view text) {
  Float value = 0;
  const auto result = std::from_chars(text.data(), text.data() + text.size(), value);
  if (result.ec != std::errc()) return std::nullopt;
  return value;
}

std::string ToStandardText(const Number& number) {
  return fmt::format("{}0{}.{}0e{}", number.negative ? "-" : "", number.whole, number.fraction,
                     number.exponent);
}

template <class Integer>
Integer AppendDigits(Integer value, std::string_view digits) {
  for (const char digit : digits) value = (value * 10) + (digit - '0');
  return value;
}

std::optional<Int128> ToDecimal(const Number& number, int precision, int scale) {
  const auto whole = static_cast<int>(number.whole.size());
  const auto fraction = static_cast<int>(number.fraction.size());
  Int128 unscaled = 0;
  if (number.exponent == 0 && fraction <= scale && whole + scale <= kDigitsIn64Bits &&
      whole + scale <= precision) {
    auto value = AppendDigits(AppendDigits(std::int64_t{0}, number.whole), number.fraction);
    for (int place = fraction; place < scale; ++place) value *= 10;
    unscaled = value;
  } else {
    std::string digits = std::string(number.whole).append(number.fraction);
    digits.erase(digits.find_last_not_of('0') + 1);
    const int zeros = whole - static_cast<int>(digits.size()) + number.exponent + scale;
    digits.erase(0, digits.find_first_not_of('0'));
    if (digits.empty()) return 0;
    if (zeros < 0 || static_cast<int>(digits.size()) + zeros > precision) return std::nullopt;
    unscaled = AppendDigits(unscaled, digits) * PowerOfTen(zeros);
  }
  return number.negative ? -unscaled : unscaled;
}

/// ParseInteger, with a short way for the usual case.
inline std::optional<std::int64_t> ToInteger(std::string_view text) {
  if (text.empty() || text.size() > kDigitsIn64Bits) return ParseInteger(text);
  std::int64_t value = 0;
  for (const char c : text) {
    if (!IsAsciiDigit(c)) return ParseInteger(text);
    value = (value * 10) + (c - '0');
  }
  return value;
}

bool IsInRange(std::int64_t value, TypeKind kind) {
  if (kind == TypeKind::kByte) return std::in_range<std::int8_t>(value);
  if (kind == TypeKind::kShort) return std::in_range<std::int16_t>(value);
  return kind == TypeKind::kLong || std::in_range<std::int32_t>(value);
}

bool IsPlainNumber(std::string_view text) {
  const auto number = ScanNumber(text);
  return number && number->IsPlain();
}

/// `2024-03-05`, in days.
bool TakeDate(Scanner& in, std::int64_t& days) {
  constexpr int kShortestMonth = 28;
  CivilDate date;
  if (!TakeNumber(in, 4, 4, date.year) || !in.Take('-') || !TakeNumber(in, 1, 2, date.month) ||
      !in.Take('-') || !TakeNumber(in, 1, 2, date.day) || date.month < 1 || date.month > 12 ||
      date.day < 1 ||
      (date.day > kShortestMonth && date.day > DaysInMonth(date.year, date.month))) {
    return false;
  }
  days = DaysFromCivil(date);
  return true;
}

/// `10:30`, `10:30:15` or `10:30:15.25`. Digits past the microsecond must be zero.
bool TakeTimeOfDay(Scanner& in, Micros& time) {
  constexpr std::size_t kMicroDigits = 6;
  int hour = 0;
  int minute = 0;
  int second = 0;
  Micros fraction = 0;
  if (!TakeNumber(in, 1, 2, hour) || !in.Take(':') || !TakeNumber(in, 2, 2, minute)) return false;
  if (in.Take(':')) {
    if (!TakeNumber(in, 2, 2, second)) return false;
    if (in.Take('.')) {
      const std::string_view digits = TakeDigits(in);
      if (digits.empty() || digits.find_first_not_of('0', kMicroDigits) != std::string_view::npos) {
        return false;
      }
      fraction = FractionToMicros(digits);
    }
  }
  time = (hour * kMicrosPerHour) + (minute * kMicrosPerMinute) + (second * kMicrosPerSecond) +
         fraction;
  return hour < 24 && minute < 60 && second < 60;
}

struct IsoTime {
  Micros local = 0;
  std::string_view zone;  ///< Empty if none is given.
};

std::optional<IsoTime> ParseIsoTime(std::string_view text) {
  Scanner in(text);
  std::int64_t days = 0;
  Micros time = 0;
  if (!TakeDate(in, days)) return std::nullopt;
  if (!in.AtEnd()) {
    if ((!in.Take(' ') && !in.Take('T')) || !TakeTimeOfDay(in, time)) return std::nullopt;
    in.Take(' ');
  }
  return IsoTime{.local = (days * kMicrosPerDay) + time, .zone = in.rest()};
}

std::optional<Micros> ToInstant(const IsoTime& time) {
  if (time.zone == "Z" || time.zone == "UTC") return time.local;
  // An abbreviation such as IST or CST means different zones to different people.
  if (time.zone != "GMT" && time.zone.find_first_of("+-/") == std::string_view::npos) return {};
  const auto zone = TimeZone::Find(time.zone);
  return zone ? zone->ToInstant(time.local) : std::nullopt;
}

std::optional<DatePattern> PatternIfGiven(const std::string& pattern) {
  if (pattern.empty()) return std::nullopt;
  return DatePattern(pattern, DatePattern::Use::kParse);
}

template <class Integer>
bool SetInteger(std::optional<Integer> value, ColumnWriter& out, std::size_t row) {
  if (value) out.SetInteger(row, *value);
  return value.has_value();
}

class DiscardingWriter final : public ColumnWriter {
 public:
  void SetNull(std::size_t /*row*/) override {}
  void SetInteger(std::size_t /*row*/, std::int64_t /*value*/) override {}
  void SetFloating(std::size_t /*row*/, double /*value*/) override {}
  void SetDecimal(std::size_t /*row*/, Int128 /*unscaled*/) override {}
  void SetBytes(std::size_t /*row*/, std::string_view /*bytes*/) override {}
  std::size_t SetList(std::size_t /*row*/, std::size_t /*length*/) override { return 0; }
  ColumnWriter& Child(std::size_t /*index*/) override { return *this; }
};

}  // namespace

ColumnWriter& Discard() {
  static DiscardingWriter writer;
  return writer;
}

bool Number::FitsDouble() const {
  using Limits = std::numeric_limits<double>;
  if (!has_exponent && whole.size() + fraction.size() <= Limits::digits10) return true;
  const auto value = ToFloating<double>(ToStandardText(*this));
  const std::string digits = SignificantDigits(*this);
  if (!value || digits.size() > Limits::max_digits10 + 2) return false;
  // Whole numbers count down to their last digit, or 10000000000000000001 would pass for 1e19.
  if (!has_point && !has_exponent) return fmt::format("{:.0f}", std::abs(*value)) == whole;
  if (digits.empty()) return true;
  const auto has_digits = [&](const std::string& printed) {
    return SignificantDigits(ScanNumber(printed).value_or(Number())) == digits;
  };
  return has_digits(fmt::format("{}", *value)) ||
         has_digits(fmt::format("{:.{}e}", *value, digits.size() - 1));
}

std::optional<Number> ScanNumber(std::string_view text, char point) {
  constexpr int kExponentDigits = 6;
  Scanner in(text);
  Number number;
  number.negative = in.Take('-');
  number.has_plus = !number.negative && in.Take('+');
  number.whole = TakeDigits(in);
  number.has_point = in.Take(point);
  if (number.has_point) number.fraction = TakeDigits(in);
  if (number.whole.empty() && number.fraction.empty()) return std::nullopt;
  number.has_exponent = in.Take('e') || in.Take('E');
  if (number.has_exponent) {
    const int sign = in.TakeSign();
    if (!TakeNumber(in, 1, kExponentDigits, number.exponent)) return std::nullopt;
    number.exponent *= sign;
  }
  if (!in.AtEnd()) return std::nullopt;
  return number;
}

std::optional<double> ParseNonFinite(std::string_view text) {
  if (text == "NaN" || text == "nan") return std::numeric_limits<double>::quiet_NaN();
  const double sign = text.starts_with('-') ? -1 : 1;
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  if (text != "Infinity" && text != "INF" && text != "inf") return std::nullopt;
  return sign * std::numeric_limits<double>::infinity();
}

ValueParser::ValueParser(ValueSpec spec)
    : spec_(std::move(spec)),
      date_pattern_(PatternIfGiven(spec_.date_format)),
      timestamp_pattern_(PatternIfGiven(spec_.timestamp_format)),
      timestamp_ntz_pattern_(PatternIfGiven(spec_.timestamp_ntz_format)) {
  if (spec_.time_zone == "UTC") return;
  zone_ = TimeZone::Find(spec_.time_zone);
  if (!zone_) {
    throw Error(codes::kInvalidOption,
                {.cause = fmt::format("there is no time zone '{}'", Printable(spec_.time_zone)),
                 .remedy = "use a region such as 'Europe/Paris', or an offset such as '+02:00'"});
  }
}

bool ValueParser::Parse(std::string_view text, const DataType& type, ValueStyle style,
                        ColumnWriter& out, std::size_t row) const {
  switch (type.kind()) {
    case TypeKind::kString:
    case TypeKind::kBinary:
      out.SetBytes(row, text);
      return true;
    case TypeKind::kBoolean:
      return SetInteger(ParseBoolean(text), out, row);
    case TypeKind::kByte:
    case TypeKind::kShort:
    case TypeKind::kInt:
    case TypeKind::kLong: {
      const auto value = ToInteger(text);
      return value && IsInRange(*value, type.kind()) &&
             (!style.inferred || text.front() > '0' || IsPlainNumber(text)) &&
             SetInteger(value, out, row);
    }
    case TypeKind::kDecimal: {
      const auto number = ScanNumber(text, style.decimal_point);
      if (!number || (style.inferred && !number->IsPlain())) return false;
      const auto unscaled = ToDecimal(*number, type.precision(), type.scale());
      if (unscaled) out.SetDecimal(row, *unscaled);
      return unscaled.has_value();
    }
    case TypeKind::kFloat:
    case TypeKind::kDouble: {
      const auto value = Floating(text, type, style);
      if (value) out.SetFloating(row, *value);
      return value.has_value();
    }
    case TypeKind::kDate:
      return SetInteger(Date(text), out, row);
    case TypeKind::kTimestamp:
      return SetInteger(Timestamp(text), out, row);
    case TypeKind::kTimestampNtz:
      return SetInteger(TimestampNtz(text), out, row);
    default:
      return false;
  }
}

std::optional<double> ValueParser::Floating(std::string_view text, const DataType& type,
                                            ValueStyle style) const {
  const auto number = ScanNumber(text, style.decimal_point);
  if (!number) return NonFinite(text);
  if (style.inferred && (!number->IsPlain() || !number->FitsDouble())) return std::nullopt;
  std::string standard;
  if (number->has_plus || style.decimal_point != '.') text = standard = ToStandardText(*number);
  return type.Is(TypeKind::kFloat) ? ToFloating<float>(text) : ToFloating<double>(text);
}

std::optional<double> ValueParser::NonFinite(std::string_view text) const {
  if (text == spec_.nan) return std::numeric_limits<double>::quiet_NaN();
  if (text == spec_.positive_infinity) return std::numeric_limits<double>::infinity();
  if (text == spec_.negative_infinity) return -std::numeric_limits<double>::infinity();
  return ParseNonFinite(text);
}

std::optional<std::int64_t> ValueParser::Date(std::string_view text) const {
  if (date_pattern_) {
    const auto days = date_pattern_->ParseDate(text);
    if (days || !spec_.takes_iso_too) return days;
  }
  // Midnight is how spreadsheets and data frames write a date, and nothing is lost with it.
  const auto time = ParseIsoTime(text);
  if (!time || !time->zone.empty() || time->local % kMicrosPerDay != 0) return std::nullopt;
  return time->local / kMicrosPerDay;
}

std::optional<Micros> ValueParser::Timestamp(std::string_view text) const {
  if (timestamp_pattern_) {
    const auto local = zone_ ? timestamp_pattern_->ParseTimestampNtz(text) : std::nullopt;
    const auto time =
        zone_ && local ? zone_->ToInstant(*local) : timestamp_pattern_->ParseTimestamp(text);
    if (time || !spec_.takes_iso_too) return time;
  }
  const auto time = ParseIsoTime(text);
  if (!time) return std::nullopt;
  if (!time->zone.empty()) return ToInstant(*time);
  return zone_ ? zone_->ToInstant(time->local) : time->local;
}

std::optional<Micros> ValueParser::TimestampNtz(std::string_view text) const {
  if (timestamp_ntz_pattern_) {
    const auto time = timestamp_ntz_pattern_->ParseTimestampNtz(text);
    if (time || !spec_.takes_iso_too) return time;
  }
  const auto time = ParseIsoTime(text);
  if (!time || !time->zone.empty()) return std::nullopt;
  return time->local;
}

}  // namespace weir::formats
