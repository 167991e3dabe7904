#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weir {

/// Spark's types. The numeric kinds are in order of width.
enum class TypeKind : std::uint8_t {
  kNull,
  kBoolean,
  kByte,
  kShort,
  kInt,
  kLong,
  kDecimal,
  kFloat,
  kDouble,
  kString,
  kBinary,
  kDate,
  kTimestamp,
  kTimestampNtz,
  kYearMonthInterval,
  kDayTimeInterval,
  kCalendarInterval,  ///< Months, days and microseconds together.
  kVariant,
  kArray,
  kMap,
  kStruct,
};

enum class IntervalUnit : std::uint8_t { kYear, kMonth, kDay, kHour, kMinute, kSecond };

struct Field;
using Schema = std::vector<Field>;

inline constexpr int kMaxDecimalPrecision = 38;

/// An immutable type, cheap to copy.
class DataType {
 public:
  DataType() = default;
  /// For kinds without parameters; a decimal is (10,0) and an interval has its full range.
  DataType(TypeKind kind);  // NOLINT(google-explicit-constructor): a kind is a type.

  static DataType Decimal(int precision, int scale);
  static DataType Interval(IntervalUnit first, IntervalUnit last);
  static DataType Array(DataType element);
  static DataType Map(DataType key, DataType value);
  static DataType Struct(Schema fields);

  [[nodiscard]] TypeKind kind() const { return kind_; }
  [[nodiscard]] bool Is(TypeKind kind) const { return kind_ == kind; }
  [[nodiscard]] bool IsIntegral() const;
  [[nodiscard]] bool IsFloating() const;
  [[nodiscard]] bool IsNumeric() const;
  [[nodiscard]] bool IsTimestamp() const;  ///< With or without a zone.
  [[nodiscard]] bool IsInterval() const;
  [[nodiscard]] bool IsNested() const;
  /// Whether this type, or one nested in it, is of `kind`.
  [[nodiscard]] bool Contains(TypeKind kind) const;

  [[nodiscard]] int precision() const { return first_; }
  [[nodiscard]] int scale() const { return second_; }
  [[nodiscard]] IntervalUnit first_unit() const { return static_cast<IntervalUnit>(first_); }
  [[nodiscard]] IntervalUnit last_unit() const { return static_cast<IntervalUnit>(second_); }
  [[nodiscard]] const DataType& element() const;
  [[nodiscard]] const DataType& key() const;
  [[nodiscard]] const DataType& value() const;
  /// A struct's fields; "element" of an array; "key" and "value" of a map; else none.
  [[nodiscard]] const Schema& fields() const;
  /// The same nested kind over other children, given as fields() gives them.
  [[nodiscard]] DataType WithFields(Schema fields) const;

  /// Spark's spelling, as DESCRIBE shows it: `array<struct<id:bigint>>`.
  [[nodiscard]] std::string ToString() const;

  /// Compares kinds, parameters and field names; not nullability or metadata.
  bool operator==(const DataType& other) const;

 private:
  TypeKind kind_ = TypeKind::kNull;
  std::uint8_t first_ = 0;
  std::uint8_t second_ = 0;
  std::shared_ptr<const Schema> fields_;
};

struct Field {
  std::string name;
  DataType type;
  bool nullable = true;
  std::map<std::string, std::string> metadata;  ///< Delta's field metadata; values are JSON text.

  bool operator==(const Field& other) const { return name == other.name && type == other.type; }
};

/// The position of the first field called `name`, ignoring case.
std::optional<std::size_t> FindField(const Schema& schema, std::string_view name);
std::vector<std::string> FieldNames(const Schema& schema);

}  // namespace weir
