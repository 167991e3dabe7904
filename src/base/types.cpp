#include "base/types.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace weir {
namespace {

std::string IntervalName(IntervalUnit first, IntervalUnit last) {
  constexpr std::array kUnits = {"year", "month", "day", "hour", "minute", "second"};
  const char* from = kUnits.at(static_cast<std::size_t>(first));
  if (first == last) return fmt::format("interval {}", from);
  return fmt::format("interval {} to {}", from, kUnits.at(static_cast<std::size_t>(last)));
}

}  // namespace

DataType::DataType(TypeKind kind) : kind_(kind) {
  if (kind == TypeKind::kDecimal) *this = Decimal(10, 0);
  if (kind == TypeKind::kYearMonthInterval) {
    *this = Interval(IntervalUnit::kYear, IntervalUnit::kMonth);
  }
  if (kind == TypeKind::kDayTimeInterval) {
    *this = Interval(IntervalUnit::kDay, IntervalUnit::kSecond);
  }
}

DataType DataType::Decimal(int precision, int scale) {
  Require(precision >= 1 && precision <= kMaxDecimalPrecision && scale >= 0 && scale <= precision,
          "a decimal's precision and scale are in range");
  DataType type;
  type.kind_ = TypeKind::kDecimal;
  type.first_ = static_cast<std::uint8_t>(precision);
  type.second_ = static_cast<std::uint8_t>(scale);
  return type;
}

DataType DataType::Interval(IntervalUnit first, IntervalUnit last) {
  DataType type;
  type.kind_ =
      first <= IntervalUnit::kMonth ? TypeKind::kYearMonthInterval : TypeKind::kDayTimeInterval;
  type.first_ = static_cast<std::uint8_t>(first);
  type.second_ = static_cast<std::uint8_t>(last);
  return type;
}

DataType DataType::Array(DataType element) {
  return DataType(TypeKind::kArray).WithFields({{"element", std::move(element)}});
}

DataType DataType::Map(DataType key, DataType value) {
  return DataType(TypeKind::kMap)
      .WithFields({{"key", std::move(key), false}, {"value", std::move(value)}});
}

DataType DataType::Struct(Schema fields) {
  return DataType(TypeKind::kStruct).WithFields(std::move(fields));
}

bool DataType::IsIntegral() const { return kind_ >= TypeKind::kByte && kind_ <= TypeKind::kLong; }
bool DataType::IsFloating() const { return Is(TypeKind::kFloat) || Is(TypeKind::kDouble); }
bool DataType::IsNumeric() const { return kind_ >= TypeKind::kByte && kind_ <= TypeKind::kDouble; }
bool DataType::IsNested() const { return kind_ >= TypeKind::kArray; }

bool DataType::IsTimestamp() const {
  return Is(TypeKind::kTimestamp) || Is(TypeKind::kTimestampNtz);
}

bool DataType::IsInterval() const {
  return Is(TypeKind::kYearMonthInterval) || Is(TypeKind::kDayTimeInterval);
}

bool DataType::Contains(TypeKind kind) const {
  return Is(kind) || std::any_of(fields().begin(), fields().end(),
                                 [&](const Field& field) { return field.type.Contains(kind); });
}

const DataType& DataType::element() const { return fields().at(0).type; }
const DataType& DataType::key() const { return fields().at(0).type; }
const DataType& DataType::value() const { return fields().at(1).type; }

const Schema& DataType::fields() const {
  static const Schema kNone;
  return fields_ ? *fields_ : kNone;
}

DataType DataType::WithFields(Schema fields) const {
  DataType type = *this;
  if (IsNested()) type.fields_ = std::make_shared<const Schema>(std::move(fields));
  return type;
}

std::string DataType::ToString() const {
  switch (kind_) {
    case TypeKind::kNull:
      return "void";
    case TypeKind::kBoolean:
      return "boolean";
    case TypeKind::kByte:
      return "tinyint";
    case TypeKind::kShort:
      return "smallint";
    case TypeKind::kInt:
      return "int";
    case TypeKind::kLong:
      return "bigint";
    case TypeKind::kDecimal:
      return fmt::format("decimal({},{})", precision(), scale());
    case TypeKind::kFloat:
      return "float";
    case TypeKind::kDouble:
      return "double";
    case TypeKind::kString:
      return "string";
    case TypeKind::kBinary:
      return "binary";
    case TypeKind::kCalendarInterval:
      return "interval";
    case TypeKind::kVariant:
      return "variant";
    case TypeKind::kDate:
      return "date";
    case TypeKind::kTimestamp:
      return "timestamp";
    case TypeKind::kTimestampNtz:
      return "timestamp_ntz";
    case TypeKind::kYearMonthInterval:
    case TypeKind::kDayTimeInterval:
      return IntervalName(first_unit(), last_unit());
    case TypeKind::kArray:
      return fmt::format("array<{}>", element().ToString());
    case TypeKind::kMap:
      return fmt::format("map<{},{}>", key().ToString(), value().ToString());
    case TypeKind::kStruct:
      break;
  }
  std::vector<std::string> parts;
  for (const Field& field : fields()) parts.push_back(field.name + ":" + field.type.ToString());
  return fmt::format("struct<{}>", Join(parts, ","));
}

bool DataType::operator==(const DataType& other) const {
  return kind_ == other.kind_ && first_ == other.first_ && second_ == other.second_ &&
         (fields_ == other.fields_ || fields() == other.fields());
}

std::optional<std::size_t> FindField(const Schema& schema, std::string_view name) {
  for (std::size_t i = 0; i < schema.size(); ++i) {
    if (EqualsIgnoreCase(schema[i].name, name)) return i;
  }
  return std::nullopt;
}

std::vector<std::string> FieldNames(const Schema& schema) {
  std::vector<std::string> names;
  names.reserve(schema.size());
  for (const Field& field : schema) names.push_back(field.name);
  return names;
}

}  // namespace weir
