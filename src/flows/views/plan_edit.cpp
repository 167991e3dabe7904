#include "flows/views/plan_edit.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "plan/functions.h"
#include "plan/inspect.h"

namespace weir::flows::views {
namespace {

using plan::ExprPtr;
using plan::PlanPtr;

/// The literal that a call of the clock would hold at `time`; null for any other expression, and
/// for a call that holds it already.
ExprPtr OtherReading(const plan::Expr& expr, Micros time) {
  const auto* call = expr.As<plan::Call>();
  if (call == nullptr || !plan::ReadsClock(call->name)) return nullptr;
  const plan::Expr& reading = *call->args.back();
  const Value value{reading.type.Is(TypeKind::kDate) ? FloorDiv(time, kMicrosPerDay) : time};
  if (reading.As<plan::Literal>()->value == value) return nullptr;
  return plan::MakeLiteral(value, reading.type);
}

bool AnyExpr(const plan::Plan& node, const std::function<bool(const plan::Expr&)>& test) {
  bool found = false;
  for (const ExprPtr& root : Expressions(node))
    plan::ForEachExpr(root, [&](const plan::Expr& expr) { found = found || test(expr); });
  return found;
}

bool AnyExprBelow(const PlanPtr& plan, const std::function<bool(const plan::Expr&)>& test) {
  bool found = false;
  plan::ForEachNode(plan, [&](const plan::Plan& node) { found = found || AnyExpr(node, test); });
  return found;
}

}  // namespace

PlanPtr WithInputs(const PlanPtr& node, std::vector<PlanPtr> inputs) {
  return plan::MakePlan(node->node, std::move(inputs), node->output, node->location);
}

PlanPtr WithExprs(const PlanPtr& node, const ExprMap& map) {
  plan::Plan copy = *node;
  if (auto* project = std::get_if<plan::Project>(&copy.node)) {
    for (ExprPtr& expr : project->exprs) expr = map(expr);
  } else if (auto* filter = std::get_if<plan::Filter>(&copy.node)) {
    filter->condition = map(filter->condition);
  }
  return std::make_shared<const plan::Plan>(std::move(copy));
}

PlanPtr Select(const PlanPtr& rows, const Columns& columns) {
  plan::Project project;
  for (const plan::Column& column : columns) project.exprs.push_back(Ref(column));
  return plan::MakePlan(std::move(project), {rows}, columns);
}

PlanPtr As(const PlanPtr& rows, const Columns& columns) {
  plan::Project project;
  for (std::size_t i = 0; i < columns.size(); ++i) project.exprs.push_back(Ref(rows->output.at(i)));
  return plan::MakePlan(std::move(project), {rows}, columns);
}

PlanPtr Extend(const PlanPtr& rows, const std::vector<ExprPtr>& values, const Columns& columns) {
  plan::Plan extended = *Select(rows, rows->output);
  std::vector<ExprPtr>& exprs = std::get<plan::Project>(extended.node).exprs;
  exprs.insert(exprs.end(), values.begin(), values.end());
  extended.output.insert(extended.output.end(), columns.begin(), columns.end());
  return std::make_shared<const plan::Plan>(std::move(extended));
}

PlanPtr Concat(std::vector<PlanPtr> parts, const Columns& columns) {
  std::erase(parts, nullptr);
  return parts.empty() ? nullptr : As(plan::MakeUnion(std::move(parts)), columns);
}

PlanPtr SemiJoin(const PlanPtr& rows, const PlanPtr& others, const ExprPtr& condition) {
  return plan::MakePlan(plan::Join{plan::JoinKind::kSemi, condition}, {rows, others}, rows->output);
}

ExprPtr Both(const ExprPtr& a, const ExprPtr& b) { return a ? plan::MakeCall("and", {a, b}) : b; }

Columns Positional(const Columns& columns) {
  Columns renamed;
  for (const plan::Column& column : columns)
    renamed.push_back(plan::NewColumn(fmt::format("c{}", renamed.size()), column.type));
  return renamed;
}

ExprPtr WithSubqueries(const ExprPtr& expr, const std::function<PlanPtr(const PlanPtr&)>& map) {
  return plan::Rewrite(expr, [&](const ExprPtr& part) -> ExprPtr {
    if (part->As<plan::Subquery>() == nullptr) return nullptr;
    plan::Subquery subquery = *part->As<plan::Subquery>();
    subquery.plan = map(subquery.plan);
    for (ExprPtr& operand : subquery.operands) operand = WithSubqueries(operand, map);
    return plan::MakeExpr(std::move(subquery), part->type, part->location);
  });
}

ExprPtr AtTime(const ExprPtr& expr, Micros time) {
  return plan::Rewrite(expr, [&](const ExprPtr& part) -> ExprPtr {
    const ExprPtr reading = OtherReading(*part, time);
    if (!reading) return nullptr;
    plan::Call call = *part->As<plan::Call>();
    call.args.back() = reading;
    return plan::MakeExpr(std::move(call), part->type, part->location);
  });
}

bool ReadsClockItself(const ExprPtr& root) {
  bool reads = false;
  plan::ForEachExpr(root, [&](const plan::Expr& expr) {
    const auto* call = expr.As<plan::Call>();
    reads = reads || (call != nullptr && plan::ReadsClock(call->name));
  });
  return reads;
}

bool ClockDiffers(const PlanPtr& node, Micros time, bool deep) {
  const auto differs = [time](const plan::Expr& expr) {
    return OtherReading(expr, time) != nullptr;
  };
  return deep ? AnyExprBelow(node, differs) : AnyExpr(*node, differs);
}

bool IsRandom(const PlanPtr& plan) { return AnyExprBelow(plan, plan::DrawsRandomNumbers); }

}  // namespace weir::flows::views
