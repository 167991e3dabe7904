// Dates and timestamps. DuckDB takes values apart; kernels do whatever can overflow or needs a
// zone.

#include "engine/duckdb/functions/datetime.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/calendar.h"
#include "base/calendar_interval.h"
#include "base/date_pattern.h"
#include "base/decimal.h"
#include "base/text.h"
#include "base/time_parse.h"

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

// Fields.

std::string RenderExtract(Rendering& call) {
  const std::string field = NameArgument(call);
  if (field == "yearofweek") return call.Expand("isoyear($1)");
  if (field == "dayofweek_iso") return call.Expand("isodow($1)");
  const DataType& type = call.arg(1).type;
  if (!type.Is(kDate) && !type.IsTimestamp()) return RenderIntervalField(call, field);
  return call.Expand("CAST(microsecond($1) AS DECIMAL(8, 0)) * 0.000001");
}

std::vector<std::string> NamesOf(const Unit& unit) {
  return Split(Trim(fmt::format("{} {}", unit.name, unit.other_names)), ' ');
}

std::optional<Unit> FindUnit(std::string_view name) {
  for (const Unit& unit : kUnits) {
    if (std::ranges::count(NamesOf(unit), ToLower(name)) > 0) return unit;
  }
  return std::nullopt;
}

Integer TruncateInZone(Micros time, const Unit& unit, const TimeZone& zone) {
  if (unit.months != 0) {
    const CivilDate date = CivilFromDays(zone.DateAt(time));
    const auto month = static_cast<int>(date.month - ((date.month - 1) % unit.months));
    return zone.StartOfDay(DaysFromCivil({date.year, month, 1}));
  }
  if (unit.micros > kMicrosPerDay) {
    const std::int64_t days = zone.DateAt(time);
    return zone.StartOfDay(days - Weekday(days));
  }
  const Integer local = zone.ToLocal(time);
  const Integer start =
      local ? IntegerRange(kLong).Fit(Int128{*local} - FloorMod(*local, unit.micros)) : local;
  return local && start ? zone.ToNearInstant(*start, *local - time) : std::nullopt;
}

std::string RenderZonedTruncation(Rendering& call, const TimeZone& zone) {
  auto truncate = [zone, find = call.Compile<std::optional<Unit>>(0, FindUnit)](
                      std::string_view name, Micros time) mutable {
    const std::optional<Unit>& unit = find(name);
    return unit ? TruncateInZone(time, *unit, zone) : std::nullopt;
  };
  return call.Native(NeverFails(RowWise(std::move(truncate))), {call.arg(0), call.arg(1)},
                     kTimestamp);
}

/// A unit that is unknown, or too small for a date, gives NULL.
Renderer Truncation(std::size_t unit_index) {
  return [unit_index](Rendering& call) {
    if (const auto zone = ZoneArgument(call, 2)) return RenderZonedTruncation(call, *zone);
    const std::optional<Value> constant = call.Constant(unit_index);
    std::string branches;
    for (const Unit& unit : kUnits) {
      if (call.type().Is(kDate) && unit.name == "day") break;
      const std::string truncated = fmt::format("date_trunc('{}', ${})", unit.name, 1 - unit_index);
      for (const std::string& name : NamesOf(unit)) {
        if (constant && !constant->IsNull() && EqualsIgnoreCase(constant->AsString(), name)) {
          return call.Expand(truncated);
        }
        branches += fmt::format(" WHEN lower(${}) = '{}' THEN {}", unit_index, name, truncated);
      }
    }
    return call.Expand(constant ? "NULL" : fmt::format("CASE{} END", branches));
  };
}

std::optional<int> ParseWeekday(std::string_view text, bool must_exist) {
  for (std::size_t day = 0; day < kWeekdayNames.size(); ++day) {
    for (const std::size_t length : {std::size_t{2}, std::size_t{3}, std::string_view::npos}) {
      if (EqualsIgnoreCase(text, kWeekdayNames.at(day).substr(0, length)))
        return static_cast<int>(day);
    }
  }
  if (!must_exist) return std::nullopt;
  throw Error(codes::kInvalidParameterValue,
              {.cause = fmt::format("'{}' is not a day of the week", Printable(text)),
               .remedy = "write it as 'Monday', 'Mon' or 'Mo'"});
}

std::string RenderNextDay(Rendering& call) {
  const auto parse = [is_try = IsTry(call)](std::string_view name) {
    return ParseWeekday(name, !is_try);
  };
  auto next = [find = call.Compile<std::optional<int>>(1, parse)](
                  std::int64_t days, std::string_view name) mutable -> Integer {
    const std::optional<int> weekday = find(name);
    if (!weekday) return std::nullopt;
    return IntegerRange(kInt).Fit(days + 1 + FloorMod(*weekday - Weekday(days) - 1, 7));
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
  return call.Native(call.Constant(1) ? NeverFails(std::move(kernel)) : std::move(kernel),
                     {call.arg(0), call.arg(1)}, call.type());
}

std::string RenderDateFormat(Rendering& call) {
  auto format = [pattern = CompilePattern(call, DatePattern::Use::kFormat), buffer = std::string(),
                 zone = ZoneArgument(call, 2).value_or(TimeZone())](
                    Micros time, std::string_view text) mutable -> std::string_view {
    buffer.clear();
    pattern(text).Format(time, buffer, zone);
    return buffer;
  };
  return WithPattern(call, RowWise(std::move(format)));
}

Kernel ParsingKernel(const Rendering& call) {
  return RowWise([pattern = CompilePattern(call, DatePattern::Use::kParse),
                  zone = ZoneArgument(call, 2).value_or(TimeZone()),
                  is_local = call.type().Is(kTimestampNtz)](std::string_view text,
                                                            std::string_view format) mutable {
    return is_local ? pattern(format).ParseIgnoringZone(text)
                    : pattern(format).ParseTimestamp(text, zone);
  });
}

std::string RenderParse(Rendering& call) {
  return OrFail(
      call, ParsingKernel(call), {call.arg(0), call.arg(1)}, codes::kCannotParseTimestamp,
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

std::string RenderTimestampAdd(Rendering& call) {
  const Unit unit = UnitArgument(call);
  const std::optional<TimeZone> zone = ZoneArgument(call, 3);
  if (zone && (unit.months != 0 || unit.micros >= kMicrosPerDay)) {
    const auto add = [unit, zone = *zone](Micros time, Int128 count) {
      const auto length =
          CalendarInterval::Of(count * unit.months, count * (unit.micros / kMicrosPerDay), 0);
      return length ? AddToTimestamp(time, *length, zone) : std::nullopt;
    };
    return OrOverflow(call, RowWise(add), {call.arg(2), call.arg(1)});
  }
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

std::string RenderMonthsBetween(Rendering& call) {
  const auto count = [zone = ZoneArgument(call, 3).value_or(TimeZone())](Micros end, Micros start,
                                                                         bool rounded) {
    constexpr double kEightPlaces = 1e8;
    const double months = FractionalMonthsBetween(start, end, zone);
    return rounded ? std::floor((months * kEightPlaces) + 0.5) / kEightPlaces : months;
  };
  return call.Native(NeverFails(RowWise(count)), {call.arg(0), call.arg(1), call.arg(2)}, kDouble);
}

}  // namespace

std::optional<TimeZone> ZoneArgument(const Rendering& call, std::size_t index) {
  if (index >= call.size()) return std::nullopt;
  return FindZone(call.Constant(index).value_or(Value()).AsString());
}

bool IsTry(const Rendering& call) {
  return std::get<plan::Call>(call.expr().node).name.starts_with("try_");
}

std::string OrFail(Rendering& call, Kernel kernel, const std::vector<Sql>& operands, ErrorCode code,
                   Explanation fault) {
  if (IsTry(call)) return call.Native(NeverFails(std::move(kernel)), operands, call.type());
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

Kernel Adding(const DataType& type, std::int64_t times) {
  const IntegerRange range(type.Is(kDate) ? kInt : type);
  return RowWise([range, times](std::int64_t value, std::int64_t amount) {
    return range.Fit(value + (Int128{amount} * times));
  });
}

Kernel AddingMonths(const DataType& type, std::int64_t times) {
  const auto add = type.Is(kDate) ? AddMonthsToDate : AddMonthsToTimestamp;
  return RowWise([add, times](std::int64_t value, std::int64_t amount) {
    const Integer months = IntegerRange(kInt).Fit(Int128{amount} * times);
    return months ? add(value, *months) : std::nullopt;
  });
}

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
      {"try_next_day", RenderNextDay},

      {"date_format", RenderDateFormat},
      {"to_timestamp", RenderParse},
      {"to_timestamp_ntz", RenderParse},
      {"try_to_timestamp", RenderTryParse},
      {"try_to_timestamp_ntz", RenderTryParse},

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
      {"try_make_date", FromFields(RowWise(MakeDate))},
      {"make_timestamp", FromFields(RowWise(TimestampOfFields))},
      {"try_make_timestamp", FromFields(RowWise(TimestampOfFields))},

      {"from_utc_timestamp", ChangingZone(&TimeZone::ToLocal)},
      {"to_utc_timestamp", ChangingZone(&TimeZone::ToInstant)},

      {"date_add", OrOverflow(Adding(kDate, 1))},
      {"date_sub", OrOverflow(Adding(kDate, -1))},
      {"try_date_add", OrOverflow(Adding(kDate, 1))},
      {"try_date_sub", OrOverflow(Adding(kDate, -1))},
      {"datediff", Template("$0 - $1")},
      {"add_months", OrOverflow(AddingMonths(kDate, 1))},
      {"months_between", RenderMonthsBetween},
      {"timestampadd", RenderTimestampAdd},
      {"timestampdiff", RenderTimestampDiff},
  };
}

}  // namespace weir::engine::duck::functions
