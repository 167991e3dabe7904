#include "plan/functions/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "base/text.h"
#include "plan/coercion.h"
#include "plan/functions/legacy.h"

namespace weir::plan::functions {
namespace {

constexpr std::size_t kAnyNumber = std::numeric_limits<std::size_t>::max();

/// The type that a value is given when it is cast to a kind alone.
DataType DefaultType(TypeKind kind, const DataType& from) {
  switch (kind) {
    case kDecimal:
      return from.IsIntegral() ? DecimalTypeFor(from) : DataType::Decimal(38, 18);
    case kArray:
      return DataType::Array(kNull);
    case kMap:
      return DataType::Map(kNull, kNull);
    case kStruct:
      return DataType::Struct({});
    default:
      return kind;
  }
}

bool ReadsTextAs(const DataType& type) {
  if (type.IsNested() || type.Is(kVariant)) return false;
  return CurrentSession().settings.ansi || (!type.Is(kBoolean) && !type.IsInterval());
}

std::optional<DataType> ImplicitType(const DataType& from, const Parameter& parameter) {
  const std::vector<TypeKind>& kinds = parameter.kinds;
  if (kinds.empty() || std::ranges::find(kinds, from.kind()) != kinds.end()) return from;
  if (from.Is(kNull)) return DefaultType(kinds.front(), from);
  if (!parameter.casts) return std::nullopt;
  for (const TypeKind kind : kinds) {
    DataType to = DefaultType(kind, from);
    if (from.Is(kString) ? ReadsTextAs(to) : !to.IsNested() && CanStoreAssign(from, to)) return to;
  }
  return std::nullopt;
}

std::string KindName(TypeKind kind) {
  switch (kind) {
    case kDecimal:
      return "DECIMAL";
    case kArray:
      return "an array";
    case kMap:
      return "a map";
    case kStruct:
      return "a struct";
    default:
      return TypeName(kind);
  }
}

std::string Describe(const Parameter& parameter) {
  if (parameter.kinds == Numeric().kinds) return "a number";
  if (parameter.kinds == Integral().kinds) return "an integer";
  std::vector<std::string> names;
  names.reserve(parameter.kinds.size());
  for (const TypeKind kind : parameter.kinds) names.push_back(KindName(kind));
  return weir::Join(names, " or ");
}

std::string DescribeCount(std::size_t least, std::size_t most) {
  std::string fewest = Count(static_cast<std::int64_t>(least), "argument");
  if (least == most) return fewest;
  if (most == kAnyNumber) return "at least " + fewest;
  return fmt::format("{} {} {} arguments", least, most == least + 1 ? "or" : "to", most);
}

}  // namespace

Parameter Any() { return Parameter(std::vector<TypeKind>()); }
Parameter OneOf(std::initializer_list<TypeKind> kinds) {
  return Parameter(std::vector<TypeKind>(kinds));
}
Parameter Numeric() { return OneOf({kDouble, kFloat, kDecimal, kLong, kInt, kShort, kByte}); }
Parameter Integral() { return Exactly(OneOf({kInt, kLong, kShort, kByte})); }

Parameter Exactly(Parameter parameter) {
  parameter.casts = false;
  return parameter;
}

Parameter Optional(Parameter parameter) {
  parameter.optional = true;
  return parameter;
}

Parameter Repeated(Parameter parameter) {
  parameter.optional = true;
  parameter.repeated = true;
  return parameter;
}

Binding::Binding(std::string name, CallSite site, const Session& session)
    : name_(std::move(name)), site_(std::move(site)), session_(session) {}

void Binding::Expect(const std::vector<Parameter>& parameters) {
  const auto required = std::ranges::count(parameters, false, &Parameter::optional);
  const bool open_ended = !parameters.empty() && parameters.back().repeated;
  ExpectCount(static_cast<std::size_t>(required), open_ended ? kAnyNumber : parameters.size());
  for (std::size_t i = 0; i < size(); ++i) {
    const Parameter& parameter = parameters[std::min(i, parameters.size() - 1)];
    const std::optional<DataType> target = ImplicitType(type(i), parameter);
    if (!target) Mismatch(i, Describe(parameter));
    CastArg(i, *target);
  }
}

void Binding::ExpectCount(std::size_t least, std::size_t most) const {
  if (size() >= least && size() <= most) return;
  Fail(codes::kWrongArgumentCount,
       fmt::format("{} takes {}, not {}", site_.name, DescribeCount(least, most), size()),
       "check the call against the function's definition in Spark SQL");
}

void Binding::ExpectOrderable(const DataType& type) const {
  if (IsOrderable(type)) return;
  Fail(codes::kTypeMismatch,
       fmt::format("'{}' cannot compare values of type {}", site_.name, TypeName(type)),
       type.Contains(kMap) ? "a map has no order; use array_sort(map_entries(...)) in its place"
                           : "CAST them to a type that has an order");
}

void Binding::CastArg(std::size_t index, const DataType& type) {
  site_.args[index] = ImplicitCast(site_.args[index], type, location());
}

DataType Binding::Unify(const std::vector<std::size_t>& indexes) {
  DataType common;
  for (const std::size_t index : TextFirst(*this, indexes)) {
    const std::optional<DataType> wider = CommonType(common, type(index));
    if (!wider) {
      Fail(codes::kTypeMismatch,
           fmt::format("'{}' needs values of one type, but has {} and {}", site_.name,
                       TypeName(common), TypeName(type(index))),
           "CAST them to the same type");
    }
    common = *wider;
  }
  for (const std::size_t index : indexes) CastArg(index, common);
  return common;
}

DataType Binding::UnifyAll() {
  std::vector<std::size_t> indexes(size());
  std::iota(indexes.begin(), indexes.end(), 0);
  return Unify(indexes);
}

Value Binding::Constant(std::size_t index) const {
  if (std::optional<Value> value = ConstantValue(*arg(index))) return *std::move(value);
  Fail(codes::kTypeMismatch,
       fmt::format("argument {} of {} must be a constant", index + 1, site_.name),
       "write the value itself, or a parameter that gives it");
}

Value Binding::RequiredConstant(std::size_t index) const {
  Value value = Constant(index);
  if (!value.IsNull()) return value;
  Fail(codes::kTypeMismatch, fmt::format("argument {} of {} cannot be NULL", index + 1, site_.name),
       "give a value");
}

ExprPtr Binding::Result(DataType type) const { return ResultAs(name_, std::move(type)); }

ExprPtr Binding::ResultAs(std::string name, DataType type) const {
  ExprPtr call =
      MakeExpr(Call{.name = std::move(name), .args = site_.args}, std::move(type), location());
  return session_.settings.ansi ? call : LegacyCall(call);
}

AggregateCall Binding::AsAggregate() const {
  return {.name = name_,
          .args = site_.args,
          .distinct = site_.distinct,
          .ignore_nulls = site_.ignore_nulls,
          .filter = site_.filter ? AsCondition(site_.filter, "FILTER") : nullptr,
          .order_by = site_.within_group};
}

ExprPtr Binding::AggregateResult(DataType type) const {
  ExprPtr call = MakeExpr(AsAggregate(), std::move(type), location());
  return session_.settings.ansi ? call : LegacyAggregate(call);
}

ExprPtr Binding::Rewrite(std::string name, std::vector<ExprPtr> args) const {
  return ResolveCall({.name = std::move(name), .args = std::move(args), .location = location()},
                     session_);
}

void Binding::Mismatch(std::size_t index, std::string_view wanted) const {
  Fail(codes::kTypeMismatch,
       fmt::format("argument {} of '{}' must be {}, not {}", index + 1, site_.name, wanted,
                   TypeName(type(index))),
       "convert it first, for instance with CAST");
}

void Binding::Fail(ErrorCode code, std::string cause, std::string remedy) const {
  throw Error(code, location(), {.cause = std::move(cause), .remedy = std::move(remedy)});
}

Resolver Signature(std::vector<Parameter> parameters, DataType result) {
  return [parameters = std::move(parameters), result = std::move(result)](Binding& call) {
    call.Expect(parameters);
    return call.Result(result);
  };
}

Resolver SameType(std::vector<Parameter> parameters) {
  return [parameters = std::move(parameters)](Binding& call) {
    call.Expect(parameters);
    return call.Result(call.type(0));
  };
}

DataType MapType(const Binding& call, DataType key, DataType value) {
  if (key.Contains(kMap) || key.Contains(kVariant)) {
    call.Fail(codes::kTypeMismatch, fmt::format("a map's keys cannot be {}", TypeName(key)),
              key.Contains(kMap) ? "use array_sort(map_entries(...)) as the key"
                                 : "cast the key to STRING");
  }
  return DataType::Map(std::move(key), std::move(value));
}

}  // namespace weir::plan::functions
