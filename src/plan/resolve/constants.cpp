// Values that are needed before a query runs. The common ones are literals, which are read here so
// that resolving a query does not start the engine.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "plan/coercion.h"
#include "plan/fingerprint.h"
#include "plan/inspect.h"
#include "plan/resolve/binder.h"
#include "plan/resolve/relations.h"

namespace weir::plan::resolve {
namespace {

/// The type and the values of every `step`th argument from `first` on.
struct Elements {
  DataType type;
  std::vector<Value> values;
};

/// Nothing unless those arguments are literals of one type, or text and other scalars, as in
/// map('header', true, 'sep', ';'). Then all become text, as options are.
std::optional<Elements> LiteralElements(const sql::Call& call, std::size_t first,
                                        std::size_t step) {
  std::vector<const sql::Literal*> literals;
  for (std::size_t i = first; i < call.args.size(); i += step) {
    literals.push_back(std::get_if<sql::Literal>(&call.args[i]->node));
    if (literals.back() == nullptr || literals.back()->value.IsNull()) return std::nullopt;
    if (literals.back()->is_local && !CurrentSession().settings.IsUtc()) return std::nullopt;
  }
  if (literals.empty()) return Elements{TypeKind::kString};
  const bool has_text = std::any_of(literals.begin(), literals.end(), [](const auto* literal) {
    return literal->type.Is(TypeKind::kString);
  });
  Elements elements{has_text ? TypeKind::kString : literals.front()->type};
  for (const sql::Literal* literal : literals) {
    if (!has_text && literal->type != elements.type) return std::nullopt;
    elements.values.push_back(has_text ? Value{FormatValue(literal->value, literal->type)}
                                       : literal->value);
  }
  return elements;
}

/// array(...) or map(...) of literals as one Literal; else null.
ExprPtr LiteralCollection(const sql::Expr& expr) {
  const auto* call = std::get_if<sql::Call>(&expr.node);
  if (call == nullptr) return nullptr;
  if (call->name == "array") {
    const std::optional<Elements> elements = LiteralElements(*call, 0, 1);
    return elements ? MakeLiteral({elements->values}, DataType::Array(elements->type)) : nullptr;
  }
  if (call->name != "map" || call->args.size() % 2 != 0) return nullptr;
  const std::optional<Elements> keys = LiteralElements(*call, 0, 2);
  const std::optional<Elements> values = LiteralElements(*call, 1, 2);
  if (!keys || !values) return nullptr;
  std::vector<Value> entries;
  for (std::size_t i = 0; i < keys->values.size(); ++i) {
    const Value& key = keys->values[i];
    if (std::count(keys->values.begin(), keys->values.end(), key) > 1) {
      throw Invalid(call->args[2 * i]->location,
                    fmt::format("the map has the key '{}' more than once",
                                Printable(FormatValue(key, keys->type))),
                    "keep one of them");
    }
    entries.push_back({std::vector<Value>{key, values->values[i]}});
  }
  return MakeLiteral({std::move(entries)}, DataType::Map(keys->type, values->type));
}

/// A subquery that reads no table, such as one on current_snapshot_version(), is a constant too.
ExprPtr WithoutTablelessSubqueries(const ExprPtr& expr) {
  const auto* subquery = expr->As<Subquery>();
  if (subquery == nullptr) return MapOperands(expr, WithoutTablelessSubqueries);
  bool is_constant = !IsVolatile(subquery->plan);
  ForEachNode(subquery->plan, [&](const Plan& node) {
    if (node.As<TableScan>() != nullptr || node.As<FileScan>() != nullptr) is_constant = false;
  });
  return is_constant ? NullOf(expr->type) : expr;
}

/// A constant that only the engine can compute. One that reads the clock must stay in the plan.
bool NeedsFolding(const ExprPtr& arg) {
  return arg->As<Lambda>() == nullptr && !ConstantValue(*arg) && IsConstant(arg) &&
         !IsVolatile(MakeProject(SingleRow(), {{"value", arg}}));
}

}  // namespace

ExprPtr Binder::ResolveFolding(CallSite site) {
  try {
    return ResolveCall(site, session_);
  } catch (const Error& error) {
    const bool may_mend = error.Is(codes::kTypeMismatch) && resolver_ != nullptr;
    if (!may_mend || std::ranges::none_of(site.args, NeedsFolding)) throw;
  }
  for (ExprPtr& arg : site.args) {
    if (NeedsFolding(arg)) arg = resolver_->Evaluate(arg);
  }
  return ResolveCall(site, session_);
}

ExprPtr Resolver::Evaluate(const ExprPtr& constant) {
  if (std::optional<Value> value = ConstantValue(*constant)) {
    return MakeLiteral(*std::move(value), constant->type);
  }
  const std::vector<Row> rows = catalog_.Evaluate(MakeProject(SingleRow(), {{"value", constant}}));
  Require(rows.size() == 1, "a constant has one value");
  return MakeLiteral(rows.front().front(), constant->type);
}

ExprPtr Resolver::Fold(const sql::ExprPtr& expr, const char* clause,
                       const Environment& environment) {
  if (ExprPtr collection = LiteralCollection(*expr)) return collection;
  const Scope none;
  const ExprPtr bound = Binder(*this, environment, none).Bind(*expr, {.name = clause});
  if (!IsConstant(WithoutTablelessSubqueries(bound))) {
    throw Invalid(expr->location, fmt::format("{} needs a constant", clause),
                  "use literals and parameters, not columns, subqueries or random numbers");
  }
  return Evaluate(bound);
}

std::int64_t Resolver::FoldInteger(const sql::ExprPtr& expr, const char* clause,
                                   const Environment& environment) {
  const ExprPtr folded = Fold(expr, clause, environment);
  const Value& value = folded->As<Literal>()->value;
  if (folded->type.IsIntegral() && !value.IsNull()) return value.AsInt();
  throw Error(codes::kTypeMismatch, expr->location,
              {.cause = fmt::format("{} needs a whole number, not {}", clause,
                                    value.IsNull() ? "NULL" : folded->type.ToString()),
               .remedy = "write a number, or CAST the value to INT"});
}

TableFunctionArgument Resolver::FoldArgument(const sql::ExprPtr& arg,
                                             const Environment& environment) {
  const auto* named = std::get_if<sql::NamedArgument>(&arg->node);
  const sql::ExprPtr& value = named != nullptr ? named->value : arg;
  TableFunctionArgument argument{
      .name = named != nullptr ? named->name.text : "",
      .location = named != nullptr ? named->name.location : arg->location};
  if (const auto* table = std::get_if<sql::TableArgument>(&value->node)) {
    argument.table = table->name;
    return argument;
  }
  const ExprPtr folded = Fold(value, "a table function's argument", environment);
  argument.value = folded->As<Literal>()->value;
  argument.type = folded->type;
  return argument;
}

}  // namespace weir::plan::resolve
