#include "plan/coercion.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/decimal.h"
#include "base/text.h"
#include "base/widening.h"
#include "plan/functions.h"
#include "plan/functions/variant.h"
#include "plan/session.h"

namespace weir::plan {
namespace {

using enum TypeKind;

enum class FieldNaming : std::uint8_t { kMustMatch, kIgnored };

bool IsAnsi() { return CurrentSession().settings.ansi; }

bool IsDatetime(const DataType& type) { return type.Is(kDate) || type.IsTimestamp(); }
bool IsExact(const DataType& type) { return type.IsIntegral() || type.Is(kDecimal); }

/// Keeps every integer digit, at the cost of the fraction when 38 digits do not hold both.
DataType WiderDecimal(const DataType& a, const DataType& b) {
  const int integer_digits = std::max(a.precision() - a.scale(), b.precision() - b.scale());
  const int scale = std::min(std::max(a.scale(), b.scale()), kMaxDecimalPrecision - integer_digits);
  return DataType::Decimal(integer_digits + scale, scale);
}

DataType WiderNumber(const DataType& a, const DataType& b) {
  if (!IsAnsi() && !a.Is(kDecimal) && !b.Is(kDecimal)) return std::max(a.kind(), b.kind());
  if (a.IsFloating() || b.IsFloating()) return kDouble;
  if (a.IsIntegral() && b.IsIntegral()) return std::max(a.kind(), b.kind());
  return WiderDecimal(DecimalTypeFor(a), DecimalTypeFor(b));
}

std::optional<DataType> PromoteString(const DataType& other) {
  if (other.Is(kCalendarInterval)) return std::nullopt;
  if (!IsAnsi()) {
    if (other.Is(kBoolean) || other.Is(kBinary) || other.Is(kVariant) || other.IsNested())
      return std::nullopt;
    return kString;
  }
  if (other.IsIntegral()) return kLong;
  if (other.IsNumeric()) return kDouble;
  if (other.IsInterval() || other.IsNested()) return std::nullopt;
  return other;
}

std::optional<DataType> Wider(const DataType& a, const DataType& b, FieldNaming naming);

std::optional<DataType> WiderNested(const DataType& a, const DataType& b, FieldNaming naming) {
  if (a.fields().size() != b.fields().size()) return std::nullopt;
  Schema fields = a.fields();
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const Field& other = b.fields()[i];
    if (naming == FieldNaming::kMustMatch && !EqualsIgnoreCase(fields[i].name, other.name)) {
      return std::nullopt;
    }
    const std::optional<DataType> type = Wider(fields[i].type, other.type, naming);
    if (!type) return std::nullopt;
    fields[i].type = *type;
    fields[i].nullable = fields[i].nullable || other.nullable;
  }
  return a.WithFields(std::move(fields));
}

std::optional<DataType> Wider(const DataType& a, const DataType& b, FieldNaming naming) {
  if (a == b || b.Is(kNull)) return a;
  if (a.Is(kNull)) return b;
  if (a.IsNumeric() && b.IsNumeric()) return WiderNumber(a, b);
  if (a.Is(kString)) return PromoteString(b);
  if (b.Is(kString)) return PromoteString(a);
  if (IsDatetime(a) && IsDatetime(b)) {
    return a.Is(kTimestamp) || b.Is(kTimestamp) ? kTimestamp : kTimestampNtz;
  }
  if (a.kind() != b.kind()) return std::nullopt;
  if (a.IsInterval()) {
    return DataType::Interval(std::min(a.first_unit(), b.first_unit()),
                              std::max(a.last_unit(), b.last_unit()));
  }
  return WiderNested(a, b, naming);
}

/// Whether both are of one nested kind, and `holds` for each pair of children.
bool ChildrenSatisfy(const DataType& from, const DataType& to,
                     bool (*holds)(const DataType&, const DataType&)) {
  return from.IsNested() && from.kind() == to.kind() &&
         std::ranges::equal(from.fields(), to.fields(), holds, &Field::type, &Field::type);
}

bool CanCast(const DataType& from, const DataType& to) {
  if (from == to || from.Is(kNull) || to.Is(kString)) return true;
  if (from.Is(kVariant) || to.Is(kVariant)) return CanCastVariant(from, to);
  if (from.Is(kString)) return !to.IsNested() && !to.Is(kNull);
  if (from.IsNumeric()) {
    return to.IsNumeric() || to.Is(kBoolean) || to.Is(kTimestamp) ||
           (IsExact(from) && to.IsInterval());
  }
  if (from.Is(kBoolean)) return to.IsNumeric();
  if (IsDatetime(from)) return IsDatetime(to) || (from.Is(kTimestamp) && to.IsNumeric());
  if (from.IsInterval()) return from.kind() == to.kind() || IsExact(to);
  return ChildrenSatisfy(from, to, CanCast);
}

bool CanCastLegacy(const DataType& from, const DataType& to) {
  if (from.Is(kMap) && to.Is(kMap) && from.key().Is(kString) && !to.key().Is(kString) &&
      !to.key().Is(kBinary)) {
    return false;  // A key could become NULL.
  }
  if (from.IsNested() && from.kind() == to.kind()) return ChildrenSatisfy(from, to, CanCastLegacy);
  if ((from.Is(kDate) || from.Is(kTimestamp)) && (to.Is(kBoolean) || to.IsNumeric())) return true;
  return (from.Is(kBoolean) && to.Is(kTimestamp)) || (from.IsIntegral() && to.Is(kBinary)) ||
         CanCast(from, to);
}

/// Whether `holds` for some pair of simple types that a cast between the two converts.
bool AnyPart(const DataType& from, const DataType& to,
             bool (*holds)(const DataType&, const DataType&)) {
  if (!from.IsNested() || from.kind() != to.kind()) return from != to && holds(from, to);
  for (std::size_t i = 0; i < std::min(from.fields().size(), to.fields().size()); ++i) {
    if (AnyPart(from.fields()[i].type, to.fields()[i].type, holds)) return true;
  }
  return false;
}

bool NeedsZone(const DataType& from, const DataType& to) {
  if (from.Contains(kVariant) || to.Contains(kVariant)) return true;
  if (to.Is(kString)) return from.Contains(kTimestamp);
  if (to.Is(kTimestamp)) return from.Is(kString) || IsDatetime(from);
  return from.Is(kTimestamp) && IsDatetime(to);
}

bool HasLegacyRules(const DataType& from, const DataType& to) {
  if (to.Is(kString)) return from.Is(kDecimal);
  return !from.Is(kNull) && !IsWidening(from, to) && !(IsDatetime(from) && IsDatetime(to));
}

/// What a constant such as 'today' stands for, when it is cast to `type`; else null.
ExprPtr NamedTime(const Expr& text, const DataType& type) {
  const Value value = ConstantValue(text).value_or(Value());
  const std::string word = value.IsNull() ? "" : ToLower(Trim(value.AsString()));
  if (word == "epoch") return MakeLiteral({std::int64_t{0}}, type);
  if (word == "now") return MakeCall("current_timestamp", {});
  if (word == "today") return MakeCall("current_date", {});
  if (word != "yesterday" && word != "tomorrow") return nullptr;
  return MakeCall("date_add",
                  {MakeCall("current_date", {}), IntLiteral(word == "tomorrow" ? 1 : -1)});
}

std::string CastRemedy(const DataType& from, const DataType& to) {
  if (from.Is(kDate) && to.IsNumeric()) return "unix_date gives the days since 1970";
  if (from.IsNumeric() && to.Is(kDate)) {
    return "use date_from_unix_date for days since 1970, or to_date with a pattern";
  }
  if (from.Is(kString) && to.IsNested()) return "read JSON text with from_json";
  if (from.Is(kStruct) && to.Is(kStruct)) {
    return "fields are cast by position; build the struct with named_struct";
  }
  return "convert the value with a function, or by way of STRING";
}

bool FitsIntegral(std::int64_t value, TypeKind kind) {
  switch (kind) {
    case kByte:
      return std::in_range<std::int8_t>(value);
    case kShort:
      return std::in_range<std::int16_t>(value);
    case kInt:
      return std::in_range<std::int32_t>(value);
    default:
      return true;
  }
}

std::optional<Value> FoldToDecimal(Int128 unscaled, int scale, const DataType& to) {
  const int added = to.scale() - scale;
  if (added < 0) return std::nullopt;
  const Int128 limit = PowerOfTen(to.precision() - added);
  if (unscaled >= limit || unscaled <= -limit) return std::nullopt;
  return Value{unscaled * PowerOfTen(added)};
}

/// The cast of a constant, where it is simple and cannot fail. The engine does the others.
std::optional<Value> FoldCast(const Value& value, const DataType& from, const DataType& to) {
  if (value.IsNull() || from == to) return value;
  if (from.IsIntegral()) {
    if (to.IsIntegral() && FitsIntegral(value.AsInt(), to.kind())) return value;
    if (to.Is(kDecimal)) return FoldToDecimal(value.AsInt(), 0, to);
    if (to.Is(kDouble)) return Value{static_cast<double>(value.AsInt())};
    if (to.Is(kString)) return Value{FormatValue(value, from)};
  }
  if (from.Is(kDecimal) && to.Is(kDecimal)) {
    return FoldToDecimal(value.AsDecimal(), from.scale(), to);
  }
  if (from.Is(kDecimal) && to.Is(kDouble)) {
    return Value{DecimalToDouble(value.AsDecimal(), from.scale())};
  }
  if (from.Is(kString) && to.IsIntegral()) {
    const std::optional<std::int64_t> number = ParseInteger(value.AsString());
    if (number && FitsIntegral(*number, to.kind())) return Value{*number};
  }
  if (!from.Is(kArray) || !to.Is(kArray)) return std::nullopt;
  std::vector<Value> elements;
  for (const Value& element : value.AsList()) {
    std::optional<Value> folded = FoldCast(element, from.element(), to.element());
    if (!folded) return std::nullopt;
    elements.push_back(*std::move(folded));
  }
  return Value{std::move(elements)};
}

std::optional<Value> FoldIntegers(std::string_view name, const Row& args, TypeKind kind) {
  constexpr std::string_view kWrapping = "wrapping ";
  if (name.starts_with(kWrapping)) name.remove_prefix(kWrapping.size());
  const Int128 a = args.front().AsInt();
  const Int128 b = args.back().AsInt();
  std::optional<Int128> result;
  if (name == "negative") result = -a;
  if (name == "+") result = a + b;
  if (name == "-") result = a - b;
  if (name == "*") result = a * b;
  if (!result) return std::nullopt;
  const auto narrow = static_cast<std::int64_t>(*result);
  if (narrow != *result || !FitsIntegral(narrow, kind)) return std::nullopt;
  return Value{narrow};
}

std::optional<Value> FoldCall(const Call& call, const DataType& type) {
  Row args;
  for (const ExprPtr& arg : call.args) {
    std::optional<Value> value = ConstantValue(*arg);
    if (!value) return std::nullopt;
    args.push_back(*std::move(value));
  }
  if (call.name == "array") return Value{std::move(args)};
  if (args.empty() || std::ranges::any_of(args, &Value::IsNull)) return std::nullopt;
  if (call.name == "concat" && type.Is(kString)) {
    std::string text;
    for (const Value& part : args) text += part.AsString();
    return Value{std::move(text)};
  }
  const auto has_type = [&](const ExprPtr& arg) { return arg->type == type; };
  if (!type.IsIntegral() || !std::ranges::all_of(call.args, has_type)) return std::nullopt;
  return FoldIntegers(call.name, args, type.kind());
}

}  // namespace

std::optional<DataType> CommonType(const DataType& a, const DataType& b) {
  return Wider(a, b, FieldNaming::kMustMatch);
}

std::optional<DataType> ComparisonType(const DataType& a, const DataType& b) {
  return Wider(a, b, FieldNaming::kIgnored);
}

bool MixesText(const DataType& a, const DataType& b) {
  return AnyPart(a, b, [](const DataType& left, const DataType& right) {
    return (left.Is(kString) || right.Is(kString)) && !left.Is(kNull) && !right.Is(kNull);
  });
}

DataType DecimalTypeFor(const DataType& type) {
  switch (type.kind()) {
    case kByte:
      return DataType::Decimal(3, 0);
    case kShort:
      return DataType::Decimal(5, 0);
    case kInt:
      return DataType::Decimal(10, 0);
    case kLong:
      return DataType::Decimal(20, 0);
    default:
      return type;
  }
}

ExprPtr MakeCast(const ExprPtr& expr, const DataType& type, const Location& location, bool is_try) {
  if (expr->type == type) return expr;
  const bool is_legacy = !is_try && !IsAnsi();
  if (!(is_legacy ? CanCastLegacy : CanCast)(expr->type, type)) {
    throw Error(codes::kTypeMismatch, location,
                {.cause = fmt::format("cannot cast {} to {}", TypeName(expr->type), TypeName(type)),
                 .remedy = CastRemedy(expr->type, type)});
  }
  if (expr->type.Is(kString) && IsDatetime(type)) {
    if (const ExprPtr time = NamedTime(*expr, type)) return MakeCast(time, type, location);
  }
  Cast cast = {.operand = expr,
               .is_try = is_try,
               .is_legacy = is_legacy && AnyPart(expr->type, type, HasLegacyRules)};
  const Settings& settings = CurrentSession().settings;
  if (!settings.IsUtc() && AnyPart(expr->type, type, NeedsZone)) {
    cast.time_zone = settings.time_zone;
  }
  return MakeExpr(std::move(cast), type, location);
}

ExprPtr WrittenCast(const ExprPtr& expr, const DataType& type, const Location& location,
                    bool is_try) {
  if (expr->type == type && type.IsIntegral() && expr->As<Literal>() != nullptr)
    return MakeExpr(Cast{.operand = expr}, type, location);
  return MakeCast(expr, type, location, is_try);
}

Value FromClocks(const Value& local) {
  if (const std::optional<Micros> instant = SessionZone().ToInstant(local.AsInt()))
    return {*instant};
  throw Error(codes::kDatetimeOverflow,
              {.cause = fmt::format("no TIMESTAMP can hold {}", FormatTimestamp(local.AsInt())),
               .remedy = "correct the year"});
}

std::string CastLabel(const Cast& cast) {
  return fmt::format("{}{}{}{}{}", cast.is_caught ? "caught " : "", cast.is_legacy ? "legacy " : "",
                     cast.is_try ? "try_cast" : "cast", cast.time_zone.empty() ? "" : " in ",
                     cast.time_zone);
}

ExprPtr ImplicitCast(const ExprPtr& expr, const DataType& type, const Location& location) {
  const auto* literal = expr->As<Literal>();
  if (literal != nullptr && expr->type != type) {
    if (std::optional<Value> value = FoldCast(literal->value, expr->type, type)) {
      return MakeExpr(Literal{*std::move(value)}, type, expr->location);
    }
  }
  return MakeCast(expr, type, expr->location.file ? expr->location : location);
}

std::optional<Value> ConstantValue(const Expr& expr) {
  if (const auto* literal = expr.As<Literal>()) return literal->value;
  if (const auto* call = expr.As<Call>()) return FoldCall(*call, expr.type);
  const auto* cast = expr.As<Cast>();
  if (cast == nullptr) return std::nullopt;
  const std::optional<Value> operand = ConstantValue(*cast->operand);
  return operand ? FoldCast(*operand, cast->operand->type, expr.type) : std::nullopt;
}

bool CanStoreAssign(const DataType& from, const DataType& to) {
  if (from == to || from.Is(kNull)) return true;
  if (from.IsNumeric() && to.IsNumeric()) return true;
  if (IsDatetime(from) && IsDatetime(to)) return true;
  if (from.IsInterval() && from.kind() == to.kind()) return true;
  if (to.Is(kString)) return !from.IsNested();
  return ChildrenSatisfy(from, to, CanStoreAssign);
}

ExprPtr AsCondition(const ExprPtr& expr, const char* clause) {
  if (expr->type.Is(kBoolean) || expr->type.Is(kNull)) {
    return ImplicitCast(expr, kBoolean, expr->location);
  }
  throw Error(codes::kTypeMismatch, expr->location,
              {.cause = fmt::format("{} needs a condition, not a value of type {}", clause,
                                    TypeName(expr->type)),
               .remedy = "compare the value with something"});
}

bool IsOrderable(const DataType& type) {
  return !type.Contains(kMap) && !type.Contains(kVariant) && !type.Contains(kCalendarInterval);
}

std::string TypeName(const DataType& type) {
  // The names of a struct's fields keep their case.
  return type.Contains(kStruct) ? type.ToString() : ToUpper(type.ToString());
}

}  // namespace weir::plan
