// CAST and TRY_CAST. DuckDB's own casts round and accept more than Spark's, so they are used only
// to widen.

#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <utility>

#include "base/calendar_interval.h"
#include "base/decimal.h"
#include "base/number_parse.h"
#include "base/time_parse.h"
#include "engine/duckdb/functions/lenient.h"
#include "engine/duckdb/functions/table.h"
#include "plan/coercion.h"

namespace weir::engine::duck::functions {
namespace {

using Integer = std::optional<std::int64_t>;
using Unscaled = std::optional<Int128>;

constexpr int kMicrosDigits = 6;

DataType WholeNumber() { return DataType::Decimal(kMaxDecimalPrecision, 0); }

/// The months or microseconds in one of the interval's smallest units.
std::int64_t UnitSize(const DataType& interval) {
  switch (interval.last_unit()) {
    case IntervalUnit::kYear:
      return 12;
    case IntervalUnit::kMonth:
      return 1;
    case IntervalUnit::kDay:
      return kMicrosPerDay;
    case IntervalUnit::kHour:
      return kMicrosPerHour;
    case IntervalUnit::kMinute:
      return kMicrosPerMinute;
    case IntervalUnit::kSecond:
      break;
  }
  return kMicrosPerSecond;
}

/// Toward zero. As in Java, 2^63 counts as the largest BIGINT, which it is the nearest double to.
Integer Truncate(double value, IntegerRange range) {
  constexpr double kLimit = 0x1p63;
  if (std::isnan(value) || std::abs(value) > kLimit) return std::nullopt;
  return range.Fit(value == kLimit ? std::numeric_limits<std::int64_t>::max()
                                   : static_cast<std::int64_t>(value));
}

Unscaled DoubleToDecimal(double value, const DataType& to) {
  return std::isfinite(value) ? Rescale(ShortestDecimal(value), to) : std::nullopt;
}

double Seconds(Micros time) { return static_cast<double>(time) / kMicrosPerSecond; }

// Each kernel gives NULL for a value that cannot be cast.

Kernel FromText(const DataType& to, const TimeZone& zone) {
  if (to.IsIntegral()) {
    return RowWise([range = IntegerRange(to)](std::string_view text) {
      const Integer value = ParseSparkLong(text);
      return value ? range.Fit(*value) : std::nullopt;
    });
  }
  switch (to.kind()) {
    case kBoolean:
      return RowWise(ParseSparkBoolean);
    case kFloat:
      return RowWise(
          [](std::string_view text) { return std::optional<double>(ParseSparkFloat(text)); });
    case kDouble:
      return RowWise(ParseSparkDouble);
    case kDecimal:
      return RowWise([to](std::string_view text) {
        const std::optional<ParsedDecimal> parsed = ParseSparkDecimal(text);
        return parsed ? FitDecimal(*parsed, to) : std::nullopt;
      });
    case kDate:
      return RowWise(ParseSparkDate);
    case kTimestamp:
      return RowWise([zone](std::string_view text) { return ParseSparkTimestampIn(text, zone); });
    case kCalendarInterval:
      return NeverFails(RowWise([](std::string_view text) {
        const std::optional<CalendarInterval> interval = CalendarInterval::Parse(text);
        return interval ? Value{interval->ToBytes()} : Value();
      }));
    case kTimestampNtz:
      return RowWise(ParseSparkTimestampNtz);
    default:
      return RowWise([to](std::string_view text) { return ParseSparkInterval(text, to); });
  }
}

Kernel FromInteger(const DataType& to) {
  if (to.Is(kDecimal)) {
    return RowWise([to](std::int64_t value) { return Rescale({.unscaled = value}, to); });
  }
  std::int64_t unit = to.Is(kTimestamp) ? kMicrosPerSecond : 1;
  if (to.IsInterval()) unit = UnitSize(to);
  return RowWise([range = IntegerRange(to), unit](std::int64_t value) {
    return range.Fit(Int128{value} * unit);
  });
}

Kernel FromDecimal(int scale, const DataType& to) {
  if (to.IsFloating()) {
    return NeverFails(RowWise([scale, is_float = to.Is(kFloat)](Int128 value) {
      return is_float ? DecimalToFloat(value, scale) : DecimalToDouble(value, scale);
    }));
  }
  if (to.Is(kDecimal)) {
    return RowWise([scale, to](Int128 value) { return Rescale({value, scale}, to); });
  }
  if (to.IsInterval()) {
    return RowWise([scale, range = IntegerRange(to), unit = UnitSize(to)](Int128 value) {
      const Unscaled length = MultiplyDecimals({value, scale}, {.unscaled = unit}, WholeNumber());
      return length ? range.Fit(*length) : std::nullopt;
    });
  }
  const int kept = to.Is(kTimestamp) ? kMicrosDigits : 0;
  return RowWise([shifted = scale - kept, range = IntegerRange(to)](Int128 value) {
    const Unscaled whole = Rescale({value, shifted}, WholeNumber(), Rounding::kTowardZero);
    return whole ? range.Fit(*whole) : std::nullopt;
  });
}

Kernel FromFloating(const DataType& to) {
  if (to.Is(kFloat)) return NeverFails(RowWise([](double value) { return value; }));
  if (to.Is(kDecimal)) return RowWise([to](double value) { return DoubleToDecimal(value, to); });
  const double unit = to.Is(kTimestamp) ? kMicrosPerSecond : 1;
  return RowWise(
      [range = IntegerRange(to), unit](double value) { return Truncate(value * unit, range); });
}

Kernel FromTimestamp(const DataType& to) {
  if (to.IsFloating()) return NeverFails(RowWise(Seconds));
  if (to.Is(kDecimal)) {
    return RowWise([to](Micros time) { return DoubleToDecimal(Seconds(time), to); });
  }
  return RowWise([range = IntegerRange(to)](Micros time) {
    return range.Fit(FloorDiv(time, kMicrosPerSecond));
  });
}

Kernel FromInterval(const DataType& from, const DataType& to) {
  if (to.Is(kDecimal)) {
    const bool has_fraction = from.last_unit() == IntervalUnit::kSecond;
    return RowWise([to, has_fraction, unit = UnitSize(from)](std::int64_t length) {
      return Rescale(has_fraction ? Decimal{length, kMicrosDigits} : Decimal{length / unit, 0}, to);
    });
  }
  if (to.IsInterval()) {
    return NeverFails(
        RowWise([unit = UnitSize(to)](std::int64_t length) { return length - (length % unit); }));
  }
  return RowWise([range = IntegerRange(to), unit = UnitSize(from)](std::int64_t length) {
    return range.Fit(length / unit);
  });
}

/// Between TIMESTAMP and DATE or TIMESTAMP_NTZ.
Kernel BetweenTimes(const DataType& from, const DataType& to, const TimeZone& zone) {
  if (to.Is(kDate)) return NeverFails(RowWise([zone](Micros time) { return zone.DateAt(time); }));
  if (from.Is(kDate)) return RowWise([zone](std::int64_t days) { return zone.StartOfDay(days); });
  if (to.Is(kTimestampNtz)) return RowWise([zone](Micros time) { return zone.ToLocal(time); });
  return RowWise([zone](Micros local) { return zone.ToInstant(local); });
}

bool IsDateOrTime(const DataType& type) { return type.Is(kDate) || type.IsTimestamp(); }

Kernel CastKernel(const DataType& from, const DataType& to, const TimeZone& zone) {
  if (to.Is(kString)) {
    // Written as a Value, which mends bytes that are not UTF-8.
    return NeverFails(RowWise(
        [from, zone](const Value& value) { return Value{FormatValue(value, from, zone)}; }));
  }
  if (from.Is(kString)) return FromText(to, zone);
  if (IsDateOrTime(from) && IsDateOrTime(to)) return BetweenTimes(from, to, zone);
  if (from.IsIntegral()) return FromInteger(to);
  if (from.Is(kDecimal)) return FromDecimal(from.scale(), to);
  if (from.IsFloating()) return FromFloating(to);
  return from.IsInterval() ? FromInterval(from, to) : FromTimestamp(to);
}

void FailCast(const Value& value, const DataType& from, const DataType& to) {
  const bool is_finite = !from.IsFloating() || std::isfinite(value.AsDouble());
  if (!is_finite && to.Is(kDecimal)) return;  // NULL, in Spark too.
  const bool is_malformed = from.Is(kString)
                                ? !to.Is(kDecimal) || !ParseSparkDecimal(value.AsString())
                                : !is_finite && to.Is(kTimestamp);
  if (is_malformed) {
    throw Error(codes::kCastInvalidInput,
                {.cause = fmt::format("cannot cast {} to {}", Show(value, from), TypeName(to)),
                 .remedy = "correct the value, or use try_cast to get NULL for it"});
  }
  throw Error(to.Is(kDecimal) ? codes::kNumericValueOutOfRange : codes::kCastOverflow,
              {.cause = fmt::format("{} does not fit in {}", Show(value, from), TypeName(to)),
               .remedy = "cast to a wider type, or use try_cast to get NULL for it"});
}

/// Whether DuckDB's CAST does what Spark's does, for every value.
bool IsPlainCast(const DataType& from, const DataType& to, bool in_utc) {
  if (IsDateOrTime(from)) {
    return IsDateOrTime(to) && (in_utc || (!from.Is(kTimestamp) && !to.Is(kTimestamp)));
  }
  if (from.IsNumeric() && to.Is(kBoolean)) return true;
  if (from.Is(kBoolean)) return !to.Is(kDecimal) && !to.Is(kTimestamp);
  if (from.Is(kFloat)) return to.Is(kDouble);
  if (to.Is(kDecimal) && (from.IsIntegral() || from.Is(kDecimal))) {
    const DataType digits = plan::DecimalTypeFor(from);
    return to.scale() >= digits.scale() &&
           to.precision() - to.scale() >= digits.precision() - digits.scale();
  }
  if (from.Is(kDecimal)) {
    return to.Is(kDouble) && from.precision() <= std::numeric_limits<double>::digits10;
  }
  return from.IsIntegral() &&
         (to.IsFloating() || to.Is(kString) || (to.IsIntegral() && to.kind() > from.kind()));
}

std::string CastArray(Rendering& call, const Sql& array, const DataType& element, bool is_try) {
  const Sql item = call.NewVariable(array.type.element());
  return fmt::format("list_transform({}, lambda {}: {})", array.text, item.text,
                     RenderCast(call, item, element, is_try));
}

std::string CastStruct(Rendering& call, const Sql& operand, const DataType& to, bool is_try) {
  return call.Once(operand, [&](const Sql& base) {
    std::vector<std::string> fields;
    for (std::size_t i = 0; i < to.fields().size(); ++i) {
      const Sql field = {FieldOf(base, i), base.type.fields()[i].type, base.traits};
      fields.push_back(RenderCast(call, field, to.fields()[i].type, is_try));
    }
    return fmt::format("CASE WHEN {} IS NOT NULL THEN {} END", base.text, MakeStruct(fields, to));
  });
}

std::string CastMap(Rendering& call, const Sql& map, const DataType& to, bool is_try) {
  const Sql entries = call.AsSql(fmt::format("map_entries({})", map.text), EntriesType(map.type));
  const DataType wanted = EntriesType(to);
  return MapFromEntries(call, call.AsSql(RenderCast(call, entries, wanted, is_try), wanted), to);
}

const plan::Cast& RulesOf(const Rendering& call) {
  static const plan::Cast usual;
  const auto* cast = call.expr().As<plan::Cast>();
  return cast != nullptr ? *cast : usual;
}

/// To a type that is not nested.
std::string CastSimple(Rendering& call, const Sql& operand, const DataType& to, bool is_try) {
  const DataType& from = operand.type;
  const plan::Cast& rules = RulesOf(call);
  if (from.Is(kString) && to.Is(kBinary))
    return CastTo(fmt::format("encode({})", operand.text), to);
  if (IsPlainCast(from, to, rules.time_zone.empty())) return CastTo(operand.text, to);
  if (std::optional<Kernel> legacy = rules.is_legacy ? LegacyCastKernel(from, to) : std::nullopt) {
    return call.Native(NeverFails(*std::move(legacy)), {operand}, to);
  }
  if (from.Is(kBoolean)) {
    return RenderCast(call, {CastTo(operand.text, kByte), kByte, operand.traits}, to, is_try);
  }
  Kernel kernel = CastKernel(from, to, CastZone(call));
  if (is_try || !kernel.can_fail || (rules.is_legacy && LegacyCastGivesNull(from, to))) {
    return call.Native(NeverFails(std::move(kernel)), {operand}, to);
  }
  const auto fail = [from, to](const Row& args) { FailCast(args[0], from, to); };
  return call.Native(FailOnNull(std::move(kernel), fail), {operand}, to);
}

}  // namespace

TimeZone CastZone(const Rendering& call) {
  const std::string& name = RulesOf(call).time_zone;
  return name.empty() ? TimeZone() : TimeZone::Find(name).value();
}

std::string RenderCast(Rendering& call, const Sql& operand, const DataType& to, bool is_try) {
  const DataType& from = operand.type;
  if (from == to) return operand.text;
  // The operand stays, since it may be a raise_error, or a column that comes of one.
  if (from.Is(kNull)) return CastTo(operand.text, to);
  if (from.Is(kVariant) || to.Is(kVariant)) return RenderVariantCast(call, operand, to, is_try);
  if (to.Is(kArray)) return CastTo(CastArray(call, operand, to.element(), is_try), to);
  if (to.Is(kStruct)) return CastTo(CastStruct(call, operand, to, is_try), to);
  if (to.Is(kMap)) return CastMap(call, operand, to, is_try);
  return CastSimple(call, operand, to, is_try);
}

}  // namespace weir::engine::duck::functions
