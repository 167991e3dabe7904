// Dates and timestamps.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "base/date_pattern.h"
#include "base/text.h"
#include "plan/functions/table.h"
#include "plan/functions/zones.h"

namespace weir::plan::functions {
namespace {

constexpr std::string_view kDefaultPattern = "yyyy-MM-dd HH:mm:ss";

Parameter AnyTimestamp() { return OneOf({kTimestamp, kTimestampNtz}); }
Parameter TextOrTime() { return OneOf({kString, kDate, kTimestamp, kTimestampNtz}); }

ExprPtr CastResult(const Binding& call, const ExprPtr& expr, const DataType& type) {
  return MakeCast(expr, type, call.location());
}

// The clock.

Function Clock(std::string_view names, TypeKind kind) {
  const auto resolve = [kind](Binding& call) {
    call.Expect({});
    if (kind != kTimestamp && !call.session().settings.IsUtc()) {
      return CastResult(call, call.Rewrite("current_timestamp", {}), kind);
    }
    const Micros now = call.session().now;
    call.args().push_back(MakeLiteral({kind == kDate ? FloorDiv(now, kMicrosPerDay) : now}, kind));
    return call.Result(kind);
  };
  return {.names = names, .resolve = resolve, .stability = Stability::kReadsClock};
}

ExprPtr ResolveCurrentTimezone(Binding& call) {
  call.Expect({});
  return StringLiteral(call.session().settings.written_time_zone);
}

// Fields.

struct FieldName {
  std::string_view spellings;  ///< Separated by spaces. Plans hold the first.
  std::string_view function;   ///< The function that gives it for a date or a time, if one does.
  std::optional<IntervalUnit> unit;
};

constexpr auto kFieldNames = std::to_array<FieldName>({
    {"year y years yr yrs", "year", IntervalUnit::kYear},
    {"yearofweek", ""},
    {"quarter qtr", "quarter"},
    {"month mon mons months", "month", IntervalUnit::kMonth},
    {"week w weeks", "weekofyear"},
    {"day d days", "day", IntervalUnit::kDay},
    {"dayofweek dow", "dayofweek"},
    {"dayofweek_iso dow_iso", ""},
    {"doy", "dayofyear"},
    {"hour h hours hr hrs", "hour", IntervalUnit::kHour},
    {"minute m min mins minutes", "minute", IntervalUnit::kMinute},
    {"second s sec seconds secs", "", IntervalUnit::kSecond},
});

bool HasField(const DataType& type, const FieldName& field) {
  if (type.Is(kCalendarInterval)) return field.unit.has_value();
  if (!type.IsInterval()) return true;
  return field.unit && *field.unit >= type.first_unit() && *field.unit <= type.last_unit();
}

/// The field that the first argument names, which becomes its first spelling.
const FieldName& ExpectField(Binding& call) {
  const std::string written = call.Constant(0).AsString();
  std::vector<std::string> known;
  for (const FieldName& field : kFieldNames) {
    if (!HasField(call.type(1), field)) continue;
    const std::vector<std::string> spellings = Split(field.spellings, ' ');
    if (std::ranges::find(spellings, ToLower(written)) != spellings.end()) {
      call.args()[0] = StringLiteral(spellings.front());
      return field;
    }
    known.push_back(ToUpper(spellings.front()));
  }
  call.Fail(codes::kInvalidParameterValue,
            fmt::format("{} has no field '{}'", TypeName(call.type(1)), Printable(written)),
            DidYouMean(written, known, "use one of " + ListNames(known)));
}

ExprPtr ResolveExtract(Binding& call) {
  call.Expect({Exactly(kString), OneOf({kTimestamp, kTimestampNtz, kDate, kDayTimeInterval,
                                        kYearMonthInterval, kCalendarInterval})});
  if (call.Constant(0).IsNull()) return NullOf(kDouble);
  const FieldName& field = ExpectField(call);
  const bool of_interval = call.type(1).IsInterval() || call.type(1).Is(kCalendarInterval);
  if (!of_interval && !field.function.empty()) {
    return call.Rewrite(std::string(field.function), {call.arg(1)});
  }
  if (call.type(1).Is(kDate) && field.unit && !call.session().settings.IsUtc()) {
    call.CastArg(1, kTimestamp);
  }
  ReadClocks(call, 1);
  if (field.unit == IntervalUnit::kSecond) return call.Result(DataType::Decimal(8, 6));
  const bool is_unbounded = field.unit == IntervalUnit::kYear || field.unit == IntervalUnit::kDay;
  return call.Result(of_interval && !is_unbounded ? kByte : kInt);
}

ExprPtr ResolveTimeField(Binding& call) {
  call.Expect({AnyTimestamp()});
  ReadClocks(call, 0);
  return call.Result(kInt);
}

ExprPtr ResolveDateTrunc(Binding& call) {
  call.Expect({kString, kTimestamp});
  AddZone(call);
  return call.Result(kTimestamp);
}

// Text.

/// Refuses a constant pattern that is wrong while the pipeline is being checked.
void CheckPattern(const Binding& call, DatePattern::Use use) {
  const std::optional<Value> pattern = ConstantValue(*call.arg(1));
  if (!pattern || pattern->IsNull()) return;
  try {
    DatePattern(pattern->AsString(), use);
  } catch (const Error& error) {
    throw error.OrAt(call.arg(1)->location).OrAt(call.location());
  }
}

ExprPtr ResolveDateFormat(Binding& call) {
  call.Expect({kTimestamp, kString});
  CheckPattern(call, DatePattern::Use::kFormat);
  AddZone(call);
  return call.Result(kString);
}

/// Beside a pattern, Spark takes a date or a timestamp as its microseconds, whatever their kind.
ExprPtr ConvertBesidePattern(Binding& call, TypeKind kind) {
  if (call.type(0).Is(kDate)) call.CastArg(0, kTimestamp);
  const ExprPtr time = SameMicros(call.arg(0), kind == kDate ? kTimestamp : kind, call.location());
  return CastResult(call, time, kind);
}

/// to_date, to_timestamp and their kin: a cast, unless there is both text and a pattern.
Resolver Conversion(TypeKind kind) {
  return [kind](Binding& call) {
    const bool is_try = call.name().starts_with("try_");
    const bool takes_number = kind == kTimestamp && call.size() == 1 && call.type(0).IsNumeric();
    if (!takes_number) call.Expect({TextOrTime(), Optional(kString)});
    if (call.size() == 2 && !call.type(0).Is(kString) && !call.session().settings.IsUtc()) {
      return ConvertBesidePattern(call, kind);
    }
    if (call.size() == 1 || !call.type(0).Is(kString)) {
      return MakeCast(call.arg(0), kind, call.location(), is_try);
    }
    CheckPattern(call, DatePattern::Use::kParse);
    if (kind == kTimestampNtz) return call.Result(kind);
    AddZone(call);
    return CastResult(call, call.ResultAs(is_try ? "try_to_timestamp" : "to_timestamp", kTimestamp),
                      kind);
  };
}

ExprPtr ResolveUnixTimestamp(Binding& call) {
  if (call.size() == 0 && call.site().name == "unix_timestamp") {
    call.args().push_back(call.Rewrite("current_timestamp", {}));
  }
  call.Expect({Exactly(TextOrTime()), Optional(kString)});
  if (call.size() == 1) call.args().push_back(StringLiteral(std::string(kDefaultPattern)));
  call.args() = {call.Rewrite("to_timestamp", call.args())};
  return call.Result(kLong);
}

ExprPtr ResolveFromUnixTime(Binding& call) {
  call.Expect({kLong, Optional(kString)});
  return call.Rewrite(
      "date_format", {call.Rewrite("timestamp_seconds", {call.arg(0)}),
                      call.size() > 1 ? call.arg(1) : StringLiteral(std::string(kDefaultPattern))});
}

Resolver Formatted(const char* pattern) {
  return [pattern](Binding& call) {
    call.Expect({kDate});
    const SessionScope in_utc({});
    return MakeCall("date_format", {call.arg(0), StringLiteral(pattern)}, call.location());
  };
}

// Building values.

Resolver FromFields(TypeKind kind) {
  return [kind](Binding& call) {
    if (call.size() == 1 && call.site().name.ends_with("timestamp")) {
      call.Expect({kDate});
      return CastResult(call, call.arg(0), kind);
    }
    std::vector<Parameter> parameters = {kInt, kInt, kInt, kInt, kInt, kDecimal};
    if (kind == kTimestamp) parameters.push_back(Optional(kString));
    call.Expect(parameters);
    call.CastArg(5, DataType::Decimal(16, 6));
    if (kind == kTimestamp && call.size() == 6) AddZone(call);
    const ExprPtr zone = call.size() > 6 ? call.arg(6) : nullptr;
    call.args().resize(6);
    ExprPtr local = call.ResultAs(
        call.name().starts_with("try_") ? "try_make_timestamp" : "make_timestamp", kind);
    return zone ? call.Rewrite("to_utc_timestamp", {local, zone}) : local;
  };
}

ExprPtr ResolveFromUnixDate(Binding& call) {
  call.Expect({kInt});
  return call.Rewrite("date_add", {MakeLiteral({std::int64_t{0}}, kDate), call.arg(0)});
}

ExprPtr ResolveConvertTimezone(Binding& call) {
  call.ExpectCount(2, 3);
  if (call.size() == 2)
    call.args().insert(call.args().begin(), StringLiteral(call.session().settings.time_zone));
  call.Expect({kString, kString, kTimestampNtz});
  const ExprPtr local = SameMicros(call.arg(2), kTimestamp, call.location());
  const ExprPtr instant = call.Rewrite("to_utc_timestamp", {local, call.arg(0)});
  return SameMicros(call.Rewrite("from_utc_timestamp", {instant, call.arg(1)}), kTimestampNtz,
                    call.location());
}

// Arithmetic.

ExprPtr ResolveAddDays(Binding& call) {
  call.ExpectCount(2, 2);
  if (call.type(1).Is(kString) && !call.session().settings.ansi) {
    // Only a constant is read as a number then, and it must be a whole one.
    const Value text = call.Constant(1);
    if (!text.IsNull() && !ParseInteger(Trim(text.AsString()))) call.Mismatch(1, "an integer");
  }
  if (call.type(1).Is(kString)) call.CastArg(1, kInt);
  call.Expect({kDate, Exactly(OneOf({kInt, kShort, kByte}))});
  return call.Result(kDate);
}

/// The unit that the first argument names becomes one in lower case.
void ExpectUnit(Binding& call) {
  std::vector<std::string> units = {"YEAR", "QUARTER", "MONTH",  "WEEK",        "DAY",
                                    "HOUR", "MINUTE",  "SECOND", "MILLISECOND", "MICROSECOND"};
  std::string unit = ToUpper(call.RequiredConstant(0).AsString());
  if (unit == "DAYOFYEAR" && call.name() == "timestampadd") unit = "DAY";
  if (std::ranges::find(units, unit) == units.end()) {
    call.Fail(codes::kInvalidParameterValue,
              fmt::format("'{}' is not a unit of time", Printable(unit)),
              DidYouMean(unit, units, "use one of " + ListNames(units)));
  }
  call.args()[0] = StringLiteral(ToLower(unit));
}

ExprPtr ResolveTimestampAdd(Binding& call) {
  call.Expect({Exactly(kString), kLong, AnyTimestamp()});
  ExpectUnit(call);
  if (call.type(2).Is(kTimestamp)) AddZone(call);
  return call.Result(call.type(2));
}

ExprPtr ResolveTimestampDiff(Binding& call) {
  call.Expect({Exactly(kString), kTimestamp, kTimestamp});
  ExpectUnit(call);
  ReadClocks(call, 1);
  ReadClocks(call, 2);
  return call.Result(kLong);
}

ExprPtr ResolveMonthsBetween(Binding& call) {
  call.Expect({kTimestamp, kTimestamp, Optional(kBoolean)});
  if (call.size() == 2) call.args().push_back(BoolLiteral(true));
  AddZone(call);
  return call.Result(kDouble);
}

}  // namespace

std::vector<Function> DatetimeFunctions() {
  const Resolver date_field = Signature({kDate}, kInt);
  const Resolver since_epoch = Signature({Exactly(kTimestamp)}, kLong);
  const Resolver in_zone = Signature({kTimestamp, kString}, kTimestamp);
  return {
      Clock("current_timestamp now getdate", kTimestamp),
      Clock("current_date curdate", kDate),
      Clock("localtimestamp", kTimestampNtz),
      {"current_timezone", ResolveCurrentTimezone},

      {"year", date_field},
      {"quarter", date_field},
      {"month", date_field},
      {"day dayofmonth", date_field},
      {"dayofweek", date_field},
      {"weekday", date_field},
      {"dayofyear", date_field},
      {"weekofyear", date_field},
      {"hour", ResolveTimeField},
      {"minute", ResolveTimeField},
      {"second", ResolveTimeField},
      {"extract date_part datepart", ResolveExtract},
      {"date_trunc", ResolveDateTrunc},
      {"trunc", Signature({kDate, kString}, kDate)},
      {"last_day", Signature({kDate}, kDate)},
      {"next_day", Signature({kDate, kString}, kDate)},

      {"date_format", ResolveDateFormat},
      {"monthname", Formatted("MMM")},
      {"dayname", Formatted("E")},
      {"from_unixtime", ResolveFromUnixTime},
      {"to_date", Conversion(kDate)},
      {"try_to_date", Conversion(kDate)},
      {"to_timestamp to_timestamp_ltz", Conversion(kTimestamp)},
      {"try_to_timestamp", Conversion(kTimestamp)},
      {"to_timestamp_ntz", Conversion(kTimestampNtz)},
      {"to_unix_timestamp unix_timestamp", ResolveUnixTimestamp},

      {"unix_date", Signature({Exactly(kDate)}, kInt)},
      {"unix_seconds", since_epoch},
      {"unix_millis", since_epoch},
      {"unix_micros", since_epoch},
      {"date_from_unix_date", ResolveFromUnixDate},
      {"timestamp_seconds", Signature({Exactly(Numeric())}, kTimestamp)},
      {"timestamp_millis", Signature({Integral()}, kTimestamp)},
      {"timestamp_micros", Signature({Integral()}, kTimestamp)},

      {"make_date", Signature({kInt, kInt, kInt}, kDate)},
      {"make_timestamp make_timestamp_ltz", FromFields(kTimestamp)},
      {"try_make_timestamp try_make_timestamp_ltz", FromFields(kTimestamp)},
      {"make_timestamp_ntz", FromFields(kTimestampNtz)},
      {"try_make_timestamp_ntz", FromFields(kTimestampNtz)},

      {"from_utc_timestamp", in_zone},
      {"to_utc_timestamp", in_zone},
      {"convert_timezone", ResolveConvertTimezone},

      {"date_add dateadd", ResolveAddDays},
      {"date_sub", ResolveAddDays},
      {"datediff date_diff", Signature({kDate, kDate}, kInt)},
      {"add_months", Signature({kDate, kInt}, kDate)},
      {"months_between", ResolveMonthsBetween},
      {"timestampadd", ResolveTimestampAdd},
      {"timestampdiff", ResolveTimestampDiff},
  };
}

}  // namespace weir::plan::functions
