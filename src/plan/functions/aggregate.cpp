// Aggregate and window functions.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "plan/coercion.h"
#include "plan/functions/table.h"
#include "plan/inspect.h"

namespace weir::plan::functions {
namespace {

/// Digits that a sum of decimals gains, and that their average gains after the point.
constexpr int kSumDigits = 10;
constexpr int kAverageDigits = 4;

Resolver Returning(std::vector<Parameter> parameters, DataType result) {
  return [parameters = std::move(parameters), result = std::move(result)](Binding& call) {
    call.Expect(parameters);
    return call.AggregateResult(result);
  };
}

Resolver ReturningItsInput(Parameter parameter) {
  return [parameter = std::move(parameter)](Binding& call) {
    call.Expect({parameter});
    return call.AggregateResult(call.type(0));
  };
}

DataType Widened(const DataType& type, int precision, int scale) {
  return DataType::Decimal(std::min(type.precision() + precision, kMaxDecimalPrecision),
                           std::min(type.scale() + scale, kMaxDecimalPrecision));
}

DataType ExpectSummable(Binding& call) {
  call.ExpectCount(1, 1);
  if (!call.type(0).IsInterval()) call.Expect({Numeric()});
  return call.type(0);
}

ExprPtr ResolveSum(Binding& call) {
  const DataType type = ExpectSummable(call);
  if (type.Is(kDecimal)) return call.AggregateResult(Widened(type, kSumDigits, 0));
  if (type.IsInterval()) return call.AggregateResult(type);
  return call.AggregateResult(type.IsIntegral() ? kLong : kDouble);
}

ExprPtr ResolveAverage(Binding& call) {
  const DataType type = ExpectSummable(call);
  if (type.Is(kDecimal)) return call.AggregateResult(Widened(type, kAverageDigits, kAverageDigits));
  return call.AggregateResult(type.IsInterval() ? type.kind() : kDouble);
}

/// For one value, chosen by the order of the last of `count` arguments.
Resolver ChosenByOrder(std::size_t count) {
  return [count](Binding& call) {
    call.ExpectCount(count, count);
    call.ExpectOrderable(call.type(count - 1));
    return call.AggregateResult(call.type(0));
  };
}

ExprPtr ResolveFirstOrLast(Binding& call) {
  call.Expect({Any(), Optional(Exactly(kBoolean))});
  AggregateCall aggregate = call.AsAggregate();
  if (call.size() == 2 && call.RequiredConstant(1).AsBool()) aggregate.ignore_nulls = true;
  aggregate.args.resize(1);
  return MakeExpr(std::move(aggregate), call.type(0), call.location());
}

ExprPtr ResolveCollect(Binding& call) {
  call.ExpectCount(1, 1);
  if (call.name() == "collect_set") call.ExpectOrderable(call.type(0));
  return call.AggregateResult(DataType::Array(call.type(0)));
}

ExprPtr ResolveApproxCount(Binding& call) {
  call.Expect({Any(), Optional(kDouble)});
  call.args().resize(1);
  return call.AggregateResult(kLong);
}

ExprPtr ResolveListAgg(Binding& call) {
  call.Expect({OneOf({kString, kBinary}), Optional(Exactly(kString))});
  if (call.type(0).Is(kBinary)) {
    call.Fail(codes::kUnsupported, fmt::format("{} of BINARY is not supported", call.site().name),
              "CAST the values to STRING");
  }
  ExprNumbering numbering;
  const auto is_other = [&](const SortKey& key) {
    return numbering.NumberOf(key.expr) != numbering.NumberOf(call.arg(0));
  };
  if (call.site().distinct && std::ranges::any_of(call.site().within_group, is_other)) {
    call.Fail(codes::kTypeMismatch,
              fmt::format("{} with DISTINCT can be ordered only by its text", call.site().name),
              "write the same STRING expression in both places");
  }
  const Value delimiter = call.size() == 2 ? call.Constant(1) : Value();
  call.args() = {call.arg(0), StringLiteral(delimiter.IsNull() ? "" : delimiter.AsString())};
  return call.AggregateResult(kString);
}

/// Makes the argument at `index` a literal: a fraction, or an array of them.
void ExpectFractions(Binding& call, std::size_t index) {
  const bool is_array = call.type(index).Is(kArray);
  call.CastArg(index, is_array ? DataType::Array(kDouble) : kDouble);
  const Value value = call.RequiredConstant(index);
  const Row fractions = is_array ? value.AsList() : Row{value};
  const auto is_fraction = [](const Value& number) {
    return !number.IsNull() && number.AsDouble() >= 0 && number.AsDouble() <= 1;
  };
  if (fractions.empty() || !std::ranges::all_of(fractions, is_fraction)) {
    call.Fail(codes::kTypeMismatch,
              fmt::format("{} needs fractions from 0 to 1, not {}", call.site().name,
                          FormatValue(value, call.type(index))),
              "write 0.95 for the 95th percentile");
  }
  call.args()[index] = MakeLiteral(value, call.type(index));
}

/// Plans hold percentiles as `name(value, fractions)`.
ExprPtr Percentile(Binding& call, std::string name, const DataType& type) {
  ExpectFractions(call, 1);
  AggregateCall aggregate = call.AsAggregate();
  aggregate.name = std::move(name);
  aggregate.args.resize(2);
  aggregate.order_by.clear();
  return MakeExpr(std::move(aggregate), call.type(1).Is(kArray) ? DataType::Array(type) : type,
                  call.location());
}

ExprPtr ResolvePercentile(Binding& call) {
  if (call.size() == 3) {
    call.Fail(codes::kUnsupported, "percentile with a frequency is not supported",
              "repeat each value that many times, with explode(array_repeat(...))");
  }
  call.Expect({kDouble, Any()});
  return Percentile(call, "percentile", kDouble);
}

ExprPtr ResolveMedian(Binding& call) {
  call.ExpectCount(1, 1);
  call.args().push_back(MakeLiteral({0.5}, kDouble));
  return ResolvePercentile(call);
}

ExprPtr ResolveApproxPercentile(Binding& call) {
  call.ExpectCount(2, 3);
  const DataType type = call.type(0);
  if (!type.Is(kDate) && !type.IsTimestamp() && !type.IsInterval()) {
    call.Expect({Numeric(), Any(), Optional(Integral())});
  }
  return Percentile(call, "percentile_disc", call.type(0));
}

ExprPtr ResolveOrderedPercentile(Binding& call) {
  const std::vector<SortKey>& order = call.site().within_group;
  if (order.size() != 1 || call.site().distinct) {
    call.Fail(codes::kTypeMismatch,
              fmt::format("{} needs one value to order by, and no DISTINCT", call.name()),
              fmt::format("write {}(0.5) WITHIN GROUP (ORDER BY value)", call.name()));
  }
  call.Expect({kDouble});
  call.args().insert(call.args().begin(), order.front().expr);
  call.Expect({kDouble, kDouble});
  const std::string name = call.name() == "percentile_cont" ? "percentile" : call.name();
  if (!order.front().descending) return Percentile(call, name, kDouble);
  // Subtracting from zero reverses the order, and makes no negative zero.
  const ExprPtr zero = MakeLiteral({0.0}, kDouble);
  call.args()[0] = call.Rewrite("-", {zero, call.arg(0)});
  return call.Rewrite("-", {zero, Percentile(call, name, kDouble)});
}

void ExpectPositive(Binding& call, std::size_t index) {
  const Value value = call.RequiredConstant(index);
  if (value.AsInt() <= 0) {
    call.Fail(codes::kTypeMismatch,
              fmt::format("{} needs a positive number, not {}", call.name(), value.AsInt()),
              "count from 1");
  }
}

ExprPtr ResolveNtile(Binding& call) {
  if (call.size() == 0) call.args().push_back(IntLiteral(1));
  call.Expect({Exactly(kInt)});
  ExpectPositive(call, 0);
  return call.AggregateResult(kInt);
}

ExprPtr ResolveNthValue(Binding& call) {
  call.Expect({Any(), kInt});
  ExpectPositive(call, 1);
  return call.AggregateResult(call.type(0));
}

ExprPtr ResolveOffset(Binding& call) {
  call.Expect({Any(), Optional(kInt), Optional(Any())});
  if (call.size() == 1) call.args().push_back(IntLiteral(1));
  if (call.size() == 2) call.args().push_back(NullOf(call.type(0)));
  call.args()[1] = MakeLiteral(call.RequiredConstant(1), kInt);
  if (!call.type(2).Is(kString) && !CanStoreAssign(call.type(2), call.type(0))) {
    call.Mismatch(2, TypeName(call.type(0)));
  }
  call.CastArg(2, call.type(0));
  return call.AggregateResult(call.type(0));
}

Function Aggregate(std::string_view names, Resolver resolve) {
  return {.names = names, .resolve = std::move(resolve), .kind = FunctionKind::kAggregate};
}

Function Window(std::string_view names, Resolver resolve) {
  return {.names = names, .resolve = std::move(resolve), .kind = FunctionKind::kWindow};
}

Function IgnoringNulls(Function function) {
  function.takes_ignore_nulls = true;
  return function;
}

Function WithinGroup(Function function) {
  function.takes_within_group = true;
  return function;
}

}  // namespace

std::vector<Function> AggregateFunctions() {
  const Resolver statistic = Returning({kDouble}, kDouble);
  const Resolver paired_statistic = Returning({kDouble, kDouble}, kDouble);
  return {
      Aggregate("count", Returning({Repeated(Any())}, kLong)),
      Aggregate("count_if", Returning({kBoolean}, kLong)),
      Aggregate("approx_count_distinct", ResolveApproxCount),
      Aggregate("sum", ResolveSum),
      Aggregate("try_sum", ResolveSum),
      Aggregate("avg mean", ResolveAverage),
      Aggregate("try_avg", ResolveAverage),
      Aggregate("min", ChosenByOrder(1)),
      Aggregate("max", ChosenByOrder(1)),
      Aggregate("min_by", ChosenByOrder(2)),
      Aggregate("max_by", ChosenByOrder(2)),
      Aggregate("mode", ChosenByOrder(1)),
      IgnoringNulls(Aggregate("first first_value any_value", ResolveFirstOrLast)),
      IgnoringNulls(Aggregate("last last_value", ResolveFirstOrLast)),
      Aggregate("collect_list array_agg", ResolveCollect),
      Aggregate("collect_set", ResolveCollect),
      WithinGroup(Aggregate("listagg string_agg", ResolveListAgg)),
      Aggregate("bool_and every", Returning({kBoolean}, kBoolean)),
      Aggregate("bool_or some any", Returning({kBoolean}, kBoolean)),
      Aggregate("bit_and", ReturningItsInput(Integral())),
      Aggregate("bit_or", ReturningItsInput(Integral())),
      Aggregate("bit_xor", ReturningItsInput(Integral())),

      Aggregate("stddev_samp stddev std", statistic),
      Aggregate("stddev_pop", statistic),
      Aggregate("var_samp variance", statistic),
      Aggregate("var_pop", statistic),
      Aggregate("skewness", statistic),
      Aggregate("kurtosis", statistic),
      Aggregate("corr", paired_statistic),
      Aggregate("covar_samp", paired_statistic),
      Aggregate("covar_pop", paired_statistic),
      Aggregate("median", ResolveMedian),
      Aggregate("percentile", ResolvePercentile),
      Aggregate("percentile_approx approx_percentile", ResolveApproxPercentile),
      WithinGroup(Aggregate("percentile_cont", ResolveOrderedPercentile)),
      WithinGroup(Aggregate("percentile_disc", ResolveOrderedPercentile)),

      Window("row_number", Returning({}, kInt)),
      Window("rank", Returning({}, kInt)),
      Window("dense_rank", Returning({}, kInt)),
      Window("percent_rank", Returning({}, kDouble)),
      Window("cume_dist", Returning({}, kDouble)),
      Window("ntile", ResolveNtile),
      IgnoringNulls(Window("nth_value", ResolveNthValue)),
      IgnoringNulls(Window("lag", ResolveOffset)),
      IgnoringNulls(Window("lead", ResolveOffset)),
  };
}

}  // namespace weir::plan::functions
