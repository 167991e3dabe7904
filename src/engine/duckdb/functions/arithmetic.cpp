// Arithmetic operators. DuckDB's own serve where no operands can make them fail.

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "base/decimal.h"
#include "engine/duckdb/functions/table.h"

namespace weir::engine::duck::functions {
namespace {

using Integer = std::optional<std::int64_t>;
using DecimalOperation = std::optional<Int128> (*)(Decimal, Decimal, const DataType&);

/// What a function gives for operands that have no result: an error, or NULL.
enum class Mode : std::uint8_t { kStrict, kTry };

struct Operator {
  std::string_view symbol;
  std::string_view try_name;  ///< Empty if it has no such form.
  ErrorCode zero_code;        ///< For a second operand of zero; empty if that is allowed.
};

constexpr Operator kAdd = {"+", "try_add", {}};
constexpr Operator kSubtract = {"-", "try_subtract", {}};
constexpr Operator kMultiply = {"*", "try_multiply", {}};
constexpr Operator kDivide = {"/", "try_divide", codes::kDivideByZero};
constexpr Operator kDiv = {"div", "", codes::kDivideByZero};
constexpr Operator kRemainder = {"%", "try_mod", codes::kRemainderByZero};
constexpr Operator kPmod = {"pmod", "", codes::kRemainderByZero};

bool IsZero(const Value& value, const DataType& type) {
  if (type.IsFloating()) return value.AsDouble() == 0;
  return type.Is(kDecimal) ? value.AsDecimal() == 0 : value.AsInt() == 0;
}

bool HasNonzeroDivisor(const Rendering& call) {
  const std::optional<Value> divisor = call.Constant(1);
  return divisor && !divisor->IsNull() && !IsZero(*divisor, call.arg(1).type);
}

/// Runs a kernel that gives NULL where `op` has no result.
std::string Checked(Rendering& call, const Operator& op, Mode mode, Kernel kernel) {
  if (mode == Mode::kTry) return call.Native(NeverFails(std::move(kernel)));
  const auto fail = [op, left = call.arg(0).type, right = call.arg(1).type,
                     type = call.type()](const Row& args) {
    const std::string operation =
        fmt::format("{} {} {}", Show(args[0], left), op.symbol, Show(args[1], right));
    const std::string or_null =
        op.try_name.empty() ? "" : fmt::format(", or use {} to get NULL", op.try_name);
    if (!op.zero_code.name.empty() && IsZero(args[1], right)) {
      throw Error(op.zero_code, {.cause = operation + " divides by zero",
                                 .remedy = "wrap the divisor in nullif(..., 0)" + or_null});
    }
    throw Error(type.Is(kDecimal) ? codes::kNumericValueOutOfRange : codes::kArithmeticOverflow,
                {.cause = fmt::format("{} does not fit in {}", operation, TypeName(type)),
                 .remedy = "CAST an operand to a wider type" + or_null});
  };
  return call.Native(FailOnNull(std::move(kernel), fail));
}

/// `operation` works in 128 bits, where it cannot overflow.
template <class Operation>
Kernel OnIntegers(const DataType& type, Operation operation) {
  return RowWise([range = IntegerRange(type), operation](std::int64_t a, std::int64_t b) {
    return range.Fit(operation(Int128{a}, Int128{b}));
  });
}

Kernel OnDecimals(const Rendering& call, DecimalOperation operation) {
  return RowWise([operation, left = call.arg(0).type.scale(), right = call.arg(1).type.scale(),
                  type = call.type()](Int128 a, Int128 b) {
    return operation({.unscaled = a, .scale = left}, {.unscaled = b, .scale = right}, type);
  });
}

std::optional<Int128> SubtractDecimals(Decimal a, Decimal b, const DataType& type) {
  return AddDecimals(a, {.unscaled = -b.unscaled, .scale = b.scale}, type);
}

std::optional<Int128> DivideHalfUp(Decimal a, Decimal b, const DataType& type) {
  return DivideDecimals(a, b, type);
}

std::optional<Int128> DecimalPmod(Decimal a, Decimal b, const DataType& type) {
  const std::optional<Int128> rest = DecimalRemainder(a, b, type);
  if (!rest || *rest >= 0 || b.unscaled < 0) return rest;
  return AddDecimals({.unscaled = *rest, .scale = type.scale()}, b, type);
}

/// Only a type that was cut down to 38 digits can be too small for a result.
bool HoldsEveryResult(const DataType& type) { return type.precision() < kMaxDecimalPrecision; }

std::string RenderAddition(Rendering& call, const Operator& op, Mode mode) {
  const DataType& type = call.type();
  const bool adds = op.symbol == kAdd.symbol;
  if (type.IsIntegral()) {
    const auto sum = [adds](Int128 a, Int128 b) { return adds ? a + b : a - b; };
    return Checked(call, op, mode, OnIntegers(type, sum));
  }
  if (type.IsFloating() || HoldsEveryResult(type)) {
    return call.Expand(fmt::format("{} {} {}", CastTo("$0", type), op.symbol, CastTo("$1", type)));
  }
  return Checked(call, op, mode, OnDecimals(call, adds ? AddDecimals : SubtractDecimals));
}

std::string RenderProduct(Rendering& call, const Operator& op, Mode mode) {
  const DataType& type = call.type();
  if (type.IsFloating()) return call.Expand("$0 * $1");
  if (type.IsIntegral()) return Checked(call, op, mode, OnIntegers(type, std::multiplies()));
  if (!HoldsEveryResult(type)) return Checked(call, op, mode, OnDecimals(call, MultiplyDecimals));
  // DuckDB multiplies in 64 bits unless an operand is wider.
  const DataType wide = DataType::Decimal(type.precision(), call.arg(0).type.scale());
  return call.Expand(CastTo("$0", wide) + " * $1");
}

std::string RenderQuotient(Rendering& call, const Operator& op, Mode mode) {
  if (call.type().Is(kDecimal)) return Checked(call, op, mode, OnDecimals(call, DivideHalfUp));
  if (HasNonzeroDivisor(call)) return call.Expand("$0 / $1");
  const auto divide = [](double a, double b) {
    return b == 0 ? std::nullopt : std::optional(a / b);
  };
  return Checked(call, op, mode, RowWise(divide));
}

std::string RenderDiv(Rendering& call, const Operator& op, Mode mode) {
  const IntegerRange range(kLong);
  if (call.arg(0).type.Is(kLong)) {
    const auto divide = [range](std::int64_t a, std::int64_t b) -> Integer {
      if (b == 0) return std::nullopt;
      return b == -1 ? range.Fit(-Int128{a}) : a / b;
    };
    return Checked(call, op, mode, RowWise(divide));
  }
  const auto divide = [range, left = call.arg(0).type.scale(), right = call.arg(1).type.scale()](
                          Int128 a, Int128 b) -> Integer {
    const std::optional<Int128> quotient =
        DivideDecimals({.unscaled = a, .scale = left}, {.unscaled = b, .scale = right},
                       DataType::Decimal(kMaxDecimalPrecision, 0), Rounding::kTowardZero);
    return quotient ? range.Fit(*quotient) : std::nullopt;
  };
  return Checked(call, op, mode, RowWise(divide));
}

std::string RenderRemainder(Rendering& call, const Operator& op, Mode mode) {
  const bool positive = op.symbol == kPmod.symbol;
  if (call.type().Is(kDecimal)) {
    return Checked(call, op, mode, OnDecimals(call, positive ? DecimalPmod : DecimalRemainder));
  }
  const auto of_integers = [positive](std::int64_t a, std::int64_t b) -> Integer {
    if (b == 0) return std::nullopt;
    const std::int64_t rest = b == -1 ? 0 : a % b;
    return positive && rest < 0 && b > 0 ? rest + b : rest;
  };
  const auto of_doubles = [positive](double a, double b) -> std::optional<double> {
    if (b == 0) return std::nullopt;
    const double rest = std::fmod(a, b);
    return positive && rest < 0 ? std::fmod(rest + b, b) : rest;
  };
  return Checked(call, op, HasNonzeroDivisor(call) ? Mode::kTry : mode,
                 call.type().IsFloating() ? RowWise(of_doubles) : RowWise(of_integers));
}

Renderer Binary(std::string (*render)(Rendering&, const Operator&, Mode), const Operator& op,
                Mode mode = Mode::kStrict) {
  return [render, op, mode](Rendering& call) { return render(call, op, mode); };
}

/// Negation or abs. The least integer of each type has neither.
Renderer ChangingSign(std::string_view pattern, bool only_negatives) {
  return [pattern, only_negatives](Rendering& call) {
    const DataType& type = call.type();
    if (type.IsFloating() || type.Is(kDecimal)) return call.Expand(pattern);
    const auto change = [range = IntegerRange(type), only_negatives](std::int64_t value) {
      return only_negatives && value >= 0 ? value : range.Fit(-Int128{value});
    };
    const auto fail = [type](const Row& args) {
      throw Error(codes::kArithmeticOverflow,
                  {.cause = fmt::format("the opposite of {} does not fit in {}",
                                        Show(args[0], type), TypeName(type)),
                   .remedy = "CAST it to a wider type first"});
    };
    return call.Native(FailOnNull(RowWise(change), fail));
  };
}

enum class Shift : std::uint8_t { kLeft, kRight, kRightUnsigned };

/// As in Java, the distance is taken modulo the width.
Renderer Shifting(Shift shift) {
  return [shift](Rendering& call) {
    const unsigned unused_bits = call.type().Is(kInt) ? 32 : 0;
    const auto move = [shift, unused_bits](std::int64_t value, std::int64_t distance) {
      const auto bits = static_cast<unsigned>(distance) & (63U - unused_bits);
      const std::uint64_t raw = (static_cast<std::uint64_t>(value) << unused_bits) >> unused_bits;
      if (shift == Shift::kRight) return value >> bits;
      return static_cast<std::int64_t>(shift == Shift::kLeft ? raw << bits : raw >> bits);
    };
    return call.Native(NeverFails(RowWise(move)));
  };
}

}  // namespace

std::vector<Function> ArithmeticFunctions() {
  return {
      {"+", Binary(RenderAddition, kAdd)},
      {"-", Binary(RenderAddition, kSubtract)},
      {"*", Binary(RenderProduct, kMultiply)},
      {"/", Binary(RenderQuotient, kDivide)},
      {"%", Binary(RenderRemainder, kRemainder)},
      {"pmod", Binary(RenderRemainder, kPmod)},
      {"div", Binary(RenderDiv, kDiv)},
      {"try_add", Binary(RenderAddition, kAdd, Mode::kTry)},
      {"try_subtract", Binary(RenderAddition, kSubtract, Mode::kTry)},
      {"try_multiply", Binary(RenderProduct, kMultiply, Mode::kTry)},
      {"try_divide", Binary(RenderQuotient, kDivide, Mode::kTry)},
      {"try_mod", Binary(RenderRemainder, kRemainder, Mode::kTry)},
      {"try_pmod", Binary(RenderRemainder, kPmod, Mode::kTry)},
      {"negative", ChangingSign("-$0", false)},
      {"abs", ChangingSign("abs($0)", true)},
      {"&", Template("$0 & $1")},
      {"|", Template("$0 | $1")},
      {"^", Template("xor($0, $1)")},
      {"~", Template("~$0")},
      {"shiftleft", Shifting(Shift::kLeft)},
      {"shiftright", Shifting(Shift::kRight)},
      {"shiftrightunsigned", Shifting(Shift::kRightUnsigned)},
  };
}

}  // namespace weir::engine::duck::functions
