#include "plan/expr.h"

#include <atomic>
#include <utility>

#include "base/overloaded.h"

namespace weir::plan {
namespace {

/// Calls `visit` on the slot of each direct operand that is present.
void ForEachSlot(decltype(Expr::node)& node, const std::function<void(ExprPtr&)>& visit) {
  const auto optional = [&](ExprPtr& operand) {
    if (operand) visit(operand);
  };
  const auto all = [&](std::vector<ExprPtr>& operands) {
    for (ExprPtr& operand : operands) visit(operand);
  };
  const auto keys = [&](std::vector<SortKey>& order) {
    for (SortKey& key : order) visit(key.expr);
  };
  const auto aggregate = [&](AggregateCall& call) {
    all(call.args);
    optional(call.filter);
    keys(call.order_by);
  };
  const auto window = [&](WindowCall& call) {
    aggregate(call.function);
    all(call.partition_by);
    keys(call.order_by);
    if (!call.frame) return;
    optional(call.frame->start.offset);
    optional(call.frame->end.offset);
  };
  std::visit(Overloaded{[](ColumnRef&) {}, [](Literal&) {}, [&](Call& call) { all(call.args); },
                        [&](Cast& cast) { visit(cast.operand); },
                        [&](GetField& field) { visit(field.base); },
                        [&](Lambda& lambda) { visit(lambda.body); },
                        [&](Subquery& subquery) { all(subquery.operands); }, aggregate, window},
             node);
}

}  // namespace

Column NewColumn(std::string name, DataType type) {
  static std::atomic<ColumnId> next{1};
  return {.id = next++, .name = std::move(name), .type = std::move(type)};
}

ExprPtr MakeExpr(decltype(Expr::node) node, DataType type, Location location) {
  return std::make_shared<const Expr>(Expr{std::move(node), std::move(type), std::move(location)});
}

ExprPtr Ref(const Column& column) { return MakeExpr(ColumnRef{column.id}, column.type); }

ExprPtr MakeLiteral(Value value, DataType type) {
  return MakeExpr(Literal{std::move(value)}, std::move(type));
}

ExprPtr NullOf(DataType type) { return MakeLiteral({}, std::move(type)); }
ExprPtr BoolLiteral(bool value) { return MakeLiteral({value}, TypeKind::kBoolean); }
ExprPtr IntLiteral(int value) { return MakeLiteral({std::int64_t{value}}, TypeKind::kInt); }
ExprPtr LongLiteral(std::int64_t value) { return MakeLiteral({value}, TypeKind::kLong); }

ExprPtr StringLiteral(std::string value) {
  return MakeLiteral({std::move(value)}, TypeKind::kString);
}

std::vector<ExprPtr> Operands(const Expr& expr) {
  if (expr.As<ColumnRef>() != nullptr || expr.As<Literal>() != nullptr) return {};
  std::vector<ExprPtr> operands;
  auto node = expr.node;
  ForEachSlot(node, [&](ExprPtr& operand) { operands.push_back(std::move(operand)); });
  return operands;
}

ExprPtr MapOperands(const ExprPtr& expr, const std::function<ExprPtr(const ExprPtr&)>& map) {
  auto node = expr->node;
  bool changed = false;
  ForEachSlot(node, [&](ExprPtr& operand) {
    ExprPtr mapped = map(operand);
    changed = changed || mapped != operand;
    operand = std::move(mapped);
  });
  return changed ? MakeExpr(std::move(node), expr->type, expr->location) : expr;
}

}  // namespace weir::plan
