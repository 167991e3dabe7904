// Arithmetic, comparison and logic.

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <string>
#include <utility>

#include "plan/coercion.h"
#include "plan/functions/legacy.h"
#include "plan/functions/table.h"

namespace weir::plan::functions {
namespace {

/// Fraction digits that arithmetic keeps, however many integer digits the result may need.
constexpr int kMinimumScale = 6;

using DecimalRule = DataType (*)(const DataType&, const DataType&);

int IntegerDigits(const DataType& type) { return type.precision() - type.scale(); }

DataType BoundedDecimal(int integer_digits, int scale) {
  if (integer_digits + scale <= kMaxDecimalPrecision) {
    return DataType::Decimal(integer_digits + scale, scale);
  }
  return DataType::Decimal(kMaxDecimalPrecision, std::max(kMaxDecimalPrecision - integer_digits,
                                                          std::min(scale, kMinimumScale)));
}

DataType SumType(const DataType& a, const DataType& b) {
  return BoundedDecimal(std::max(IntegerDigits(a), IntegerDigits(b)) + 1,
                        std::max(a.scale(), b.scale()));
}

DataType ProductType(const DataType& a, const DataType& b) {
  return BoundedDecimal(IntegerDigits(a) + IntegerDigits(b) + 1, a.scale() + b.scale());
}

DataType QuotientType(const DataType& a, const DataType& b) {
  return BoundedDecimal(IntegerDigits(a) + b.scale(),
                        std::max(kMinimumScale, a.scale() + b.precision() + 1));
}

DataType RemainderType(const DataType& a, const DataType& b) {
  return BoundedDecimal(std::min(IntegerDigits(a), IntegerDigits(b)),
                        std::max(a.scale(), b.scale()));
}

bool IsTemporal(const DataType& type) {
  return type.Is(kDate) || type.IsTimestamp() || type.IsInterval() || type.Is(kCalendarInterval);
}

bool IsLegacy(const Binding& call) { return !call.session().settings.ansi; }

[[noreturn]] void RefuseOperands(const Binding& call) {
  call.Fail(codes::kTypeMismatch,
            fmt::format("'{}' cannot be applied to {} and {}", call.site().name,
                        TypeName(call.type(0)), TypeName(call.type(1))),
            call.name() == "+" && call.type(0).Is(kString)
                ? "join text with ||, or CAST it to a number"
                : "CAST the operands to types that it takes");
}

/// Beside a decimal, an integer literal has only the digits that it is written with.
void PromoteToDecimal(Binding& call, std::size_t index) {
  const DataType type = call.type(index);
  if (!type.IsIntegral() || !call.type(1 - index).Is(kDecimal)) return;
  const auto* literal = call.arg(index)->As<Literal>();
  if (literal == nullptr || literal->value.IsNull() || type.Is(kByte)) {
    call.CastArg(index, DecimalTypeFor(type));
    return;
  }
  const std::int64_t value = literal->value.AsInt();
  const int digits = static_cast<int>(std::to_string(value).size()) - (value < 0 ? 1 : 0);
  call.CastArg(index, DataType::Decimal(digits, 0));
}

/// Makes both operands decimals, which may differ, or numbers of one other type.
void CoerceNumbers(Binding& call) {
  for (std::size_t i = 0; i < 2 && IsLegacy(call); ++i) {
    if (call.type(i).Is(kString)) call.CastArg(i, kDouble);
  }
  PromoteToDecimal(call, 0);
  PromoteToDecimal(call, 1);
  if (call.type(0).Is(kDecimal) && call.type(1).Is(kDecimal)) return;
  std::optional<DataType> common = CommonType(call.type(0), call.type(1));
  if (common && common->Is(kNull)) common = kDouble;
  if (!common || !common->IsNumeric()) RefuseOperands(call);
  call.CastArg(0, *common);
  call.CastArg(1, *common);
}

/// The call's result, if an operand is a date, a timestamp or an interval.
ExprPtr ResolveTemporal(Binding& call) {
  call.ExpectCount(2, 2);
  if (!IsTemporal(call.type(0)) && !IsTemporal(call.type(1))) return nullptr;
  const std::string name = call.name() == "div" ? "temporal-div" : "temporal" + call.name();
  if (!FindFunction(name)) RefuseOperands(call);
  return call.Rewrite(name, call.args());
}

Resolver Arithmetic(DecimalRule rule) {
  return [rule](Binding& call) {
    if (ExprPtr temporal = ResolveTemporal(call)) return temporal;
    CoerceNumbers(call);
    if (call.type(0).Is(kDecimal)) return call.Result(rule(call.type(0), call.type(1)));
    if (rule == QuotientType) call.Expect({kDouble, kDouble});
    return call.Result(call.type(0));
  };
}

/// `result` with the casts of text that led to it from `written` made to give NULL, not to fail.
ExprPtr CatchCasts(const ExprPtr& result, const std::vector<ExprPtr>& written) {
  if (std::ranges::find(written, result) != written.end()) return result;
  ExprPtr mapped =
      MapOperands(result, [&](const ExprPtr& operand) { return CatchCasts(operand, written); });
  const auto* cast = mapped->As<Cast>();
  if (cast == nullptr || cast->is_legacy || !cast->operand->type.Is(kString)) return mapped;
  Cast caught = *cast;
  caught.is_caught = true;
  return MakeExpr(std::move(caught), mapped->type, mapped->location);
}

/// `result` with the arithmetic on times that led to it from `written` made to give NULL.
ExprPtr TryTemporal(const ExprPtr& result, const std::vector<ExprPtr>& written) {
  if (std::ranges::find(written, result) != written.end()) return result;
  const auto* call = result->As<Call>();
  if (call == nullptr) {
    return MapOperands(result,
                       [&](const ExprPtr& operand) { return TryTemporal(operand, written); });
  }
  return MakeExpr(Call{"try_" + call->name, call->args}, result->type, result->location);
}

/// The `try_` form of the operator `symbol`.
Resolver Trying(std::string symbol, DecimalRule rule) {
  return [symbol = std::move(symbol), on_numbers = Arithmetic(rule)](Binding& call) {
    call.ExpectCount(2, 2);
    const std::vector<ExprPtr> written = call.args();
    if (!IsTemporal(call.type(0)) && !IsTemporal(call.type(1))) {
      return CatchCasts(on_numbers(call), written);
    }
    Session strict = call.session();
    strict.settings.ansi = true;
    const ExprPtr plain =
        ResolveCall({.name = symbol, .args = written, .location = call.location()}, strict);
    return CatchCasts(TryTemporal(plain, written), written);
  };
}

ExprPtr ResolveDiv(Binding& call) {
  if (ExprPtr temporal = ResolveTemporal(call)) return temporal;
  if (call.type(0).Is(kNull) && call.type(1).Is(kNull)) return NullOf(kLong);
  CoerceNumbers(call);
  if (call.type(0).IsFloating()) RefuseOperands(call);
  if (call.type(0).IsIntegral()) call.Expect({kLong, kLong});
  return call.Result(kLong);
}

ExprPtr ResolveSign(Binding& call) {
  call.ExpectCount(1, 1);
  if (call.type(0).Is(kCalendarInterval) && call.name() != "abs") {
    return call.name() == "positive" ? call.arg(0)
                                     : call.ResultAs("temporal-negative", call.type(0));
  }
  if (!call.type(0).IsInterval()) call.Expect({Numeric()});
  return call.name() == "positive" ? WrittenCast(call.arg(0), call.type(0), call.location())
                                   : call.Result(call.type(0));
}

ExprPtr ResolveBitwise(Binding& call) {
  call.ExpectCount(2, 2);
  call.UnifyAll();
  call.Expect({Integral(), Integral()});
  return call.Result(call.type(0));
}

/// The type in which the first argument is compared with those at `first` to `last`.
DataType TypeToCompare(const Binding& call, std::size_t first, std::size_t last) {
  std::vector<std::size_t> indexes(last - first + 2);
  std::iota(indexes.begin() + 1, indexes.end(), first);
  DataType common;
  for (const std::size_t i : TextFirst(call, std::move(indexes))) {
    const std::optional<DataType> wider = ComparisonType(common, call.type(i));
    if (!wider) {
      call.Fail(codes::kTypeMismatch,
                fmt::format("cannot compare {} with {}", TypeName(common), TypeName(call.type(i))),
                "CAST one to the type of the other");
    }
    common = *wider;
  }
  call.ExpectOrderable(common);
  return common;
}

ExprPtr CompareAll(Binding& call) {
  const DataType common = TypeToCompare(call, 1, call.size() - 1);
  for (std::size_t i = 0; i < call.size(); ++i) call.CastArg(i, common);
  return call.Result(kBoolean);
}

ExprPtr ResolveComparison(Binding& call) {
  call.ExpectCount(2, 2);
  if (IsLegacy(call)) CoerceLegacyComparison(call);
  PromoteToDecimal(call, 0);
  PromoteToDecimal(call, 1);
  return CompareAll(call);
}

ExprPtr ResolveIn(Binding& call) {
  call.Expect({Any(), Any(), Repeated(Any())});
  return CompareAll(call);
}

ExprPtr ResolveBetween(Binding& call) {
  call.ExpectCount(3, 3);
  const bool reads_text =
      MixesText(call.type(0), call.type(1)) || MixesText(call.type(0), call.type(2));
  if (!IsLegacy(call) || !reads_text) {
    const DataType type = TypeToCompare(call, 1, 1);
    if (type == TypeToCompare(call, 2, 2) && !type.IsNested()) return CompareAll(call);
  }
  return call.Rewrite("and", {call.Rewrite(">=", {call.arg(0), call.arg(1)}),
                              call.Rewrite("<=", {call.arg(0), call.arg(2)})});
}

/// The first argument keeps its type, and the second has the one in which they are compared.
ExprPtr ResolveNullIf(Binding& call) {
  call.ExpectCount(2, 2);
  // An engine casts the first argument by the default settings.
  if (call.type(0) != call.type(1) &&
      (IsLegacy(call) || (!call.session().settings.IsUtc() && call.type(1).Contains(kTimestamp)))) {
    return call.Rewrite("if", {call.Rewrite("=", call.args()), NullOf(call.type(0)), call.arg(0)});
  }
  PromoteToDecimal(call, 1);
  call.CastArg(1, TypeToCompare(call, 1, 1));
  return call.Result(call.type(0));
}

ExprPtr ResolveConnective(Binding& call) {
  call.ExpectCount(2, 2);
  // Text is taken as a condition only beside a real one.
  if (call.type(0).Is(kBoolean) || call.type(1).Is(kBoolean)) call.Expect({kBoolean, kBoolean});
  call.Expect({Exactly(kBoolean), Exactly(kBoolean)});
  return call.Result(kBoolean);
}

}  // namespace

std::vector<Function> OperatorFunctions() {
  const Resolver shift = SameType({OneOf({kInt, kLong}), kInt});
  return {
      {"+", Arithmetic(SumType)},
      {"-", Arithmetic(SumType)},
      {"*", Arithmetic(ProductType)},
      {"/", Arithmetic(QuotientType)},
      {"% mod", Arithmetic(RemainderType)},
      {"pmod", Arithmetic(RemainderType)},
      {"div", ResolveDiv},
      {"try_add", Trying("+", SumType)},
      {"try_subtract", Trying("-", SumType)},
      {"try_multiply", Trying("*", ProductType)},
      {"try_divide", Trying("/", QuotientType)},
      {"try_mod", Trying("%", RemainderType)},
      {"negative", ResolveSign},
      {"positive", ResolveSign},
      {"abs", ResolveSign},

      {"&", ResolveBitwise},
      {"|", ResolveBitwise},
      {"^", ResolveBitwise},
      {"~", SameType({Integral()})},
      {"shiftleft <<", shift},
      {"shiftright >>", shift},
      {"shiftrightunsigned >>>", shift},

      {"=", ResolveComparison},
      {"<=> equal_null", ResolveComparison},
      {"<", ResolveComparison},
      {"<=", ResolveComparison},
      {">", ResolveComparison},
      {">=", ResolveComparison},
      {"in", ResolveIn},
      {"between", ResolveBetween},
      {"nullif", ResolveNullIf},
      {"isnull", Signature({Any()}, kBoolean)},
      {"isnotnull", Signature({Any()}, kBoolean)},

      {"and", ResolveConnective},
      {"or", ResolveConnective},
      {"not", Signature({kBoolean}, kBoolean)},
  };
}

}  // namespace weir::plan::functions
