#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "plan/coercion.h"
#include "plan/resolve/binder.h"

namespace weir::plan::resolve {
namespace {

/// Converts both sides of IN to the types that they have in common.
void AlignTypes(Subquery& subquery, const Location& location) {
  const std::vector<Column>& columns = subquery.plan->output;
  std::vector<DataType> types;
  for (ExprPtr& operand : subquery.operands) {
    const DataType& other = columns[types.size()].type;
    const std::optional<DataType> common = ComparisonType(operand->type, other);
    if (!common) {
      throw Error(codes::kTypeMismatch, location,
                  {.cause = fmt::format("IN cannot compare {} with {}", operand->type.ToString(),
                                        other.ToString()),
                   .remedy = "CAST one side to the other's type"});
    }
    RequireComparable(*common, "IN", location);
    operand = ImplicitCast(operand, *common, location);
    types.push_back(*common);
  }
  subquery.plan = ConvertColumns(subquery.plan, types, location);
}

/// Whether the subquery has a row that equals the operands, or might but for a NULL.
ExprPtr MightMatch(const Subquery& in, const Location& location) {
  ExprPtr condition;
  for (std::size_t i = 0; i < in.operands.size(); ++i) {
    const ExprPtr equal = MakeCall("=", {in.operands[i], Ref(in.plan->output[i])}, location);
    const ExprPtr might = MakeCall("coalesce", {equal, BoolLiteral(true)}, location);
    condition = condition ? MakeCall("and", {condition, might}, location) : might;
  }
  return MakeExpr(Subquery{Subquery::Kind::kExists, MakeFilter(in.plan, condition)},
                  TypeKind::kBoolean, location);
}

ExprPtr Settle(const ExprPtr& root, bool negated, bool null_is_false) {
  return Rewrite(root, [&](const ExprPtr& expr) -> ExprPtr {
    const auto* call = expr->As<Call>();
    if (call != nullptr && (call->name == "and" || call->name == "or")) return nullptr;
    if (call != nullptr && call->name == "not") {
      return MapOperands(expr,
                         [&](const ExprPtr& x) { return Settle(x, !negated, null_is_false); });
    }
    const auto* in = expr->As<Subquery>();
    if (in == nullptr || in->kind != Subquery::Kind::kIn) {
      if (negated || null_is_false) return Settle(expr, /*negated=*/false, /*null_is_false=*/false);
      return nullptr;
    }
    if (in->operands.size() == 1 && ConstantValue(*in->operands.front()) == Value()) return expr;
    if (negated && in->operands.size() > 1) return MightMatch(*in, expr->location);
    return null_is_false ? expr
                         : MakeCall("coalesce", {expr, BoolLiteral(negated)}, expr->location);
  });
}

}  // namespace

ExprPtr SettleInSubqueries(const ExprPtr& expr, bool is_condition) {
  return SubqueryPlans(expr).empty() ? expr : Settle(expr, /*negated=*/false, is_condition);
}

ExprPtr Binder::BindSubquery(const sql::Expr& expr, const sql::Subquery& subquery,
                             const Clause& clause) {
  const Location& location = expr.location;
  if (resolver_ == nullptr || !parameters_.empty()) {
    throw Invalid(location,
                  fmt::format("a subquery cannot be used in {}",
                              parameters_.empty() ? clause.name : "a lambda"),
                  "compute it as a column first");
  }
  Subquery bound;
  for (const sql::ExprPtr& operand : subquery.operands) {
    bound.operands.push_back(Bind(*operand, clause));
  }
  bound.plan =
      Finish(resolver_->Resolve(*subquery.query, {.parent = environment_, .columns = &scope_}));
  spellings_[&expr] = {.text = OuterNames(bound.plan)};
  if (subquery.kind == sql::Subquery::Kind::kExists) {
    bound.kind = Subquery::Kind::kExists;
    return MakeExpr(std::move(bound), TypeKind::kBoolean, location);
  }
  const std::vector<Column> columns = bound.plan->output;
  const std::size_t wanted = std::max<std::size_t>(bound.operands.size(), 1);
  if (columns.size() != wanted) {
    throw Invalid(
        location,
        fmt::format("the subquery gives {}, not {}", Count(std::ssize(columns), "column"), wanted),
        "select one column for each value that is needed");
  }
  if (subquery.kind == sql::Subquery::Kind::kScalar) {
    return MakeExpr(std::move(bound), columns.front().type, location);
  }
  bound.kind = Subquery::Kind::kIn;
  AlignTypes(bound, location);
  return MakeExpr(std::move(bound), TypeKind::kBoolean, location);
}

std::string Binder::OuterNames(const PlanPtr& subquery) const {
  std::vector<std::string> names;
  for (const ColumnId id : FreeColumns(subquery)) {
    if (const Column* column = scope_.WithId(id)) names.push_back(column->name);
  }
  return weir::Join(names, ", ");
}

}  // namespace weir::plan::resolve
