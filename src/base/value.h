#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "base/types.h"

namespace weir {

class TimeZone;

__extension__ using Int128 = __int128;

/// One value, whose DataType is kept beside it:
///
///   bool         BOOLEAN
///   int64        integers; DATE in days; timestamps in microseconds; intervals in months or
///                microseconds
///   double       FLOAT and DOUBLE
///   Int128       DECIMAL, unscaled
///   string       STRING and BINARY; a calendar interval's bytes
///   vector       an array's elements, a struct's fields, a map's {key, value} pairs
struct Value {
  std::variant<std::monostate, bool, std::int64_t, double, Int128, std::string, std::vector<Value>>
      data;

  [[nodiscard]] bool IsNull() const { return data.index() == 0; }
  [[nodiscard]] bool AsBool() const { return std::get<bool>(data); }
  [[nodiscard]] std::int64_t AsInt() const { return std::get<std::int64_t>(data); }
  [[nodiscard]] double AsDouble() const { return std::get<double>(data); }
  [[nodiscard]] Int128 AsDecimal() const { return std::get<Int128>(data); }
  [[nodiscard]] const std::string& AsString() const { return std::get<std::string>(data); }
  [[nodiscard]] const std::vector<Value>& AsList() const {
    return std::get<std::vector<Value>>(data);
  }

  bool operator==(const Value& other) const;
};

using Row = std::vector<Value>;

/// What Spark's CAST(value AS STRING) gives in UTC. NULL is "null".
std::string FormatValue(const Value& value, const DataType& type);
std::string FormatValue(const Value& value, const DataType& type, const TimeZone& zone);

/// The value as JSON, as Spark's to_json writes it, but with null fields kept and timestamps to
/// the microsecond.
std::string FormatJson(const Value& value, const DataType& type);
std::string FormatJson(const Value& value, const DataType& type, const TimeZone& zone);

/// Java's shortest text that reads back the same: "1.0", "1.0E7", "NaN", "-Infinity".
std::string FormatDouble(double value);
std::string FormatFloat(float value);

/// Plain digits, with `scale` of them after the point.
std::string FormatDecimal(Int128 unscaled, int scale);

/// Requires 0 <= exponent <= 38.
Int128 PowerOfTen(int exponent);

}  // namespace weir
