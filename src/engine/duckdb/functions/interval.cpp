// Intervals, and arithmetic on them and on dates and timestamps.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/calendar.h"
#include "base/calendar_interval.h"
#include "base/decimal.h"
#include "base/text.h"
#include "base/time_parse.h"
#include "engine/duckdb/functions/datetime.h"

namespace weir::engine::duck::functions {
namespace {

using Integer = std::optional<std::int64_t>;

Value Held(const std::optional<CalendarInterval>& interval) {
  return interval ? Value{interval->ToBytes()} : Value();
}

/// A length of any interval `kind`, `times` over. Whole days of a day-time interval count as days.
std::optional<CalendarInterval> AsCalendar(const Value& length, TypeKind kind, Int128 times) {
  if (kind == kYearMonthInterval) return CalendarInterval::Of(length.AsInt() * times, 0, 0);
  if (kind == kDayTimeInterval) {
    return CalendarInterval::Of(0, length.AsInt() / kMicrosPerDay * times,
                                length.AsInt() % kMicrosPerDay * times);
  }
  const auto [months, days, micros] = CalendarInterval::FromBytes(length.AsString());
  return CalendarInterval::Of(months * times, days * times, micros * times);
}

// Building values.

Integer YearMonthOfFields(std::int64_t years, std::int64_t months) {
  return IntegerRange(kInt).Fit((years * 12) + months);
}

Integer DayTimeOfFields(Int128 days, Int128 hours, Int128 minutes, Int128 micros) {
  return IntegerRange(kLong).Fit((days * kMicrosPerDay) + (hours * kMicrosPerHour) +
                                 (minutes * kMicrosPerMinute) + micros);
}

Value CalendarOfFields(Int128 years, Int128 months, Int128 weeks, Int128 days, Int128 hours,
                       Int128 minutes, Int128 micros) {
  if (!CalendarInterval::Of(years * 12, weeks * 7, hours * kMicrosPerHour)) return {};
  return Held(
      CalendarInterval::Of((years * 12) + months, (weeks * 7) + days,
                           (hours * kMicrosPerHour) + (minutes * kMicrosPerMinute) + micros));
}

std::int64_t CalendarField(const CalendarInterval& interval, std::string_view field) {
  if (field == "year") return interval.months / 12;
  if (field == "month") return interval.months % 12;
  if (field == "day") return interval.days + (interval.micros / kMicrosPerDay);
  if (field == "hour") return interval.micros % kMicrosPerDay / kMicrosPerHour;
  if (field == "minute") return interval.micros % kMicrosPerHour / kMicrosPerMinute;
  return interval.micros % kMicrosPerMinute;
}

// Sums. `sign` is 1 for `+` and -1 for `-`.

Integer AddToDate(std::int64_t days, const CalendarInterval& length) {
  if (length.micros != 0) {
    throw Error(codes::kInvalidParameterValue,
                {.cause = fmt::format("a DATE cannot be moved by {}", length.ToString()),
                 .remedy = "CAST it to TIMESTAMP first"});
  }
  const Integer moved = AddMonthsToDate(days, length.months);
  return moved ? IntegerRange(kInt).Fit(*moved + length.days) : std::nullopt;
}

Kernel CalendarSum(const DataType& left, int sign, bool is_try) {
  if (left.Is(kDate)) {
    return RowWise([sign, is_try](std::int64_t days, const Value& held) -> Integer {
      const auto length = AsCalendar(held, kCalendarInterval, sign);
      return !length || (is_try && length->micros != 0) ? std::nullopt : AddToDate(days, *length);
    });
  }
  return RowWise([sign = Int128{sign}](std::string_view first, std::string_view second) {
    const CalendarInterval a = CalendarInterval::FromBytes(first);
    const CalendarInterval b = CalendarInterval::FromBytes(second);
    return Held(CalendarInterval::Of(a.months + (sign * b.months), a.days + (sign * b.days),
                                     a.micros + (sign * b.micros)));
  });
}

Kernel SumKernel(const Rendering& call, int sign) {
  const DataType& left = call.arg(0).type;
  const DataType& right = call.arg(1).type;
  const std::optional<TimeZone> zone = ZoneArgument(call, 2);
  if (zone || (left.IsTimestamp() && right.Is(kCalendarInterval))) {
    return RowWise([sign, kind = right.kind(), zone = zone.value_or(TimeZone())](
                       Micros time, const Value& held) {
      const std::optional<CalendarInterval> length = AsCalendar(held, kind, sign);
      return length ? AddToTimestamp(time, *length, zone) : std::nullopt;
    });
  }
  if (right.Is(kCalendarInterval)) return CalendarSum(left, sign, IsTry(call));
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
    return OrOverflow(call, SumKernel(call, sign), {call.arg(0), call.arg(1)});
  };
}

Value NegateCalendar(const Value& held) { return Held(AsCalendar(held, kCalendarInterval, -1)); }

// Products.

/// A fraction of a month is dropped, and one of a day becomes time.
Kernel CalendarScaling(bool divides) {
  return RowWise([divides](std::string_view bytes, double factor) {
    if (divides && factor == 0) return Value();
    const CalendarInterval length = CalendarInterval::FromBytes(bytes);
    const auto scale = [&](std::int64_t part) {
      return divides ? static_cast<double>(part) / factor : static_cast<double>(part) * factor;
    };
    const double days = scale(length.days);
    const double micros =
        scale(length.micros) + (kMicrosPerDay * (days - static_cast<double>(Saturate(days))));
    const double below = std::floor(micros);
    return Held(CalendarInterval::Of(Saturate(scale(length.months)), Saturate(days),
                                     Saturate(micros - below >= 0.5 ? below + 1 : below)));
  });
}

/// An interval times a number or over one, rounded half up.
Kernel ScalingKernel(const Rendering& call, bool divides) {
  if (call.type().Is(kCalendarInterval)) return CalendarScaling(divides);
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

// Sequences.

/// Dates or timestamps along a zone's calendar. The arguments are the zone's name, the first, the
/// last, and perhaps a step.
class TimeSequence {
 public:
  explicit TimeSequence(const Rendering& call)
      : zone_(ZoneArgument(call, 0).value_or(TimeZone())),
        element_(call.type().element()),
        step_kind_(call.size() == 4 ? call.arg(3).type.kind() : kDayTimeInterval) {}

  Value operator()(const Row& args) const {
    if (std::ranges::any_of(args, &Value::IsNull)) return {};
    const Micros start = Instant(args[1]);
    const Micros stop = Instant(args[2]);
    const Value step =
        args.size() == 4 ? args[3] : Value{start <= stop ? kMicrosPerDay : -kMicrosPerDay};
    const Int128 length = RoughLength(step);
    if (length == 0 && start == stop) return {Row{args[1]}};
    Check(args, length, Int128{stop} - start);
    Row values;
    for (std::optional<Micros> next = start;
         next && (length > 0 ? *next <= stop : *next >= stop);) {
      values.push_back({element_.Is(kDate) ? zone_.DateAt(*next) : *next});
      const auto distance = AsCalendar(step, step_kind_, std::ssize(values));
      next = distance ? AddToTimestamp(start, *distance, zone_) : std::nullopt;
    }
    return {std::move(values)};
  }

 private:
  [[nodiscard]] Micros Instant(const Value& value) const {
    if (!element_.Is(kDate)) return value.AsInt();
    if (const std::optional<Micros> start = zone_.StartOfDay(value.AsInt())) return *start;
    throw Error(codes::kDatetimeOverflow,
                {.cause = fmt::format("no TIMESTAMP can hold {}", Show(value, element_)),
                 .remedy = "correct the date"});
  }

  /// With the shortest of months. Zero for a step that dates cannot take.
  [[nodiscard]] Int128 RoughLength(const Value& step) const {
    const auto [months, days, micros] =
        AsCalendar(step, step_kind_, 1).value_or(CalendarInterval());
    if (element_.Is(kDate) && months == 0 && days == 0) return 0;
    return (((Int128{months} * 28) + days) * kMicrosPerDay) + micros;
  }

  void Check(const Row& args, Int128 step, Int128 distance) const {
    constexpr std::int64_t kMostSteps = 10'000'000;
    if (step == 0 || (distance != 0 && (step > 0) != (distance > 0))) {
      throw Error(codes::kInvalidParameterValue,
                  {.cause = fmt::format("this step does not lead from {} to {}",
                                        Show(args[1], element_), Show(args[2], element_)),
                   .remedy = "give a step in that direction, of a day or more for dates"});
    }
    if (distance / step < kMostSteps) return;
    throw Error(codes::kLimitExceeded,
                {.cause = fmt::format("a sequence may have {} elements", WithThousands(kMostSteps)),
                 .remedy = "make rows instead, with range()"});
  }

  TimeZone zone_;
  DataType element_;
  TypeKind step_kind_;
};

std::string RenderTimeSequence(Rendering& call) {
  return call.Native(ValueWise(TimeSequence(call)));
}

}  // namespace

std::string RenderIntervalField(Rendering& call, const std::string& field) {
  if (call.arg(1).type.Is(kCalendarInterval)) {
    const auto extract = [field](std::string_view bytes) {
      return CalendarField(CalendarInterval::FromBytes(bytes), field);
    };
    return call.Native(NeverFails(RowWise(extract)), {call.arg(1)}, call.type());
  }
  if (field == "year") return call.Expand("$1 // 12");
  if (field == "month") return call.Expand("$1 % 12");
  if (field == "day") return call.Expand(fmt::format("$1 // {}", kMicrosPerDay));
  if (field == "hour") return call.Expand(fmt::format("$1 // {} % 24", kMicrosPerHour));
  if (field == "minute") return call.Expand(fmt::format("$1 // {} % 60", kMicrosPerMinute));
  return call.Expand("CAST($1 % 60000000 AS DECIMAL(8, 0)) * 0.000001");
}

std::vector<Function> IntervalFunctions() {
  return {
      {"make_ym_interval", OrOverflow(RowWise(YearMonthOfFields))},
      {"make_dt_interval", OrOverflow(RowWise(DayTimeOfFields))},
      {"make_interval", OrOverflow(RowWise(CalendarOfFields))},
      {"try_make_interval", OrOverflow(RowWise(CalendarOfFields))},
      {"interval-length", Template("$0")},
      {"temporal+", Sum(1)},
      {"temporal-", Sum(-1)},
      {"temporal*", RenderIntervalProduct},
      {"temporal/", RenderIntervalQuotient},
      {"temporal-div", RenderIntervalDiv},
      {"try_temporal+", Sum(1)},
      {"try_temporal-", Sum(-1)},
      {"try_temporal*", RenderIntervalProduct},
      {"try_temporal/", RenderIntervalQuotient},
      {"try_temporal-div", RenderIntervalDiv},
      {"temporal-negative", OrOverflow(RowWise(NegateCalendar))},
      {"temporal-sequence", RenderTimeSequence},
  };
}

}  // namespace weir::engine::duck::functions
