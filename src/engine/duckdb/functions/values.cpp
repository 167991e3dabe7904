#include "engine/duckdb/functions/values.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace weir::engine::duck::functions {
namespace {

std::int64_t Largest(TypeKind kind) {
  switch (kind) {
    case TypeKind::kByte:
      return std::numeric_limits<std::int8_t>::max();
    case TypeKind::kShort:
      return std::numeric_limits<std::int16_t>::max();
    case TypeKind::kInt:
    case TypeKind::kYearMonthInterval:
      return std::numeric_limits<std::int32_t>::max();
    default:
      return std::numeric_limits<std::int64_t>::max();
  }
}

template <class T>
int CompareAs(const T& a, const T& b) {
  return static_cast<int>(b < a) - static_cast<int>(a < b);
}

int CompareAs(double a, double b) {
  if (std::isnan(a) || std::isnan(b)) return CompareAs(std::isnan(a), std::isnan(b));
  return CompareAs<double>(a, b);
}

int CompareAs(const Row& a, const Row& b) {
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    if (const int order = Compare(a[i], b[i]); order != 0) return order;
  }
  return CompareAs(a.size(), b.size());
}

}  // namespace

IntegerRange::IntegerRange(const DataType& type) : largest_(Largest(type.kind())) {}

std::int64_t Saturate(double value) {
  if (std::isnan(value)) return 0;
  if (value >= 0x1p63) return std::numeric_limits<std::int64_t>::max();
  return static_cast<std::int64_t>(std::max(value, -0x1p63));
}

int Compare(const Value& a, const Value& b) {
  if (a.IsNull() || b.IsNull()) return CompareAs(!a.IsNull(), !b.IsNull());
  return std::visit([&b]<class T>(const T& left) { return CompareAs(left, std::get<T>(b.data)); },
                    a.data);
}

Value ExtremeOf(const Row& values, int sign) {
  const Value* best = nullptr;
  for (const Value& value : values) {
    if (!value.IsNull() && (best == nullptr || Compare(value, *best) * sign > 0)) best = &value;
  }
  return best == nullptr ? Value() : *best;
}

Value MakeMap(Row entries, const DataType& key_type) {
  if (std::ranges::any_of(entries, &Value::IsNull)) return {};
  std::set<Value, ValueLess> keys;
  for (const Value& entry : entries) {
    const Value& key = entry.AsList()[0];
    if (key.IsNull()) {
      throw Error(codes::kNullMapKey, {.cause = "a map's key cannot be NULL",
                                       .remedy = "leave the entry out, or coalesce its key"});
    }
    if (!keys.insert(key).second) {
      throw Error(codes::kDuplicatedMapKey,
                  {.cause = "a map cannot have the key " + Show(key, key_type) + " twice",
                   .remedy = "remove the duplicates first"});
    }
  }
  return {std::move(entries)};
}

std::string Show(const Value& value, const DataType& type) {
  if (value.IsNull()) return "NULL";
  const std::string text = Printable(FormatValue(value, type));
  return type.Is(TypeKind::kString) ? "'" + text + "'" : text;
}

}  // namespace weir::engine::duck::functions
