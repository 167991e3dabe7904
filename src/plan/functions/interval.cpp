// Intervals, and arithmetic on them and on dates and timestamps.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "plan/functions/table.h"
#include "plan/functions/zones.h"

namespace weir::plan::functions {
namespace {

/// Every argument may be left out, for zero.
Resolver IntervalFromFields(std::vector<DataType> fields, TypeKind kind) {
  return [fields = std::move(fields), kind](Binding& call) {
    call.ExpectCount(call.name().starts_with("try_") ? 1 : 0, fields.size());
    call.args().resize(fields.size(), IntLiteral(0));
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (!call.type(i).IsNumeric() && !call.type(i).Is(kString) && !call.type(i).Is(kNull)) {
        call.Mismatch(i, "a number");
      }
      call.CastArg(i, fields[i]);
    }
    return call.Result(kind);
  };
}

/// `symbol` is the operator as the user wrote it.
[[noreturn]] void RefuseTimeOperands(const Binding& call, std::string_view symbol) {
  const bool has_number = call.type(0).IsNumeric() || call.type(1).IsNumeric();
  call.Fail(codes::kTypeMismatch,
            fmt::format("'{}' cannot be applied to {} and {}", symbol, TypeName(call.type(0)),
                        TypeName(call.type(1))),
            has_number && (symbol == "+" || symbol == "-")
                ? "give the number a unit, as in n * INTERVAL 1 DAY"
                : "CAST the operands to types that it takes");
}

bool IsPointInTime(const DataType& type) { return type.Is(kDate) || type.IsTimestamp(); }
bool IsLength(const DataType& type) { return type.IsInterval() || type.Is(kCalendarInterval); }
bool IsDayCount(const DataType& type) { return type.IsIntegral() && !type.Is(kLong); }

/// Requires a point in time and an interval.
ExprPtr MovedPoint(Binding& call) {
  if (call.type(0).Is(kTimestamp)) AddZone(call);
  return call.Result(call.type(0));
}

/// The first argument moved by the second, which is an interval; null if it cannot be.
ExprPtr ResolveShift(Binding& call) {
  const DataType interval = call.type(1);
  const bool is_calendar = interval.Is(kCalendarInterval);
  if (call.type(0).Is(kNull) && !is_calendar) call.CastArg(0, interval);
  const DataType type = call.type(0);
  if (type.kind() == interval.kind()) {
    if (is_calendar) return call.Result(type);
    return call.Result(DataType::Interval(std::min(type.first_unit(), interval.first_unit()),
                                          std::max(type.last_unit(), interval.last_unit())));
  }
  const bool is_legacy_date = type.Is(kDate) && is_calendar && !call.session().settings.ansi;
  if (is_legacy_date || (type.Is(kString) && !interval.Is(kYearMonthInterval))) {
    call.CastArg(0, kTimestamp);
    return MakeCast(MovedPoint(call), type, call.location());
  }
  if (!IsPointInTime(type)) return nullptr;
  if (type.Is(kDate) && !is_calendar && interval.last_unit() > IntervalUnit::kDay) {
    call.CastArg(0, kTimestamp);
  }
  return MovedPoint(call);
}

ExprPtr ResolveTimeSum(Binding& call) {
  const Binding written = call;
  // The operand that is moved goes first.
  if (IsPointInTime(call.type(1)) || (IsLength(call.type(0)) && !IsLength(call.type(1)))) {
    std::swap(call.args()[0], call.args()[1]);
  }
  if (call.type(1).Is(kNull)) call.CastArg(1, kDayTimeInterval);
  if (call.type(0).Is(kDate) && IsDayCount(call.type(1)))
    return call.Rewrite("date_add", call.args());
  if (ExprPtr shifted = IsLength(call.type(1)) ? ResolveShift(call) : nullptr) return shifted;
  RefuseTimeOperands(written, "+");
}

ExprPtr ResolveDifference(Binding& call) {
  if (call.type(0).IsInterval() && call.type(1).Is(kNull)) call.CastArg(1, call.type(0));
  if (call.type(0).Is(kDate) && IsDayCount(call.type(1)))
    return call.Rewrite("date_sub", call.args());
  if (ExprPtr shifted = IsLength(call.type(1)) ? ResolveShift(call) : nullptr) return shifted;
  if (call.type(0).Is(kString) && call.type(1).Is(kDate)) call.CastArg(0, kDate);
  // Beside a TIMESTAMP_NTZ, a TIMESTAMP becomes one too, and not the other way round.
  if (call.type(0).Is(kTimestampNtz)) ReadClocks(call, 1);
  if (call.type(1).Is(kTimestampNtz)) ReadClocks(call, 0);
  const std::optional<DataType> common = CommonType(call.type(0), call.type(1));
  if (!common || !IsPointInTime(*common)) RefuseTimeOperands(call, "-");
  call.UnifyAll();
  ReadClocks(call, 0);
  ReadClocks(call, 1);
  return call.Result(DataType::Interval(
      IntervalUnit::kDay, common->Is(kDate) ? IntervalUnit::kDay : IntervalUnit::kSecond));
}

/// An interval times a number or over one. The number becomes a DOUBLE or a DECIMAL.
Resolver Scaling(std::string_view symbol) {
  return [symbol](Binding& call) {
    if (symbol == "*" && IsLength(call.type(1))) std::swap(call.args()[0], call.args()[1]);
    const DataType factor = call.type(1);
    if (!IsLength(call.type(0)) ||
        !(factor.IsNumeric() || factor.Is(kString) || factor.Is(kNull))) {
      RefuseTimeOperands(call, symbol);
    }
    const bool is_calendar = call.type(0).Is(kCalendarInterval);
    const bool is_exact = !is_calendar && (factor.IsIntegral() || factor.Is(kDecimal));
    call.CastArg(1, is_exact ? DecimalTypeFor(factor) : kDouble);
    if (is_calendar && symbol == "/" && !call.session().settings.ansi) {
      call.args()[1] = call.Rewrite("nullif", {call.arg(1), MakeLiteral({0.0}, kDouble)});
    }
    return call.Result(call.type(0).kind());
  };
}

ExprPtr ResolveIntervalDiv(Binding& call) {
  if (!call.type(0).IsInterval() || call.type(0).kind() != call.type(1).kind()) {
    RefuseTimeOperands(call, "div");
  }
  return call.Result(kLong);
}

/// `sequence` of dates or timestamps. The plain one serves where all days are equally long.
ExprPtr ResolveTimeSequence(Binding& call) {
  const Parameter time = Exactly(OneOf({kDate, kTimestamp, kTimestampNtz}));
  call.Expect(
      {time, time,
       Optional(Exactly(OneOf({kDayTimeInterval, kYearMonthInterval, kCalendarInterval})))});
  const DataType type = DataType::Array(call.Unify({0, 1}));
  const bool in_utc = call.session().settings.IsUtc() || call.type(0).Is(kTimestampNtz);
  if (in_utc && !call.args().back()->type.Is(kCalendarInterval)) {
    return call.ResultAs("sequence", type);
  }
  call.args().insert(call.args().begin(),
                     StringLiteral(in_utc ? "UTC" : call.session().settings.time_zone));
  return call.Result(type);
}

}  // namespace

std::vector<Function> IntervalFunctions() {
  const DataType seconds = DataType::Decimal(18, 6);
  const Resolver calendar =
      IntervalFromFields({kInt, kInt, kInt, kInt, kInt, kInt, seconds}, kCalendarInterval);
  return {
      {"make_ym_interval", IntervalFromFields({kInt, kInt}, kYearMonthInterval)},
      {"make_dt_interval", IntervalFromFields({kInt, kInt, kInt, seconds}, kDayTimeInterval)},
      {"make_interval", calendar},
      {"try_make_interval", calendar},
      {"temporal+", ResolveTimeSum},
      {"temporal-", ResolveDifference},
      {"temporal*", Scaling("*")},
      {"temporal/", Scaling("/")},
      {"temporal-div", ResolveIntervalDiv},
      {"temporal-sequence", ResolveTimeSequence},
  };
}

}  // namespace weir::plan::functions
