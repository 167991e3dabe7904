// Aggregate and window functions.

#include "plan/functions/aggregate.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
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
  if (call.type(0).Is(kTimestamp)) call.CastArg(0, kDouble);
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
  if (call.size() == 1) return call.AggregateResult(kLong);
  const double deviation = call.RequiredConstant(1).AsDouble();
  const double bits = std::ceil(2 * std::log(1.106 / deviation) / std::numbers::ln2);
  if (!(bits >= 4 && bits <= 30)) {
    call.Fail(codes::kInvalidParameterValue,
              fmt::format("{} cannot have the deviation {}", call.name(), FormatDouble(deviation)),
              "use one from 0.0001 to 0.39");
  }
  call.args()[1] = IntLiteral(static_cast<int>(bits));
  if (bits == kDefaultCountingBits) call.args().resize(1);
  return call.AggregateResult(kLong);
}

/// Joins the values as hexadecimal text, which sorts as their bytes do.
ExprPtr ListBytes(Binding& call) {
  AggregateCall aggregate = call.AsAggregate();
  aggregate.args.front() = call.Rewrite("hex", {call.arg(0)});
  if (aggregate.distinct) {
    for (SortKey& key : aggregate.order_by) key.expr = aggregate.args.front();
  }
  const Value bytes = call.Constant(1);
  std::string delimiter;
  for (const char byte : bytes.AsString()) {
    delimiter += fmt::format("{:02X}", static_cast<unsigned char>(byte));
  }
  aggregate.args.back() = StringLiteral(delimiter);
  return call.Rewrite("unhex", {MakeExpr(std::move(aggregate), kString, call.location())});
}

ExprPtr ResolveListAgg(Binding& call) {
  call.ExpectCount(1, 2);
  const TypeKind kind = call.type(0).Is(kBinary) ? kBinary : kString;
  call.Expect({kind, Optional(Exactly(kind))});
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
  call.args() = {call.arg(0),
                 MakeLiteral(delimiter.IsNull() ? Value{std::string()} : delimiter, kind)};
  return kind == kBinary ? ListBytes(call) : call.AggregateResult(kString);
}

ExprPtr ResolveCorrelation(Binding& call) {
  call.Expect({kDouble, kDouble});
  AggregateCall aggregate = call.AsAggregate();
  if (!call.session().settings.ansi) aggregate.name = "try_corr";
  return MakeExpr(std::move(aggregate), kDouble, call.location());
}

/// Spark takes arguments, and ranks by the window's order all the same.
Resolver Ranking(DataType type) {
  return [type = std::move(type)](Binding& call) {
    call.args().clear();
    return call.AggregateResult(type);
  };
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

Function Window(std::string_view names, Resolver resolve) {
  return {.names = names, .resolve = std::move(resolve), .kind = FunctionKind::kWindow};
}

Function IgnoringNulls(Function function) {
  function.takes_ignore_nulls = true;
  return function;
}

}  // namespace

Function Aggregate(std::string_view names, Resolver resolve) {
  return {.names = names, .resolve = std::move(resolve), .kind = FunctionKind::kAggregate};
}

Function WithinGroup(Function function) {
  function.takes_within_group = true;
  return function;
}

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
      Aggregate("product-of", statistic),  // PySpark has it, and SQL does not.
      Aggregate("stddev_pop", statistic),
      Aggregate("var_samp variance", statistic),
      Aggregate("var_pop", statistic),
      Aggregate("skewness", statistic),
      Aggregate("kurtosis", statistic),
      Aggregate("corr", ResolveCorrelation),
      Aggregate("covar_samp", paired_statistic),
      Aggregate("covar_pop", paired_statistic),

      Window("row_number", Returning({}, kInt)),
      Window("rank", Ranking(kInt)),
      Window("dense_rank", Ranking(kInt)),
      Window("percent_rank", Ranking(kDouble)),
      Window("cume_dist", Returning({}, kDouble)),
      Window("ntile", ResolveNtile),
      IgnoringNulls(Window("nth_value", ResolveNthValue)),
      IgnoringNulls(Window("lag", ResolveOffset)),
      IgnoringNulls(Window("lead", ResolveOffset)),
  };
}

}  // namespace weir::plan::functions
