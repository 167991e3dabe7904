// Arithmetic, comparison and logic.

#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "plan/coercion.h"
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
  return type.Is(kDate) || type.IsTimestamp() || type.IsInterval();
}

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
  if (call.name().starts_with("try_")) {
    call.Fail(codes::kUnsupported, fmt::format("{} is supported only for numbers", call.name()),
              "use the plain operator on dates, timestamps and intervals");
  }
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
  if (!call.type(0).IsInterval()) call.Expect({Numeric()});
  return call.name() == "positive" ? call.arg(0) : call.Result(call.type(0));
}

ExprPtr ResolveBitwise(Binding& call) {
  call.ExpectCount(2, 2);
  call.UnifyAll();
  call.Expect({Integral(), Integral()});
  return call.Result(call.type(0));
}

/// The type in which the first argument is compared with those at `first` to `last`.
DataType TypeToCompare(const Binding& call, std::size_t first, std::size_t last) {
  DataType common = call.type(0);
  for (std::size_t i = first; i <= last; ++i) {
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
  const DataType type = TypeToCompare(call, 1, 1);
  if (type == TypeToCompare(call, 2, 2) && !type.IsNested()) return CompareAll(call);
  return call.Rewrite("and", {call.Rewrite(">=", {call.arg(0), call.arg(1)}),
                              call.Rewrite("<=", {call.arg(0), call.arg(2)})});
}

/// The first argument keeps its type, and the second has the one in which they are compared.
ExprPtr ResolveNullIf(Binding& call) {
  call.ExpectCount(2, 2);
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
      {"try_add", Arithmetic(SumType)},
      {"try_subtract", Arithmetic(SumType)},
      {"try_multiply", Arithmetic(ProductType)},
      {"try_divide", Arithmetic(QuotientType)},
      {"try_mod", Arithmetic(RemainderType)},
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
