#include "plan/functions/legacy.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

namespace weir::plan::functions {
namespace {

/// A function of plans, and the one that replaces it if its result is of a certain type.
struct Replacement {
  std::string_view name;
  std::string_view legacy_name;
  bool (*applies)(const DataType&) = [](const DataType&) { return true; };
};

bool IsWholeType(const DataType& type) { return type.IsIntegral(); }
bool IsDecimalType(const DataType& type) { return type.Is(kDecimal); }

constexpr auto kReplacements = std::to_array<Replacement>({
    {"+", "wrapping +", IsWholeType},
    {"-", "wrapping -", IsWholeType},
    {"*", "wrapping *", IsWholeType},
    {"div", "wrapping div"},
    {"negative", "wrapping negative", IsWholeType},
    {"abs", "wrapping abs", IsWholeType},
    {"round", "wrapping round", IsWholeType},
    {"bround", "wrapping bround", IsWholeType},
    {"conv", "saturating conv"},
    {"+", "try_add", IsDecimalType},
    {"-", "try_subtract", IsDecimalType},
    {"*", "try_multiply", IsDecimalType},
    {"/", "try_divide"},
    {"%", "try_mod"},
    {"pmod", "try_pmod"},
    {"temporal-div", "try_temporal-div"},
    {"[]", "get"},
    {"element_at", "try_element_at"},
    {"parse_url", "try_parse_url"},
    {"to_timestamp", "try_to_timestamp"},
    {"to_timestamp_ntz", "try_to_timestamp_ntz"},
    {"make_date", "try_make_date"},
    {"make_timestamp", "try_make_timestamp"},
    {"make_interval", "try_make_interval"},
    {"next_day", "try_next_day"},
});

ExprPtr LegacyElt(const Call& call, const Location& location) {
  return MakeCall("get",
                  {MakeCall("array", {call.args.begin() + 1, call.args.end()}, location),
                   MakeCall("-", {call.args.front(), IntLiteral(1)}, location)},
                  location);
}

bool IsZeroConstant(const Expr& number) {
  return number.type.Is(kDecimal) && ConstantValue(number) == Value{Int128{0}};
}

}  // namespace

ExprPtr LegacyCall(const ExprPtr& call) {
  const Call& node = std::get<Call>(call->node);
  if (node.name == "size" && CurrentSession().settings.legacy_size_of_null) {
    return MakeCall("coalesce", {call, IntLiteral(-1)}, call->location);
  }
  if (node.name == "elt") return LegacyElt(node, call->location);
  if (node.name == "element_at" && node.args.front()->type.Is(kMap)) return call;
  for (const Replacement& replacement : kReplacements) {
    if (replacement.name != node.name || !replacement.applies(call->type)) continue;
    return MakeExpr(Call{std::string(replacement.legacy_name), node.args}, call->type,
                    call->location);
  }
  return call;
}

ExprPtr LegacyAggregate(const ExprPtr& call) {
  AggregateCall node = std::get<AggregateCall>(call->node);
  if (node.name != "sum" && node.name != "avg") return call;
  const Location& location = call->location;
  ExprPtr& value = node.args.front();
  if (node.name == "sum" && value->type.Is(kLong)) {
    // The low bits of the exact sum, which a materialized view can still adjust.
    value = MakeCast(value, DecimalTypeFor(kLong), location);
    return MakeCast(MakeExpr(std::move(node), DataType::Decimal(30, 0), location), kLong, location);
  }
  // Only a type that was cut down to 38 digits can be too small for the result.
  if (!call->type.Is(kDecimal) || call->type.precision() < kMaxDecimalPrecision) return call;
  node.name.insert(0, "try_");
  return MakeExpr(std::move(node), call->type, location);
}

std::vector<std::size_t> TextFirst(const Binding& call, std::vector<std::size_t> indexes) {
  if (call.session().settings.ansi) return indexes;
  std::ranges::stable_partition(indexes, [&call](std::size_t index) {
    DataType type = call.type(index);
    while (type.Is(kArray)) type = DataType(type.element());
    return type.Is(kString);
  });
  return indexes;
}

void CoerceLegacyComparison(Binding& call) {
  const bool is_equality = call.name() == "=" || call.name() == "<=>";
  for (std::size_t side = 0; side < 2; ++side) {
    const DataType type = call.type(side);
    const DataType other = call.type(1 - side);
    if (type.Is(kString) && !other.IsNested() && !other.IsInterval() && !other.Is(kNull)) {
      call.CastArg(side, other.Is(kDecimal) ? kDouble : other);
    } else if (is_equality && type.Is(kBoolean) && other.IsNumeric()) {
      call.CastArg(side, IsZeroConstant(*call.arg(1 - side)) ? kInt : other);
    }
  }
  if (MixesText(call.type(0), call.type(1))) call.Mismatch(1, TypeName(call.type(0)));
}

}  // namespace weir::plan::functions
