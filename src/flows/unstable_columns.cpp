#include "flows/unstable_columns.h"

#include <algorithm>

#include "plan/functions.h"
#include "plan/inspect.h"

namespace weir::flows {
namespace {

using ColumnIds = std::set<plan::ColumnId>;

bool IsUnstable(const plan::ExprPtr& root, const ColumnIds& unstable) {
  const auto is_known = [&](plan::ColumnId id) { return unstable.contains(id); };
  bool found = std::ranges::any_of(plan::FreeColumns(root), is_known);
  for (const plan::PlanPtr& subquery : plan::SubqueryPlans(root))
    found = found || std::ranges::any_of(subquery->output, is_known, &plan::Column::id);
  plan::ForEachExpr(root, [&](const plan::Expr& expr) {
    const auto* call = expr.As<plan::Call>();
    const auto* window = expr.As<plan::WindowCall>();
    found = found || (call != nullptr && plan::IsVolatileFunction(call->name)) ||
            (window != nullptr && window->frame && window->order_by.empty());
  });
  return found;
}

bool IsUnstableOutput(const plan::Plan& node, std::size_t i, const ColumnIds& unstable) {
  if (const auto* project = node.As<plan::Project>())
    return IsUnstable(project->exprs[i], unstable);
  if (node.As<plan::SetOperation>() != nullptr || node.As<plan::Reference>() != nullptr ||
      node.As<plan::Recursion>() != nullptr) {
    return std::ranges::any_of(node.inputs, [&](const plan::PlanPtr& input) {
      return unstable.contains(input->output[i].id);
    });
  }
  if (node.As<plan::MapGroups>() != nullptr) {
    return std::ranges::any_of(node.inputs.front()->output,
                               [&](const auto& column) { return unstable.contains(column.id); });
  }
  for (const plan::PlanPtr& input : node.inputs) {
    if (std::ranges::count(input->output, node.output[i].id, &plan::Column::id) > 0) return false;
  }
  return std::ranges::any_of(Expressions(node),
                             [&](const plan::ExprPtr& expr) { return IsUnstable(expr, unstable); });
}

}  // namespace

ColumnIds UnstableColumns(const plan::PlanPtr& plan) {
  ColumnIds unstable;
  plan::ForEachNode(plan, [&](const plan::Plan& node) {
    for (std::size_t i = 0; i < node.output.size(); ++i) {
      if (IsUnstableOutput(node, i, unstable)) unstable.insert(node.output[i].id);
    }
  });
  return unstable;
}

}  // namespace weir::flows
