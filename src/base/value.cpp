#include "base/value.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "base/calendar_interval.h"
#include "base/text.h"
#include "base/time.h"
#include "base/time_zone.h"
#include "base/variant.h"

namespace weir {
namespace {

template <class Float>
std::string FormatAsJava(Float value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  if (value == 0) return std::signbit(value) ? "-0.0" : "0.0";

  std::array<char, 40> buffer{};
  char* const limit = buffer.data() + buffer.size();
  const Float size = std::abs(value);
  char* end = std::to_chars(buffer.data(), limit, size, std::chars_format::scientific).ptr;
  // Java prints at least two digits, and the nearest two: 4.9E-324, not 5.0E-324.
  if (buffer[1] == 'e') {
    end = std::to_chars(buffer.data(), limit, size, std::chars_format::scientific, 1).ptr;
  }
  const std::string_view text(buffer.data(), end);
  const std::size_t mark = text.find('e');
  const auto exponent = static_cast<int>(ParseInteger(text.substr(mark + 1)).value());
  std::string digits = std::string(1, text[0]).append(text.substr(2, mark - 2));

  const char* sign = value < 0 ? "-" : "";
  if (exponent < -3 || exponent >= 7) {
    return fmt::format("{}{}.{}E{}", sign, digits[0], digits.substr(1), exponent);
  }
  if (digits.back() == '0') digits.pop_back();
  if (exponent < 0) return fmt::format("{}0.{}{}", sign, std::string(-exponent - 1, '0'), digits);
  const std::size_t whole = exponent + 1;
  if (digits.size() <= whole) digits.resize(whole + 1, '0');
  return fmt::format("{}{}.{}", sign, digits.substr(0, whole), digits.substr(whole));
}

std::string FormatInterval(std::int64_t amount, const DataType& type) {
  constexpr std::array<std::uint64_t, 6> kSizes = {
      12, 1, kMicrosPerDay, kMicrosPerHour, kMicrosPerMinute, kMicrosPerSecond};
  constexpr std::array kSeparators = {"", "-", "", " ", ":", ":"};
  const auto first = static_cast<std::size_t>(type.first_unit());
  const auto last = static_cast<std::size_t>(type.last_unit());

  auto rest = static_cast<std::uint64_t>(amount);
  if (amount < 0) rest = 0 - rest;
  std::string text = amount < 0 ? "-" : "";
  for (std::size_t unit = first; unit <= last; ++unit) {
    if (unit != first) text += kSeparators.at(unit);
    const int width = unit >= static_cast<std::size_t>(IntervalUnit::kHour) ? 2 : 1;
    text += fmt::format("{:0{}}", rest / kSizes.at(unit), width);
    rest %= kSizes.at(unit);
  }
  if (type.last_unit() == IntervalUnit::kSecond && rest != 0) {
    text += fmt::format(".{:06}", rest);
    text.erase(text.find_last_not_of('0') + 1);
  }
  const std::string units = ToUpper(type.ToString().substr(std::string_view("interval ").size()));
  return fmt::format("INTERVAL '{}' {}", text, units);
}

Micros Shown(Micros time, const DataType& type, const TimeZone& zone) {
  return type.Is(TypeKind::kTimestamp) ? zone.ToLocal(time).value_or(time) : time;
}

std::string IsoText(Micros time, const DataType& type, const TimeZone& zone) {
  const Micros shown = Shown(time, type, zone);
  std::string text = FormatIsoTimestamp(shown, time % kMicrosPerMilli == 0 ? 3 : 6);
  if (!type.Is(TypeKind::kTimestamp)) return text;
  return text + (shown == time ? "Z" : FormatOffset(shown - time));
}

std::string FormatNested(const std::vector<Value>& items, const DataType& type,
                         const TimeZone& zone) {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (type.Is(TypeKind::kMap)) {
      const std::vector<Value>& pair = items[i].AsList();
      parts.push_back(FormatValue(pair[0], type.key(), zone) + " -> " +
                      FormatValue(pair[1], type.value(), zone));
    } else {
      parts.push_back(
          FormatValue(items[i], type.fields()[type.Is(TypeKind::kArray) ? 0 : i].type, zone));
    }
  }
  const std::string body = Join(parts, ", ");
  return type.Is(TypeKind::kArray) ? fmt::format("[{}]", body) : fmt::format("{{{}}}", body);
}

void AppendJson(std::string& out, const Value& value, const DataType& type, const TimeZone& zone);

void AppendNestedJson(std::string& out, const std::vector<Value>& items, const DataType& type,
                      const TimeZone& zone) {
  out += type.Is(TypeKind::kArray) ? '[' : '{';
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i > 0) out += ',';
    if (type.Is(TypeKind::kArray)) {
      AppendJson(out, items[i], type.element(), zone);
    } else if (type.Is(TypeKind::kMap)) {
      AppendJsonString(out, FormatValue(items[i].AsList()[0], type.key(), zone));
      out += ':';
      AppendJson(out, items[i].AsList()[1], type.value(), zone);
    } else {
      AppendJsonString(out, type.fields()[i].name);
      out += ':';
      AppendJson(out, items[i], type.fields()[i].type, zone);
    }
  }
  out += type.Is(TypeKind::kArray) ? ']' : '}';
}

void AppendJson(std::string& out, const Value& value, const DataType& type, const TimeZone& zone) {
  if (value.IsNull()) {
    out += "null";
  } else if (type.IsNested()) {
    AppendNestedJson(out, value.AsList(), type, zone);
  } else if (type.IsTimestamp()) {
    AppendJsonString(out, IsoText(value.AsInt(), type, zone));
  } else if (type.Is(TypeKind::kVariant)) {
    AppendVariantJson(out, Variant(value.AsString()), zone);
  } else if (type.Is(TypeKind::kBinary)) {
    AppendJsonString(out, EncodeBase64(value.AsString()));
  } else if (type.IsFloating() ? std::isfinite(value.AsDouble())
                               : type.IsNumeric() || type.Is(TypeKind::kBoolean)) {
    out += FormatValue(value, type);
  } else {
    AppendJsonString(out, FormatValue(value, type));
  }
}

}  // namespace

bool Value::operator==(const Value& other) const { return data == other.data; }

std::string FormatValue(const Value& value, const DataType& type) {
  return FormatValue(value, type, TimeZone());
}

std::string FormatValue(const Value& value, const DataType& type, const TimeZone& zone) {
  if (value.IsNull()) return "null";
  if (type.IsIntegral()) return std::to_string(value.AsInt());
  if (type.IsTimestamp()) return FormatTimestamp(Shown(value.AsInt(), type, zone));
  if (type.IsInterval()) return FormatInterval(value.AsInt(), type);
  if (type.IsNested()) return FormatNested(value.AsList(), type, zone);
  switch (type.kind()) {
    case TypeKind::kBoolean:
      return value.AsBool() ? "true" : "false";
    case TypeKind::kDecimal:
      return FormatDecimal(value.AsDecimal(), type.scale());
    case TypeKind::kFloat:
      return FormatFloat(static_cast<float>(value.AsDouble()));
    case TypeKind::kDouble:
      return FormatDouble(value.AsDouble());
    case TypeKind::kDate:
      return FormatDate(value.AsInt());
    case TypeKind::kVariant:
      return VariantToJson(value.AsString());
    case TypeKind::kCalendarInterval:
      return CalendarInterval::FromBytes(value.AsString()).ToString();
    default:
      return value.AsString();
  }
}

std::string FormatJson(const Value& value, const DataType& type) {
  return FormatJson(value, type, TimeZone());
}

std::string FormatJson(const Value& value, const DataType& type, const TimeZone& zone) {
  std::string json;
  AppendJson(json, value, type, zone);
  return json;
}

std::string FormatDouble(double value) { return FormatAsJava(value); }
std::string FormatFloat(float value) { return FormatAsJava(value); }

std::string FormatDecimal(Int128 unscaled, int scale) {
  std::string text = fmt::format("{:0{}}", unscaled, scale + (unscaled < 0 ? 2 : 1));
  if (scale > 0) text.insert(text.size() - scale, 1, '.');
  return text;
}

Int128 PowerOfTen(int exponent) {
  static constexpr auto kPowers = [] {
    std::array<Int128, kMaxDecimalPrecision + 1> powers{1};
    for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
    return powers;
  }();
  return kPowers.at(exponent);
}

}  // namespace weir
