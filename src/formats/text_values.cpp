#include "formats/text_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/decimal.h"
#include "base/number_parse.h"
#include "base/scanner.h"
#include "base/text.h"
#include "base/time_parse.h"

namespace weir::formats {
namespace {

template <class T>
std::optional<Value> AsValue(const std::optional<T>& result) {
  return result ? std::optional(Value{*result}) : std::nullopt;
}

std::optional<Value> ReadJavaInteger(std::string_view text, TypeKind kind) {
  const auto number = JavaTrim(text) == text ? ParseSparkLong(text) : std::nullopt;
  if (!number) return std::nullopt;
  const bool fits = (kind != TypeKind::kByte || std::in_range<std::int8_t>(*number)) &&
                    (kind != TypeKind::kShort || std::in_range<std::int16_t>(*number)) &&
                    (kind != TypeKind::kInt || std::in_range<std::int32_t>(*number));
  return fits ? AsValue(number) : std::nullopt;
}

std::optional<Value> ReadJavaFloating(std::string_view text, TypeKind kind) {
  Scanner in(JavaTrim(text));
  in.TakeSign();
  const bool is_word = !in.AtEnd() && IsAsciiLetter(in.rest().front());
  if (is_word && in.rest() != "NaN" && in.rest() != "Infinity") return std::nullopt;
  if (kind == TypeKind::kDouble) return AsValue(ParseSparkDouble(text));
  return AsValue(std::optional<double>(ParseSparkFloat(text)));
}

std::optional<ParsedDecimal> ParseIgnoringCommas(std::string_view text) {
  std::string digits(text);
  std::erase(digits, ',');
  return ParseDecimalDigits(digits);
}

std::string QuoteIfNeeded(const std::string& name) {
  const auto is_plain = [](char c) { return IsAsciiLetter(c) || IsAsciiDigit(c) || c == '_'; };
  if (!name.empty() && !IsAsciiDigit(name[0]) && std::ranges::all_of(name, is_plain)) return name;
  return fmt::format("`{}`", Join(Split(name, '`'), "``"));
}

}  // namespace

TextOptions TakeTextOptions(OptionReader& reader) {
  TextOptions options;
  for (const auto& [name, text] : {std::pair{"dateFormat", &options.date_format},
                                   {"timestampFormat", &options.timestamp_format},
                                   {"timestampNTZFormat", &options.timestamp_ntz_format},
                                   {"columnNameOfCorruptRecord", &options.corrupt_record_field}}) {
    *text = reader.Text(name).value_or(*text);
  }
  if (const Option* option = reader.Find("timeZone")) {
    const std::optional<TimeZone> zone = TimeZone::Find(option->value);
    if (!zone) {
      OptionReader::Fail(*option, "is not a time zone",
                         "give a region or an offset, such as 'Europe/Paris' or '+01:00'");
    }
    options.zone = *zone;
  }
  options.fail_fast = reader.Choice("mode", {"PERMISSIVE", "FAILFAST"}) == 1;
  reader.Restrict("locale", {"en-US"}, "remove it, and read such fields as strings");
  reader.Ignore({"multiLine", "samplingRatio"});  // One value is one record, on however many lines.
  return options;
}

TimeFormats::TimeFormats(const TextOptions& options, DatePattern::Use use) : zone_(options.zone) {
  if (!options.date_format.empty()) date_.emplace(options.date_format, use);
  if (!options.timestamp_format.empty()) timestamp_.emplace(options.timestamp_format, use);
  if (!options.timestamp_ntz_format.empty()) ntz_.emplace(options.timestamp_ntz_format, use);
}

std::optional<std::int64_t> TimeFormats::Read(std::string_view text, TypeKind kind) const {
  if (kind == TypeKind::kDate) return date_ ? date_->ParseDate(text) : ParseSparkDate(text);
  if (kind == TypeKind::kTimestamp) {
    return timestamp_ ? timestamp_->ParseTimestamp(text, zone_)
                      : ParseSparkTimestampIn(text, zone_);
  }
  if (ntz_) return ntz_->ParseTimestampNtz(text);
  const std::optional<TimestampParts> parts = SplitSparkTimestamp(text);
  if (!parts || !parts->days || parts->zone) return std::nullopt;
  return MakeTimestamp(*parts->days, parts->time_of_day);
}

std::optional<std::int64_t> TimeFormats::ReadStrictDate(std::string_view text) const {
  static const DatePattern kIso("yyyy-MM-dd", DatePattern::Use::kParse);
  return (date_ ? *date_ : kIso).ParseDate(text);
}

std::string TimeFormats::Write(std::int64_t time, TypeKind kind) const {
  constexpr int kFractionDigits = 3;
  const auto with = [](const DatePattern& pattern, Micros micros, const TimeZone& zone) {
    std::string text;
    pattern.Format(micros, text, zone);
    return text;
  };
  if (kind == TypeKind::kDate) {
    const std::optional<Micros> midnight = MakeTimestamp(time, 0);
    return date_ && midnight ? with(*date_, *midnight, {}) : FormatDate(time);
  }
  if (kind == TypeKind::kTimestampNtz) {
    return ntz_ ? with(*ntz_, time, {}) : FormatIsoTimestamp(time, kFractionDigits);
  }
  if (timestamp_) return with(*timestamp_, time, zone_);
  const Micros local = zone_.ToLocal(time).value_or(time);
  return FormatIsoTimestamp(local, kFractionDigits) +
         (local == time ? "Z" : FormatOffset(local - time));
}

std::string_view JavaTrim(std::string_view text) {
  const auto is_blank = [](char c) { return static_cast<unsigned char>(c) <= ' '; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::optional<Value> ReadTextValue(std::string_view text, const DataType& type,
                                   const TimeFormats& times) {
  if (type.IsIntegral()) return ReadJavaInteger(text, type.kind());
  if (type.IsFloating()) return ReadJavaFloating(text, type.kind());
  switch (type.kind()) {
    case TypeKind::kBoolean:
      return AsValue(ParseBoolean(text));
    case TypeKind::kDecimal: {
      const std::optional<ParsedDecimal> parsed = ParseIgnoringCommas(text);
      return parsed ? AsValue(FitDecimal(*parsed, type)) : std::nullopt;
    }
    case TypeKind::kDate:
    case TypeKind::kTimestamp:
    case TypeKind::kTimestampNtz:
      return AsValue(times.Read(text, type.kind()));
    case TypeKind::kYearMonthInterval:
    case TypeKind::kDayTimeInterval:
      return AsValue(ParseSparkInterval(text, type));
    case TypeKind::kString:
    case TypeKind::kBinary:
      return Value{std::string(text)};
    default:
      return std::nullopt;
  }
}

std::string WriteTextValue(const Value& value, const DataType& type, const TimeFormats& times) {
  if (type.IsTimestamp() || type.Is(TypeKind::kDate))
    return times.Write(value.AsInt(), type.kind());
  if (type.Is(TypeKind::kDecimal)) return FormatJavaDecimal(value.AsDecimal(), type.scale());
  return FormatValue(value, type);
}

std::optional<Variant::Scalar> ReadExactDecimal(std::string_view text) {
  const std::optional<ParsedDecimal> parsed = ParseIgnoringCommas(text);
  if (!parsed || parsed->value.scale > kMaxDecimalPrecision) return std::nullopt;
  std::string_view digits = text.substr(0, text.find_first_of("eE"));
  digits.remove_prefix(std::min(digits.find_first_of("123456789"), digits.size()));
  if (std::ranges::count_if(digits, IsAsciiDigit) > kMaxDecimalPrecision) return std::nullopt;
  const DataType type = DataType::Decimal(kMaxDecimalPrecision, std::max(parsed->value.scale, 0));
  const std::optional<Int128> unscaled = FitDecimal(*parsed, type);
  return unscaled ? std::optional(Variant::Scalar{{*unscaled}, type}) : std::nullopt;
}

void SetCorruptRecord(Row& fields, const DataType& type, const TextOptions& options, Value text) {
  const auto field = std::ranges::find(type.fields(), options.corrupt_record_field, &Field::name);
  if (field != type.fields().end()) fields[field - type.fields().begin()] = std::move(text);
}

std::string SchemaText(const DataType& type, std::string_view struct_word) {
  if (!type.IsNested()) return ToUpper(type.ToString());
  if (type.Is(TypeKind::kArray)) {
    return fmt::format("ARRAY<{}>", SchemaText(type.element(), struct_word));
  }
  std::vector<std::string> parts;
  for (const Field& field : type.fields()) {
    parts.push_back(QuoteIfNeeded(field.name) + ": " + SchemaText(field.type, struct_word));
  }
  return fmt::format("{}<{}>", struct_word, Join(parts, ", "));
}

std::optional<DataType> SettleInferred(const DataType& type) {
  if (!type.IsNested()) return type.Is(TypeKind::kNull) ? TypeKind::kString : type;
  Schema fields;
  for (const Field& field : type.fields()) {
    if (auto settled = SettleInferred(field.type)) fields.push_back({field.name, *settled});
  }
  return fields.empty() ? std::nullopt : std::optional(type.WithFields(std::move(fields)));
}

}  // namespace weir::formats
