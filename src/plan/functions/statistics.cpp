// Percentiles, regression and summaries. What no engine has is a scalar function, whose name ends
// in
// `-of`, of the collected values.

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "base/number_parse.h"
#include "plan/functions/aggregate.h"

namespace weir::plan::functions {
namespace {

/// The aggregate `name` of `args`, over the rows of `call`.
ExprPtr OverSameRows(const Binding& call, std::string name, std::vector<ExprPtr> args) {
  return ResolveCall({.name = std::move(name),
                      .args = std::move(args),
                      .distinct = call.site().distinct,
                      .filter = call.site().filter,
                      .location = call.location()},
                     call.session());
}

ExprPtr Summary(const Binding& call, std::string name, std::vector<ExprPtr> args, DataType type) {
  return MakeExpr(Call{std::move(name), std::move(args)}, std::move(type), call.location());
}

/// The one key of WITHIN GROUP, which becomes the first argument.
SortKey TakeOrderedValue(Binding& call) {
  const std::vector<SortKey>& order = call.site().within_group;
  if (order.size() != 1 || call.site().distinct) {
    call.Fail(codes::kTypeMismatch,
              fmt::format("{} needs one value to order by, and no DISTINCT", call.name()),
              "write WITHIN GROUP (ORDER BY value) after it");
  }
  call.args().insert(call.args().begin(), order.front().expr);
  return order.front();
}

// Percentiles.

/// Makes the argument at `index` a literal: a fraction, or an array of them.
void ExpectFractions(Binding& call, std::size_t index) {
  const bool is_array = call.type(index).Is(kArray);
  if (call.type(index).Is(kString)) {
    const std::optional<double> number = ParseSparkDouble(call.RequiredConstant(index).AsString());
    if (!number) call.Mismatch(index, "a number");
    call.args()[index] = MakeLiteral({*number}, kDouble);
  }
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

/// The general form: `percentile-of(array of {value, frequency}, fractions, discrete, descending)`.
ExprPtr WeightedPercentile(Binding& call, bool discrete, bool descending) {
  const bool of_intervals = call.type(0).IsInterval();
  if (call.size() == 2) call.args().push_back(LongLiteral(1));
  call.Expect({of_intervals ? Any() : kDouble, Any(), Integral()});
  call.CastArg(2, kLong);
  ExpectFractions(call, 1);
  const ExprPtr pair = call.Rewrite(
      "named_struct", {StringLiteral("value"), call.arg(0), StringLiteral("times"), call.arg(2)});
  const DataType type = call.type(0).kind();
  return Summary(call, "percentile-of",
                 {OverSameRows(call, "collect_list", {pair}), call.arg(1), BoolLiteral(discrete),
                  BoolLiteral(descending)},
                 call.type(1).Is(kArray) ? DataType::Array(type) : type);
}

ExprPtr ResolvePercentile(Binding& call) {
  call.ExpectCount(2, 3);
  if (call.size() == 3 || call.type(0).IsInterval()) return WeightedPercentile(call, false, false);
  call.Expect({kDouble, Any()});
  return Percentile(call, "percentile", kDouble);
}

ExprPtr ResolveMedian(Binding& call) {
  call.ExpectCount(1, 1);
  call.args().push_back(MakeLiteral({0.5}, kDouble));
  return ResolvePercentile(call);
}

bool IsOnTimeLine(const DataType& type) {
  return type.Is(kDate) || type.IsTimestamp() || type.IsInterval();
}

ExprPtr ResolveApproxPercentile(Binding& call) {
  call.ExpectCount(2, 3);
  call.Expect({IsOnTimeLine(call.type(0)) ? Any() : Numeric(), Any(), Optional(Integral())});
  const std::int64_t accuracy = call.size() == 3 ? call.RequiredConstant(2).AsInt() : 1;
  if (accuracy <= 0 || accuracy > std::numeric_limits<std::int32_t>::max()) {
    call.Mismatch(2, "a positive INT");
  }
  return Percentile(call, "percentile_disc", call.type(0));
}

ExprPtr ResolveOrderedPercentile(Binding& call) {
  call.ExpectCount(1, 1);
  const bool descending = TakeOrderedValue(call).descending;
  const bool discrete = call.name() == "percentile_disc";
  if (call.type(0).IsInterval() || (descending && call.type(1).Is(kArray))) {
    return WeightedPercentile(call, discrete, descending);
  }
  call.Expect({kDouble, Any()});
  const std::string name = discrete ? call.name() : "percentile";
  if (!descending) return Percentile(call, name, kDouble);
  // Subtracting from zero reverses the order, and makes no negative zero.
  const ExprPtr zero = MakeLiteral({0.0}, kDouble);
  call.args()[0] = call.Rewrite("-", {zero, call.arg(0)});
  return call.Rewrite("-", {zero, Percentile(call, name, kDouble)});
}

// Regression.

/// The statistics of the rows in which neither `y` nor `x` is NULL.
class Regression {
 public:
  Regression(Binding& call, const Parameter& parameter) : call_(call) {
    call.Expect({parameter, parameter});
    if (call.site().distinct) {
      call.Fail(codes::kUnsupported, fmt::format("{} with DISTINCT is not supported", call.name()),
                "select the distinct pairs in a subquery");
    }
  }

  [[nodiscard]] ExprPtr OfY(const char* aggregate) const { return OfOne(aggregate, 0); }
  [[nodiscard]] ExprPtr OfX(const char* aggregate) const { return OfOne(aggregate, 1); }
  [[nodiscard]] ExprPtr OfBoth(const char* aggregate) const {
    return OverSameRows(call_, aggregate, call_.args());
  }
  [[nodiscard]] ExprPtr Total(const ExprPtr& mean) const {
    return call_.Rewrite("*", {mean, OfBoth("count")});
  }
  [[nodiscard]] ExprPtr Slope() const {
    return call_.Rewrite("try_divide", {OfBoth("covar_pop"), OfX("var_pop")});
  }

 private:
  [[nodiscard]] ExprPtr OfOne(const char* aggregate, std::size_t index) const {
    const ExprPtr has_other = call_.Rewrite("isnotnull", {call_.arg(1 - index)});
    return OverSameRows(call_, aggregate, {call_.Rewrite("case", {has_other, call_.arg(index)})});
  }

  Binding& call_;
};

ExprPtr ResolveRegressionCount(Binding& call) {
  call.Expect({Numeric(), Numeric()});
  return OverSameRows(call, "count", call.args());
}

ExprPtr ResolveRegressionMean(Binding& call) {
  const Regression pairs(call, Numeric());
  return call.name() == "regr_avgx" ? pairs.OfX("avg") : pairs.OfY("avg");
}

ExprPtr ResolveRegressionSum(Binding& call) {
  const Regression pairs(call, kDouble);
  if (call.name() == "regr_sxy") return pairs.Total(pairs.OfBoth("covar_pop"));
  return pairs.Total(call.name() == "regr_sxx" ? pairs.OfX("var_pop") : pairs.OfY("var_pop"));
}

ExprPtr ResolveSlope(Binding& call) { return Regression(call, kDouble).Slope(); }

ExprPtr ResolveIntercept(Binding& call) {
  const Regression pairs(call, kDouble);
  return call.Rewrite("-",
                      {pairs.OfY("avg"), call.Rewrite("*", {pairs.Slope(), pairs.OfX("avg")})});
}

ExprPtr ResolveDetermination(Binding& call) {
  const Regression pairs(call, kDouble);
  const ExprPtr of_x = pairs.Total(pairs.OfX("var_pop"));
  const ExprPtr of_y = pairs.Total(pairs.OfY("var_pop"));
  const ExprPtr spread = call.Rewrite("sqrt", {call.Rewrite("*", {of_x, of_y})});
  const ExprPtr r = call.Rewrite("try_divide", {pairs.Total(pairs.OfBoth("covar_pop")), spread});
  const auto is_zero = [&](const ExprPtr& sum) { return call.Rewrite("=", {sum, IntLiteral(0)}); };
  return call.Rewrite("case", {is_zero(of_x), NullOf(kDouble), is_zero(of_y),
                               MakeLiteral({1.0}, kDouble), call.Rewrite("*", {r, r})});
}

// Summaries.

ExprPtr ResolveMode(Binding& call) {
  bool takes_least = true;
  if (call.size() == 0 || !call.site().within_group.empty()) {
    call.ExpectCount(0, 0);
    takes_least = !TakeOrderedValue(call).descending;
  } else {
    call.Expect({Any(), Optional(Exactly(kBoolean))});
    call.ExpectOrderable(call.type(0));
    if (call.size() == 1 || !call.RequiredConstant(1).AsBool()) {
      call.args().resize(1);
      return call.AggregateResult(call.type(0));
    }
  }
  return Summary(call, "mode-of",
                 {OverSameRows(call, "collect_list", {call.arg(0)}), BoolLiteral(takes_least)},
                 call.type(0));
}

ExprPtr ResolveHistogram(Binding& call) {
  call.ExpectCount(2, 2);
  call.Expect({IsOnTimeLine(call.type(0)) ? Any() : Numeric(), kInt});
  const Value bins = call.RequiredConstant(1);
  if (bins.AsInt() < 2) call.Mismatch(1, "2 or more");
  return Summary(call, "histogram-of",
                 {OverSameRows(call, "collect_list", {call.arg(0)}), MakeLiteral(bins, kInt)},
                 DataType::Array(DataType::Struct({{"x", call.type(0)}, {"y", kDouble}})));
}

Resolver BitmapOf(Parameter parameter) {
  return [parameter = std::move(parameter)](Binding& call) {
    call.Expect({parameter});
    return Summary(call, call.name() + "-of", {OverSameRows(call, "collect_set", call.args())},
                   kBinary);
  };
}

}  // namespace

std::vector<Function> StatisticsFunctions() {
  return {
      Aggregate("median", ResolveMedian),
      Aggregate("percentile", ResolvePercentile),
      Aggregate("percentile_approx approx_percentile", ResolveApproxPercentile),
      WithinGroup(Aggregate("percentile_cont", ResolveOrderedPercentile)),
      WithinGroup(Aggregate("percentile_disc", ResolveOrderedPercentile)),

      Aggregate("regr_count", ResolveRegressionCount),
      Aggregate("regr_avgx", ResolveRegressionMean),
      Aggregate("regr_avgy", ResolveRegressionMean),
      Aggregate("regr_sxx", ResolveRegressionSum),
      Aggregate("regr_sxy", ResolveRegressionSum),
      Aggregate("regr_syy", ResolveRegressionSum),
      Aggregate("regr_slope", ResolveSlope),
      Aggregate("regr_intercept", ResolveIntercept),
      Aggregate("regr_r2", ResolveDetermination),

      WithinGroup(Aggregate("mode", ResolveMode)),
      Aggregate("histogram_numeric", ResolveHistogram),
      Aggregate("bitmap_construct_agg", BitmapOf(kLong)),
      Aggregate("bitmap_or_agg", BitmapOf(Exactly(kBinary))),
      Aggregate("bitmap_and_agg", BitmapOf(Exactly(kBinary))),
  };
}

}  // namespace weir::plan::functions
