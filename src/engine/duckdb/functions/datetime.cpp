// Dates, timestamps and intervals. DuckDB takes values apart; kernels do whatever can overflow.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/calendar.h"
#include "base/date_pattern.h"
#include "base/decimal.h"
#include "base/text.h"
#include "base/time_parse.h"
#include "engine/duckdb/functions/table.h"

namespace weir::engine::duck::functions {
namespace {

using Integer = std::optional<std::int64_t>;

/// A unit of time, as a number of months or else of microseconds.
struct Unit {
  std::string_view name;
  std::int64_t months = 0;
  Micros micros = 0;
  std::string_view other_names;  ///< For truncation; separated by spaces.
};

constexpr auto kUnits = std::to_array<Unit>({
    {"year", 12, 0, "yyyy yy"},
    {"quarter", 3},
    {"month", 1, 0, "mon mm"},
    {"week", 0, 7 * kMicrosPerDay},
    {"day", 0, kMicrosPerDay, "dd"},
    {"hour", 0, kMicrosPerHour},
    {"minute", 0, kMicrosPerMinute},
    {"second", 0, kMicrosPerSecond},
    {"millisecond", 0, kMicrosPerMilli},
    {"microsecond", 0, 1},
});

/// The first argument, which the plan has made the name of a unit or of a field.
std::string NameArgument(const Rendering& call) {
  return call.Constant(0).value_or(Value()).AsString();
}

Unit UnitArgument(const Rendering& call) {
  const auto* unit = std::ranges::find(kUnits, NameArgument(call), &Unit::name);
  Require(unit != kUnits.end(), "a plan names only known units");
  return *unit;
}

/// Runs a kernel that gives NULL where it has no result, and fails there with `fault`, followed by
/// the values of the operands.
std::string OrFail(Rendering& call, Kernel kernel, const std::vector<Sql>& operands, ErrorCode code,
                   Explanation fault) {
  const auto fail = [operands, code, fault = std::move(fault)](const Row& values) {
    std::vector<std::string> shown;
    for (std::size_t i = 0; i < values.size(); ++i)
      shown.push_back(Show(values[i], operands[i].type));
    throw Error(code, {.cause = fmt::format("{} {}", fault.cause, Join(shown, ", ")),
                       .remedy = fault.remedy});
  };
  return call.Native(FailOnNull(std::move(kernel), fail), operands, call.type());
}

std::string OrOverflow(Rendering& call, Kernel kernel, const std::vector<Sql>& operands) {
  return OrFail(call, std::move(kernel), operands, codes::kDatetimeOverflow,
                {.cause = fmt::format("no {} can hold the result for", TypeName(call.type())),
                 .remedy = "check the amount and its unit"});
}

Renderer OrOverflow(Kernel kernel) {
  return [kernel = std::move(kernel)](Rendering& call) {
    return OrOverflow(call, kernel, call.args());
  };
}

// Fields.

std::string RenderExtract(Rendering& call) {
  const std::string field = NameArgument(call);
  if (field == "yearofweek") return call.Expand("isoyear($1)");
  if (field == "dayofweek_iso") return call.Expand("isodow($1)");
  if (field == "second") {
    const bool of_interval = call.arg(1).type.IsInterval();
    return call.Expand(fmt::format("CAST({} AS DECIMAL(8, 0)) * 0.000001",
                                   of_interval ? "$1 % 60000000" : "microsecond($1)"));
  }
  if (field == "year") return call.Expand("$1 // 12");
  if (field == "month") return call.Expand("$1 % 12");
  const Micros size = UnitArgument(call).micros;
  if (field == "day") return call.Expand(fmt::format("$1 // {}", size));
  return call.Expand(fmt::format("$1 // {} % {}", size, field == "hour" ? 24 : 60));
}

/// A unit that is unknown, or too small for a date, gives NULL.
Renderer Truncation(std::size_t unit_index) {
  return [unit_index](Rendering& call) {
    const std::optional<Value> constant = call.Constant(unit_index);
    std::string branches;
    for (const Unit& unit : kUnits) {
      if (call.type().Is(kDate) && unit.name == "day") break;
      const std::string truncated = fmt::format("date_trunc('{}', ${})", unit.name, 1 - unit_index);
      for (const std::string& name :
           Split(Trim(fmt::format("{} {}", unit.name, unit.other_names)), ' ')) {
        if (constant && !constant->IsNull() && EqualsIgnoreCase(constant->AsString(), name)) {
          return call.Expand(truncated);
        }
        branches += fmt::format(" WHEN lower(${}) = '{}' THEN {}", unit_index, name, truncated);
      }
    }
    return call.Expand(constant ? "NULL" : fmt::format("CASE{} END", branches));
  };
}

int ParseWeekday(std::string_view text) {
  for (std::size_t day = 0; day < kWeekdayNames.size(); ++day) {
    for (const std::size_t length : {std::size_t{2}, std::size_t{3}, std::string_view::npos}) {
      if (EqualsIgnoreCase(text, kWeekdayNames.at(day).substr(0, length)))
        return static_cast<int>(day);
    }
  }
  throw Error(codes::kInvalidParameterValue,
              {.cause = fmt::format("'{}' is not a day of the week", Printable(text)),
               .remedy = "write it as 'Monday', 'Mon' or 'Mo'"});
}

std::string RenderNextDay(Rendering& call) {
  auto next = [weekday = call.Compile<int>(1, ParseWeekday)](std::int64_t days,
                                                             std::string_view name) mutable {
    return IntegerRange(kInt).Fit(days + 1 + FloorMod(weekday(name) - Weekday(days) - 1, 7));
  };
  return OrOverflow(call, RowWise(std::move(next)), call.args());
}

// Text.

Compiled<DatePattern> CompilePattern(const Rendering& call, DatePattern::Use use) {
  return call.Compile<DatePattern>(1,
                                   [use](std::string_view text) { return DatePattern(text, use); });
}

/// Runs a kernel that fails only for a second argument that cannot be compiled.
std::string WithPattern(Rendering& call, Kernel kernel) {
  return call.Native(call.Constant(1) ? NeverFails(std::move(kernel)) : std::move(kernel));
}

std::string RenderDateFormat(Rendering& call) {
  auto format = [pattern = CompilePattern(call, DatePattern::Use::kFormat), buffer = std::string()](
                    Micros time, std::string_view text) mutable -> std::string_view {
    buffer.clear();
    pattern(text).Format(time, buffer);
    return buffer;
  };
  return WithPattern(call, RowWise(std::move(format)));
}

Kernel ParsingKernel(const Rendering& call) {
  return RowWise([pattern = CompilePattern(call, DatePattern::Use::kParse),
                  is_local = call.type().Is(kTimestampNtz)](std::string_view text,
                                                            std::string_view format) mutable {
    return is_local ? pattern(format).ParseIgnoringZone(text)
                    : pattern(format).ParseTimestamp(text);
  });
}

std::string RenderParse(Rendering& call) {
  return OrFail(
      call, ParsingKernel(call), call.args(), codes::kCannotParseTimestamp,
      {.cause = "the text does not fit the pattern:",
       .remedy = "correct the pattern, or use try_to_timestamp or try_to_date to get NULL"});
}

std::string RenderTryParse(Rendering& call) { return WithPattern(call, ParsingKernel(call)); }

// Building values.

Integer TimestampOfFields(std::int64_t year, std::int64_t month, std::int64_t day,
                          std::int64_t hour, std::int64_t minute, Int128 micros) {
  const Integer days = MakeDate(year, month, day);
  // A second of exactly 60 is the start of the next minute.
  if (!days || hour < 0 || hour > 23 || minute < 0 || minute > 59 || micros < 0 ||
      micros > kMicrosPerMinute) {
    return std::nullopt;
  }
  return MakeTimestamp(
      *days, (hour * kMicrosPerHour) + (minute * kMicrosPerMinute) + static_cast<Micros>(micros));
}

Renderer FromFields(Kernel kernel) {
  return [kernel = std::move(kernel)](Rendering& call) {
    return OrFail(call, kernel, call.args(), codes::kDatetimeFieldOutOfBounds,
                  {.cause = fmt::format("no {} has the fields", TypeName(call.type())),
                   .remedy = "correct them, or use try_make_timestamp, which gives NULL"});
  };
}

Integer YearMonthOfFields(std::int64_t years, std::int64_t months) {
  return IntegerRange(kInt).Fit((years * 12) + months);
}

Integer DayTimeOfFields(Int128 days, Int128 hours, Int128 minutes, Int128 micros) {
  return IntegerRange(kLong).Fit((days * kMicrosPerDay) + (hours * kMicrosPerHour) +
                                 (minutes * kMicrosPerMinute) + micros);
}

Kernel SinceEpoch(Micros unit) {
  return RowWise([unit, range = IntegerRange(kLong)](std::int64_t count) {
    return range.Fit(Int128{count} * unit);
  });
}

std::string RenderTimestampSeconds(Rendering& call) {
  const Sql& seconds = call.arg(0);
  if (seconds.type.IsIntegral()) return OrOverflow(call, SinceEpoch(kMicrosPerSecond), call.args());
  if (seconds.type.IsFloating()) {
    return call.Once(seconds, [&call](const Sql& value) {
      return fmt::format("(CASE WHEN isfinite({}) THEN {} END)", value.text,
                         RenderCast(call, value, kTimestamp, false));
    });
  }
  // Digits beyond the microsecond are an error.
  const auto exactly = [scale = seconds.type.scale()](Int128 unscaled) -> Integer {
    if (scale > 6 && unscaled % PowerOfTen(scale - 6) != 0) return std::nullopt;
    const auto micros = Rescale({unscaled, scale}, DataType::Decimal(kMaxDecimalPrecision, 6));
    return micros ? IntegerRange(kLong).Fit(*micros) : std::nullopt;
  };
  return OrOverflow(call, RowWise(exactly), call.args());
}

TimeZone FindZone(std::string_view name) {
  if (auto zone = TimeZone::Find(name)) return *std::move(zone);
  throw Error(
      codes::kInvalidTimezone,
      {.cause = fmt::format("there is no time zone '{}'", Printable(name)),
       .remedy = "give a region such as 'America/New_York', or an offset such as '+05:30'"});
}

Renderer ChangingZone(Integer (TimeZone::*change)(Micros) const) {
  return [change](Rendering& call) {
    auto move = [change, zone = call.Compile<TimeZone>(1, FindZone)](
                    Micros time, std::string_view name) mutable {
      return (zone(name).*change)(time);
    };
    return OrOverflow(call, RowWise(std::move(move)), call.args());
  };
}

// Arithmetic.

/// Adds `times` the second argument to the first, in the units that `type` counts.
Kernel Adding(const DataType& type, std::int64_t times) {
  const IntegerRange range(type.Is(kDate) ? kInt : type);
  return RowWise([range, times](std::int64_t value, std::int64_t amount) {
    return range.Fit(value + (Int128{amount} * times));
  });
}

/// The same in months, for a date or a timestamp.
Kernel AddingMonths(const DataType& type, std::int64_t times) {
  const auto add = type.Is(kDate) ? AddMonthsToDate : AddMonthsToTimestamp;
  return RowWise([add, times](std::int64_t value, std::int64_t amount) {
    const Integer months = IntegerRange(kInt).Fit(Int128{amount} * times);
    return months ? add(value, *months) : std::nullopt;
  });
}

std::string RenderTimestampAdd(Rendering& call) {
  const Unit unit = UnitArgument(call);
  return OrOverflow(
      call,
      unit.months != 0 ? AddingMonths(kTimestamp, unit.months) : Adding(kTimestamp, unit.micros),
      {call.arg(2), call.arg(1)});
}

std::string RenderTimestampDiff(Rendering& call) {
  const auto count = [unit = UnitArgument(call)](Micros start, Micros end) -> Integer {
    if (unit.months != 0) return WholeMonthsBetween(start, end) / unit.months;
    const Integer micros = IntegerRange(kLong).Fit(Int128{end} - start);
    return micros ? Integer(*micros / unit.micros) : std::nullopt;
  };
  return OrOverflow(call, RowWise(count), {call.arg(1), call.arg(2)});
}

double MonthsBetween(Micros end, Micros start, bool rounded) {
  constexpr double kEightPlaces = 1e8;
  const double months = FractionalMonthsBetween(start, end);
  return rounded ? std::floor((months * kEightPlaces) + 0.5) / kEightPlaces : months;
}

/// `+` if `sign` is 1 and `-` if it is -1.
Kernel SumKernel(const DataType& left, const DataType& right, int sign) {
  if (right.Is(kYearMonthInterval) && !left.IsInterval()) return AddingMonths(left, sign);
  if (!left.Is(kDate)) return Adding(left, sign);
  if (right.Is(kDate)) {
    return RowWise(
        [](std::int64_t end, std::int64_t start) { return MakeTimestamp(end - start, 0); });
  }
  return RowWise([sign](std::int64_t days, Micros length) {
    return IntegerRange(kInt).Fit(days + (sign * (length / kMicrosPerDay)));
  });
}

Renderer Sum(int sign) {
  return [sign](Rendering& call) {
    return OrOverflow(call, SumKernel(call.arg(0).type, call.arg(1).type, sign), call.args());
  };
}

/// An interval times a number or over one, rounded half up.
Kernel ScalingKernel(const Rendering& call, bool divides) {
  const IntegerRange range(call.type());
  if (call.arg(1).type.Is(kDouble)) {
    return RowWise([range, divides](std::int64_t length, double factor) {
      const auto exact = static_cast<double>(length);
      const double scaled = std::round(divides ? exact / factor : exact * factor);
      return std::abs(scaled) <= 0x1p63 ? range.Fit(static_cast<Int128>(scaled)) : std::nullopt;
    });
  }
  return RowWise(
      [range, divides, scale = call.arg(1).type.scale(),
       whole = DataType::Decimal(kMaxDecimalPrecision, 0)](std::int64_t length, Int128 factor) {
        const auto scaled = divides ? DivideDecimals({length}, {factor, scale}, whole)
                                    : MultiplyDecimals({length}, {factor, scale}, whole);
        return scaled ? range.Fit(*scaled) : std::nullopt;
      });
}

std::string RenderIntervalProduct(Rendering& call) {
  return OrOverflow(call, ScalingKernel(call, false), call.args());
}

std::string OrDivideByZero(Rendering& call, Kernel kernel) {
  return OrFail(
      call, std::move(kernel), call.args(), codes::kDivideByZero,
      {.cause = "the divisor is zero, or too near it:", .remedy = "guard the division with CASE"});
}

std::string RenderIntervalQuotient(Rendering& call) {
  return OrDivideByZero(call, ScalingKernel(call, true));
}

std::string RenderIntervalDiv(Rendering& call) {
  return OrDivideByZero(call, RowWise([](Int128 a, Int128 b) {
                          return b == 0 ? std::nullopt : IntegerRange(kLong).Fit(a / b);
                        }));
}

}  // namespace

std::vector<Function> DatetimeFunctions() {
  return {
      {"current_timestamp", Template("$0")},
      {"current_date", Template("$0")},
      {"localtimestamp", Template("$0")},

      {"year", Template("year($0)")},
      {"quarter", Template("quarter($0)")},
      {"month", Template("month($0)")},
      {"day", Template("day($0)")},
      {"dayofweek", Template("dayofweek($0) + 1")},
      {"weekday", Template("isodow($0) - 1")},
      {"dayofyear", Template("dayofyear($0)")},
      {"weekofyear", Template("weekofyear($0)")},
      {"hour", Template("hour($0)")},
      {"minute", Template("minute($0)")},
      {"second", Template("second($0)")},
      {"extract", RenderExtract},
      {"date_trunc", Truncation(0)},
      {"trunc", Truncation(1)},
      {"last_day", Template("last_day($0)")},
      {"next_day", RenderNextDay},

      {"date_format", RenderDateFormat},
      {"to_timestamp", RenderParse},
      {"to_timestamp_ntz", RenderParse},
      {"try_to_timestamp", RenderTryParse},

      // Spark rounds this one toward zero, and the next two down.
      {"to_unix_timestamp", Template("epoch_us($0) // 1000000")},
      {"unix_seconds", Template("epoch_us(date_trunc('second', $0)) // 1000000")},
      {"unix_millis", Template("epoch_us(date_trunc('millisecond', $0)) // 1000")},
      {"unix_micros", Template("epoch_us($0)")},
      {"unix_date", Template("$0 - DATE '1970-01-01'")},
      {"timestamp_seconds", RenderTimestampSeconds},
      {"timestamp_millis", OrOverflow(SinceEpoch(kMicrosPerMilli))},
      {"timestamp_micros", Native(NeverFails(SinceEpoch(1)))},

      {"make_date", FromFields(RowWise(MakeDate))},
      {"make_timestamp", FromFields(RowWise(TimestampOfFields))},
      {"try_make_timestamp", Native(NeverFails(RowWise(TimestampOfFields)))},
      {"make_ym_interval", OrOverflow(RowWise(YearMonthOfFields))},
      {"make_dt_interval", OrOverflow(RowWise(DayTimeOfFields))},

      {"from_utc_timestamp", ChangingZone(&TimeZone::ToLocal)},
      {"to_utc_timestamp", ChangingZone(&TimeZone::ToInstant)},

      {"date_add", OrOverflow(Adding(kDate, 1))},
      {"date_sub", OrOverflow(Adding(kDate, -1))},
      {"datediff", Template("$0 - $1")},
      {"add_months", OrOverflow(AddingMonths(kDate, 1))},
      {"months_between", Native(NeverFails(RowWise(MonthsBetween)))},
      {"timestampadd", RenderTimestampAdd},
      {"timestampdiff", RenderTimestampDiff},
      {"temporal+", Sum(1)},
      {"temporal-", Sum(-1)},
      {"temporal*", RenderIntervalProduct},
      {"temporal/", RenderIntervalQuotient},
      {"temporal-div", RenderIntervalDiv},
  };
}

}  // namespace weir::engine::duck::functions
