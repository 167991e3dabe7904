#include "delta/values.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/scanner.h"
#include "base/text.h"
#include "base/time_parse.h"
#include "delta/action_json.h"

namespace weir::delta {
namespace {

constexpr int kFractionDigits = 6;

std::optional<Value> IntegerValue(std::optional<std::int64_t> number) {
  return number ? std::optional(Value{*number}) : std::nullopt;
}

/// Java writes small and large decimals with an exponent.
std::optional<Value> ParseDecimal(std::string_view text, const DataType& type) {
  Scanner scanner(text);
  const int sign = scanner.TakeSign();
  std::string digits(scanner.TakeWhile(IsAsciiDigit));
  auto kept = static_cast<std::int64_t>(digits.size()) + type.scale();
  if (scanner.Take('.')) digits += scanner.TakeWhile(IsAsciiDigit);
  if (scanner.TakeIgnoringCase("e")) {
    const int direction = scanner.TakeSign();
    const auto exponent = scanner.TakeNumber(1, 2);
    if (!exponent) return std::nullopt;
    kept += direction * *exponent;
  }
  const auto count = static_cast<std::size_t>(std::max<std::int64_t>(kept, 0));
  const bool loses_digits = digits.find_first_not_of('0', count) != std::string::npos;
  if (!scanner.AtEnd() || digits.empty() || loses_digits) return std::nullopt;
  digits.resize(count, '0');
  digits.erase(0, digits.find_first_not_of('0'));
  if (std::cmp_greater(digits.size(), type.precision())) return std::nullopt;
  Int128 unscaled = 0;
  for (const char digit : digits) unscaled = (unscaled * 10) + (digit - '0');
  return Value{sign * unscaled};
}

template <class Floating>
std::optional<Value> ParseFloating(std::string_view text) {
  Floating number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return Value{static_cast<double>(number)};
}

template <class Integer>
std::optional<Value> ParseIntegral(std::string_view text) {
  const auto number = ParseInteger(text);
  return number && std::in_range<Integer>(*number) ? IntegerValue(number) : std::nullopt;
}

[[noreturn]] void FailPartitionValue(const Field& column, std::string_view what) {
  throw Error(codes::kUnsupported,
              {.cause = fmt::format("partition column '{}' holds {}, which Delta cannot record",
                                    Printable(column.name), what),
               .remedy = "replace such values in the query, or partition by another column"});
}

}  // namespace

std::optional<Value> ParseValue(std::string_view text, const DataType& type) {
  switch (type.kind()) {
    case TypeKind::kBoolean: {
      const auto truth = ParseBoolean(text);
      return truth ? std::optional(Value{*truth}) : std::nullopt;
    }
    case TypeKind::kByte:
      return ParseIntegral<std::int8_t>(text);
    case TypeKind::kShort:
      return ParseIntegral<std::int16_t>(text);
    case TypeKind::kInt:
      return ParseIntegral<std::int32_t>(text);
    case TypeKind::kLong:
      return ParseIntegral<std::int64_t>(text);
    case TypeKind::kDecimal:
      return ParseDecimal(text, type);
    case TypeKind::kFloat:
      return ParseFloating<float>(text);
    case TypeKind::kDouble:
      return ParseFloating<double>(text);
    case TypeKind::kString:
    case TypeKind::kBinary:
      return Value{std::string(text)};
    case TypeKind::kDate:
      return IntegerValue(ParseSparkDate(text));
    case TypeKind::kTimestamp:
      return IntegerValue(ParseSparkTimestamp(text));
    case TypeKind::kTimestampNtz:
      return IntegerValue(ParseSparkTimestampNtz(text));
    default:
      return std::nullopt;
  }
}

std::optional<std::string> FormatPartitionValue(const Value& value, const Field& column) {
  const DataType& type = column.type;
  if (value.IsNull()) return std::nullopt;
  if (type.Is(TypeKind::kString) || type.Is(TypeKind::kBinary)) {
    const std::string& bytes = value.AsString();
    if (!IsUtf8(bytes)) FailPartitionValue(column, "bytes that are not UTF-8");
    if (!bytes.empty()) return bytes;
    if (!column.nullable) FailPartitionValue(column, "an empty value under NOT NULL");
    return std::nullopt;
  }
  if ((type.Is(TypeKind::kDate) || type.IsTimestamp()) && !HasPlainYear(value, type)) {
    FailPartitionValue(column, "a year outside 1 to 9999");
  }
  if (!type.IsTimestamp()) return FormatValue(value, type);
  std::string text = FormatIsoTimestamp(value.AsInt(), kFractionDigits);
  if (type.Is(TypeKind::kTimestamp)) return text + "Z";
  text[text.find('T')] = ' ';
  return text;
}

Value PartitionValue(const std::string& root, const DataFile& file, const Field& stored) {
  const auto entry =
      std::find_if(file.partition_values.begin(), file.partition_values.end(),
                   [&](const auto& each) { return EqualsIgnoreCase(each.first, stored.name); });
  const std::string text = entry == file.partition_values.end() ? "" : entry->second.value_or("");
  if (text.empty()) return {};
  std::optional<Value> value = ParseValue(text, stored.type);
  if (!value) {
    FailCorrupt(Location::InFile(root),
                fmt::format("the value '{}' of partition column '{}' is not of type {}",
                            Printable(text), Printable(stored.name), stored.type.ToString()));
  }
  return *std::move(value);
}

bool HasPlainYear(const Value& value, const DataType& type) {
  const std::int64_t days =
      type.IsTimestamp() ? FloorDiv(value.AsInt(), kMicrosPerDay) : value.AsInt();
  return days >= DaysFromCivil({.year = 1}) && days < DaysFromCivil({.year = 10000});
}

bool IsUtf8(std::string_view text) {
  while (!text.empty()) {
    const std::size_t length = Utf8CharLength(text);
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

}  // namespace weir::delta
