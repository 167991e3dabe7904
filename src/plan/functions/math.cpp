// Mathematical functions, and those that make new numbers.

#include <algorithm>
#include <numbers>
#include <utility>

#include "plan/functions/table.h"
#include "plan/inspect.h"

namespace weir::plan::functions {
namespace {

/// The type of a decimal that is rounded to `places`, with room for a carry.
DataType RoundedType(const DataType& type, std::int64_t places) {
  const int kept =
      static_cast<int>(std::clamp<std::int64_t>(places, -kMaxDecimalPrecision, type.scale()));
  const int integer_digits = std::max(type.precision() - type.scale(), -kept) + 1;
  const int scale = std::max(kept, 0);
  return DataType::Decimal(std::min(integer_digits + scale, kMaxDecimalPrecision), scale);
}

/// Requires a number and an INT.
ExprPtr RoundToPlaces(Binding& call) {
  const Value places = call.Constant(1);
  call.args()[1] = MakeLiteral(places, kInt);
  DataType type = call.type(0);
  if (type.Is(kDecimal)) type = RoundedType(type, places.IsNull() ? 0 : places.AsInt());
  return places.IsNull() ? NullOf(type) : call.Result(type);
}

ExprPtr ResolveRound(Binding& call) {
  call.Expect({Numeric(), Optional(kInt)});
  if (call.size() == 1) call.args().push_back(IntLiteral(0));
  return RoundToPlaces(call);
}

ExprPtr ResolveFloorOrCeil(Binding& call) {
  call.ExpectCount(1, 2);
  if (call.size() == 2) {
    if (call.type(0).Is(kFloat)) call.CastArg(0, DataType::Decimal(14, 7));
    if (call.type(0).Is(kDouble)) call.CastArg(0, DataType::Decimal(30, 15));
    call.Expect({kDecimal, Exactly(kInt)});
    return RoundToPlaces(call);
  }
  if (call.type(0).IsIntegral()) return MakeCast(call.arg(0), kLong, call.location());
  call.Expect({OneOf({kDouble, kDecimal})});
  if (call.type(0).Is(kDouble)) return call.Result(kLong);
  if (call.type(0).scale() == 0) return call.arg(0);
  call.args().push_back(IntLiteral(0));
  return RoundToPlaces(call);
}

ExprPtr ResolveLog(Binding& call) {
  call.Expect({kDouble, Optional(kDouble)});
  return call.ResultAs(call.size() == 1 ? "ln" : "log", kDouble);
}

ExprPtr ResolveNanvl(Binding& call) {
  call.ExpectCount(2, 2);
  if (call.type(0).Is(kFloat) && call.type(1).Is(kNull)) call.CastArg(1, kFloat);
  call.Expect({OneOf({kDouble, kFloat}), OneOf({kDouble, kFloat})});
  return call.Result(call.UnifyAll());
}

/// An interval, as its number of months or microseconds.
void CountInterval(Binding& call, std::size_t index) {
  call.args()[index] = MakeExpr(Call{"interval-length", {call.arg(index)}}, kLong, call.location());
}

ExprPtr ResolveSignum(Binding& call) {
  call.ExpectCount(1, 1);
  if (call.type(0).IsInterval()) CountInterval(call, 0);
  call.Expect({kDouble});
  return call.Result(kDouble);
}

ExprPtr ResolveWidthBucket(Binding& call) {
  call.ExpectCount(4, 4);
  if (call.type(0).IsInterval()) {
    const Parameter interval = Exactly(call.type(0).kind());
    call.Expect({interval, interval, interval, Any()});
    for (std::size_t i = 0; i < 3; ++i) CountInterval(call, i);
  }
  call.Expect({kDouble, kDouble, kDouble, kLong});
  return call.Result(kLong);
}

Resolver Number(double value) {
  return [value](Binding& call) {
    call.ExpectCount(0, 0);
    return MakeLiteral({value}, kDouble);
  };
}

ExprPtr ResolveRandom(Binding& call) {
  call.Expect({Optional(Exactly(OneOf({kLong, kInt})))});
  if (call.size() == 1) {
    const Value seed = call.Constant(0);
    call.args()[0] = LongLiteral(seed.IsNull() ? 0 : seed.AsInt());
  }
  return call.Result(kDouble);
}

DataType UniformType(const DataType& least, const DataType& most) {
  if (least.IsFloating() || most.IsFloating() || (least.IsIntegral() && most.IsIntegral())) {
    return std::max(least.kind(), most.kind());
  }
  if (!most.Is(kDecimal)) return least;
  return least.Is(kDecimal) && CommonType(least, most) == least ? least : most;
}

ExprPtr ResolveUniform(Binding& call) {
  call.Expect({Exactly(Numeric()), Exactly(Numeric()), Optional(Exactly(OneOf({kLong, kInt})))});
  for (std::size_t i = 0; i < 2; ++i) {
    if (!IsConstant(call.arg(i))) call.Mismatch(i, "a constant");
  }
  const DataType type = UniformType(call.type(0), call.type(1));
  call.CastArg(0, kDouble);
  call.CastArg(1, kDouble);
  const ExprPtr draw = call.Rewrite("rand", {call.args().begin() + 2, call.args().end()});
  const ExprPtr width = call.Rewrite("-", {call.arg(1), call.arg(0)});
  return MakeCast(call.Rewrite("+", {call.arg(0), call.Rewrite("*", {width, draw})}), type,
                  call.location());
}

Function Random(std::string_view names, Resolver resolve) {
  return {.names = names, .resolve = std::move(resolve), .stability = Stability::kRandom};
}

}  // namespace

std::vector<Function> MathFunctions() {
  const Resolver binary = Signature({kDouble, kDouble}, kDouble);
  std::vector<Function> functions = {
      {"round", ResolveRound},
      {"bround", ResolveRound},
      {"floor", ResolveFloorOrCeil},
      {"ceil ceiling", ResolveFloorOrCeil},
      {"log", ResolveLog},
      {"pow power", binary},
      {"atan2", binary},
      {"hypot", binary},
      {"pi", Number(std::numbers::pi)},
      {"e", Number(std::numbers::e)},
      {"factorial", Signature({kInt}, kLong)},
      {"isnan", Signature({OneOf({kDouble, kFloat})}, kBoolean)},
      {"nanvl", ResolveNanvl},
      {"signum sign", ResolveSignum},
      {"width_bucket", ResolveWidthBucket},
      {"bit_reverse", SameType({Integral()})},
      {"bit_count", Signature({Exactly(OneOf({kInt, kLong, kShort, kByte, kBoolean}))}, kInt)},
      {"bit_get getbit", Signature({Integral(), kInt}, kByte)},
      {"conv", Signature({kString, kInt, kInt}, kString)},
      {"bin", Signature({kLong}, kString)},
      Random("rand random", ResolveRandom),
      Random("randn", ResolveRandom),
      Random("uniform", ResolveUniform),
      Random("uuid", Signature({}, kString)),
      Random("monotonically_increasing_id", Signature({}, kLong)),
  };
  for (const std::string_view names :
       {"sqrt", "cbrt", "exp",   "expm1", "ln",    "log10",   "log2",    "log1p", "sin",
        "cos",  "tan",  "cot",   "sec",   "csc",   "asin",    "acos",    "atan",  "sinh",
        "cosh", "tanh", "asinh", "acosh", "atanh", "degrees", "radians", "rint"}) {
    functions.push_back({names, Signature({kDouble}, kDouble)});
  }
  return functions;
}

}  // namespace weir::plan::functions
