#include "flows/views/adjustable.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "base/decimal.h"
#include "plan/coercion.h"
#include "plan/functions.h"
#include "plan/inspect.h"

namespace weir::flows::views {
namespace {

using plan::AggregateCall;
using plan::ExprPtr;
using plan::MakeCall;

/// Spark's sum of two decimals of the greatest precision keeps no more digits after the point.
constexpr int kSafeScale = 6;
constexpr int kCountDigits = 12;

ExprPtr CastTo(const ExprPtr& value, const DataType& type) {
  return plan::MakeCast(value, type, {});
}

bool IsExactSum(const DataType& type) {
  return type.IsIntegral() ||
         (type.Is(TypeKind::kDecimal) &&
          (type.precision() < kMaxDecimalPrecision || type.scale() <= kSafeScale));
}

class Splitter {
 public:
  Splitter() { Add({.name = "count"}, TypeKind::kLong); }

  /// The value of `expr` from the functions that it adds; null if it cannot be adjusted.
  ExprPtr Split(const ExprPtr& expr) {
    const AggregateCall& call = *expr->As<AggregateCall>();
    if (call.distinct || !call.order_by.empty()) return nullptr;
    const bool is_extreme = (call.name == "min" || call.name == "max") && !expr->type.IsNested();
    if (is_extreme || call.name == "count" || call.name == "count_if")
      return Ref(columns_[Add(call, expr->type, expr->location)]);
    if (call.name == "sum") return IsExactSum(expr->type) ? Sum(call, *expr).first : nullptr;
    if (call.name != "avg") return nullptr;

    AggregateCall sum = call;
    sum.name = "sum";
    ExprPtr& value = sum.args.at(0);
    if (value->type.Is(TypeKind::kLong)) value = CastTo(value, plan::DecimalTypeFor(value->type));
    if (!HasExactMean(value->type)) return nullptr;
    const auto [total, count] = Sum(sum, *MakeCall("sum", {value}, expr->location));
    return Mean(total, MakeCall("nullif", {count, plan::LongLiteral(0)}), expr->type);
  }

  [[nodiscard]] const std::vector<ExprPtr>& functions() const { return functions_; }
  [[nodiscard]] const Columns& columns() const { return columns_; }
  [[nodiscard]] const std::vector<std::size_t>& counts() const { return counts_; }

 private:
  /// A sum is NULL once its last value has gone, which only a count can show.
  std::pair<ExprPtr, ExprPtr> Sum(const AggregateCall& call, const plan::Expr& like) {
    const std::size_t count =
        Add({.name = "count", .args = call.args, .filter = call.filter}, TypeKind::kLong);
    const std::size_t sum = Add(call, like.type, like.location);
    counts_[sum] = count;
    return {Ref(columns_[sum]), Ref(columns_[count])};
  }

  std::size_t Add(const AggregateCall& call, const DataType& type, const Location& location = {}) {
    const ExprPtr expr = plan::MakeExpr(call, type, location);
    const std::size_t number = numbering_.NumberOf(expr);
    for (std::size_t i = 0; i < functions_.size(); ++i) {
      if (numbering_.NumberOf(functions_[i]) == number) return i;
    }
    functions_.push_back(expr);
    columns_.push_back(plan::NewColumn(call.name, type));
    counts_.push_back(0);
    return functions_.size() - 1;
  }

  plan::ExprNumbering numbering_;
  std::vector<ExprPtr> functions_;
  Columns columns_;
  std::vector<std::size_t> counts_;
};

}  // namespace

bool HasExactMean(const DataType& type) {
  return type.IsIntegral() ||
         (type.Is(TypeKind::kDecimal) && type.precision() + kCountDigits < kMaxDecimalPrecision &&
          type.scale() <= kSafeScale);
}

ExprPtr Mean(const ExprPtr& sum, const ExprPtr& count, const DataType& type) {
  const auto divide = [](const ExprPtr& a, const ExprPtr& b) {
    return MakeCall("/", {CastTo(a, TypeKind::kDouble), CastTo(b, TypeKind::kDouble)});
  };
  if (type.Is(TypeKind::kDouble)) return divide(sum, count);
  const int scale = sum->type.scale();
  // Spark averages small decimals as doubles.
  if (type.precision() <= std::numeric_limits<double>::digits10) {
    const ExprPtr unit = plan::MakeLiteral({PowerOfTen(scale)}, DataType::Decimal(scale + 1, 0));
    return CastTo(divide(divide(MakeCall("*", {sum, unit}), count), unit), type);
  }
  // The remainder is small, so its quotient has digits to spare, and is rounded only once.
  const ExprPtr divisor = CastTo(count, DataType::Decimal(kCountDigits, 0));
  const ExprPtr rest = MakeCall("%", {sum, divisor});
  const ExprPtr whole = MakeCall("/", {MakeCall("-", {sum, rest}), divisor});
  return CastTo(MakeCall("+", {CastTo(whole, type), CastTo(MakeCall("/", {rest, divisor}), type)}),
                type);
}

std::optional<Adjustable> MakeAdjustable(const plan::PlanPtr& aggregate) {
  const plan::Aggregate& original = *aggregate->As<plan::Aggregate>();
  if (!original.sets.empty()) return std::nullopt;
  Columns output(aggregate->output.begin(), aggregate->output.begin() + std::ssize(original.keys));
  plan::Project values;
  for (const plan::Column& key : output) values.exprs.push_back(Ref(key));
  Splitter splitter;
  for (const ExprPtr& function : original.aggregates) {
    if (!values.exprs.emplace_back(splitter.Split(function))) return std::nullopt;
  }
  output.insert(output.end(), splitter.columns().begin(), splitter.columns().end());
  const plan::PlanPtr split =
      plan::MakePlan(plan::Aggregate{.keys = original.keys, .aggregates = splitter.functions()},
                     aggregate->inputs, output, aggregate->location);
  return Adjustable{.aggregate = split,
                    .counts = splitter.counts(),
                    .original = plan::MakePlan(values, {split}, aggregate->output)};
}

bool IsRepeatable(const plan::Expr& aggregate) {
  constexpr std::array kOfSets = {
      "count",  "count_if", "min",    "max",        "bool_and",        "bool_or",        "bit_and",
      "bit_or", "bit_xor",  "median", "percentile", "percentile_cont", "percentile_disc"};
  const AggregateCall& call = *aggregate.As<AggregateCall>();
  if (call.name == "sum" || call.name == "avg") return !call.args.at(0)->type.IsFloating();
  return std::ranges::count(kOfSets, call.name) > 0;
}

bool ShowsOrder(const plan::Expr& aggregate) {
  constexpr std::array kInOrder = {"first", "last", "collect_list", "collect_set", "listagg"};
  const AggregateCall& call = *aggregate.As<AggregateCall>();
  return call.order_by.empty() && std::ranges::count(kInOrder, call.name) > 0;
}

}  // namespace weir::flows::views
