#include "engine/duckdb/functions/variant_cast.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/number_parse.h"
#include "base/text.h"
#include "base/time_parse.h"
#include "engine/duckdb/functions/table.h"

namespace weir::engine::duck::functions {
namespace {

using CastResult = std::optional<Value>;

constexpr int kDigitsOfMicros = 6;

template <class T>
CastResult ResultOf(const std::optional<T>& result) {
  return result ? CastResult(Value{*result}) : std::nullopt;
}

CastResult CastExactNumber(Decimal number, const DataType& to) {
  if (to.Is(kBoolean)) return Value{number.unscaled != 0};
  if (to.Is(kDecimal)) return ResultOf(Rescale(number, to));
  if (to.Is(kFloat)) return Value{double{DecimalToFloat(number.unscaled, number.scale)}};
  if (to.Is(kDouble)) return Value{DecimalToDouble(number.unscaled, number.scale)};
  if (!to.IsIntegral() && !to.Is(kTimestamp)) return std::nullopt;
  if (to.Is(kTimestamp)) number.scale -= kDigitsOfMicros;
  const std::optional<Int128> whole =
      Rescale(number, DataType::Decimal(kMaxDecimalPrecision, 0), Rounding::kTowardZero);
  return whole ? ResultOf(IntegerRange(to).Fit(*whole)) : std::nullopt;
}

CastResult CastFloatingNumber(double number, const DataType& to) {
  constexpr double kLimit = 0x1p63;
  if (to.Is(kBoolean)) return Value{number != 0};
  if (to.IsFloating()) return Value{number};
  if (!std::isfinite(number)) return std::nullopt;
  if (to.Is(kDecimal)) return ResultOf(Rescale(ShortestDecimal(number), to));
  if (to.Is(kTimestamp)) number *= kMicrosPerSecond;
  if ((!to.IsIntegral() && !to.Is(kTimestamp)) || std::abs(number) > kLimit) return std::nullopt;
  return ResultOf(IntegerRange(to).Fit(number == kLimit ? std::numeric_limits<std::int64_t>::max()
                                                        : static_cast<std::int64_t>(number)));
}

CastResult CastString(const std::string& text, const DataType& to, const TimeZone& zone) {
  if (to.IsIntegral()) {
    const std::optional<std::int64_t> number = ParseSparkLong(text);
    return number ? ResultOf(IntegerRange(to).Fit(*number)) : std::nullopt;
  }
  switch (to.kind()) {
    case kBoolean:
      return ResultOf(ParseSparkBoolean(text));
    case kFloat:
      return ResultOf(std::optional<double>(ParseSparkFloat(text)));
    case kDouble:
      return ResultOf(ParseSparkDouble(text));
    case kDecimal: {
      const std::optional<ParsedDecimal> parsed = ParseSparkDecimal(text);
      return parsed ? ResultOf(FitDecimal(*parsed, to)) : std::nullopt;
    }
    case kDate:
      return ResultOf(ParseSparkDate(text));
    case kTimestamp:
      return ResultOf(ParseSparkTimestampIn(text, zone));
    case kTimestampNtz:
      return ResultOf(ParseSparkTimestampNtz(text));
    default:
      return Value{text};
  }
}

CastResult CastTime(std::int64_t time, TypeKind from, const DataType& to, const TimeZone& zone) {
  if (to.IsNumeric() && from == kTimestamp) {
    return to.IsIntegral() ? ResultOf(IntegerRange(to).Fit(FloorDiv(time, kMicrosPerSecond)))
                           : CastFloatingNumber(static_cast<double>(time) / kMicrosPerSecond, to);
  }
  std::optional<Micros> local = time;
  if (from == kDate) local = MakeTimestamp(time, 0);
  if (from == kTimestamp) local = zone.ToLocal(time);
  if (!local) return std::nullopt;
  if (to.Is(kDate)) return Value{FloorDiv(*local, kMicrosPerDay)};
  if (to.Is(kTimestamp)) return ResultOf(zone.ToInstant(*local));
  return to.Is(kTimestampNtz) ? ResultOf(local) : std::nullopt;
}

}  // namespace

Value VariantCast::operator()(const Variant& variant, const DataType& to) const {
  if (to.Is(kVariant)) return {ToVariant(variant)};
  if (variant.kind() == Variant::Kind::kNull) return {};
  if (CastResult result = to.IsNested() ? ToNested(variant, to) : ToScalar(variant, to)) {
    return *std::move(result);
  }
  if (is_try_) return {};
  throw Error(
      codes::kInvalidVariantCast,
      {fmt::format("cannot cast the VARIANT {} to {}", Printable(Json(variant)), TypeName(to)),
       "correct the value, or use try_cast or try_variant_get to get NULL for it"});
}

CastResult VariantCast::ToNested(const Variant& variant, const DataType& to) const {
  if (variant.kind() != (to.Is(kArray) ? Variant::Kind::kArray : Variant::Kind::kObject)) {
    return std::nullopt;
  }
  Row items;
  if (to.Is(kStruct)) {
    for (const Field& field : to.fields()) {
      const std::optional<Variant> member = variant.Find(field.name);
      items.push_back(member ? (*this)(*member, field.type) : Value());
    }
    return Value{std::move(items)};
  }
  for (std::size_t i = 0; i < variant.size(); ++i) {
    Value item = (*this)(variant.At(i), to.fields().back().type);
    if (to.Is(kMap)) item = {Row{{std::string(variant.Key(i))}, std::move(item)}};
    items.push_back(std::move(item));
  }
  return Value{std::move(items)};
}

CastResult VariantCast::ToScalar(const Variant& variant, const DataType& to) const {
  if (variant.kind() != Variant::Kind::kScalar) {
    if (!to.Is(kString)) return std::nullopt;
    return variant.kind() == Variant::Kind::kUuid ? variant.scalar().value : Value{Json(variant)};
  }
  auto [value, from] = variant.scalar();
  if (from == to) return std::move(value);
  if (to.Is(kString)) return Value{FormatValue(value, from, zone_)};
  switch (from.kind()) {
    case kBoolean:
      return to.IsNumeric() ? CastExactNumber({value.AsBool() ? 1 : 0}, to) : std::nullopt;
    case kLong:
      return CastExactNumber({value.AsInt()}, to);
    case kDecimal:
      return CastExactNumber({value.AsDecimal(), from.scale()}, to);
    case kFloat:
    case kDouble:
      return CastFloatingNumber(value.AsDouble(), to);
    case kString:
      return CastString(value.AsString(), to, zone_);
    case kBinary:
      return std::nullopt;
    default:
      return CastTime(value.AsInt(), from.kind(), to, zone_);
  }
}

std::string VariantCast::Json(const Variant& variant) const {
  std::string json;
  AppendVariantJson(json, variant, zone_);
  return json;
}

}  // namespace weir::engine::duck::functions
