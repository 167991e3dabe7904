#include "flows/stateful/conditions.h"

#include <algorithm>
#include <limits>

#include "plan/event_time.h"
#include "plan/functions.h"
#include "plan/inspect.h"

namespace weir::flows::stateful {

using plan::ExprPtr;
using plan::MakeCall;
using plan::PlanPtr;

Conditions SimpleConjuncts(const ExprPtr& condition) {
  Conditions conjuncts;
  for (const ExprPtr& expr : plan::Conjuncts(condition)) {
    if (const plan::Call* range = AsCallOf(*expr, "between")) {
      conjuncts.push_back(MakeCall(">=", {range->args[0], range->args[1]}, expr->location));
      conjuncts.push_back(MakeCall("<=", {range->args[0], range->args[2]}, expr->location));
    } else {
      conjuncts.push_back(expr);
    }
  }
  return conjuncts;
}

ExprPtr Conjunction(const Conditions& conditions) {
  if (conditions.size() < 2) return conditions.empty() ? nullptr : conditions.front();
  const auto middle = conditions.begin() + (std::ssize(conditions) / 2);
  return MakeCall(
      "and", {Conjunction({conditions.begin(), middle}), Conjunction({middle, conditions.end()})});
}

bool ReadsOnly(const ExprPtr& expr, const Columns& columns) {
  return std::ranges::all_of(plan::FreeColumns(expr), [&](plan::ColumnId id) {
    return std::ranges::count(columns, id, &plan::Column::id) > 0;
  });
}

PlanPtr Unless(const PlanPtr& rows, const ExprPtr& condition) {
  return plan::MakeFilter(rows,
                          MakeCall("not", {MakeCall("<=>", {condition, plan::BoolLiteral(true)})}));
}

PlanPtr AntiJoin(const PlanPtr& rows, const PlanPtr& others, const ExprPtr& condition) {
  return plan::MakePlan(plan::Join{plan::JoinKind::kAnti, condition}, {rows, others}, rows->output);
}

ExprPtr AreSame(const Columns& columns, const Columns& others) {
  Conditions same;
  for (std::size_t i = 0; i < columns.size(); ++i)
    same.push_back(MakeCall("<=>", {Ref(columns[i]), Ref(others[i])}));
  return Conjunction(same);
}

ExprPtr IsUpTo(const ExprPtr& time, std::int64_t millis) {
  constexpr std::int64_t kFarthest = std::numeric_limits<Micros>::max() / (2 * kMicrosPerMilli);
  const ExprPtr end = time->type.Is(TypeKind::kStruct) ? plan::ResolveField(time, "end", {}) : time;
  const Micros bound = std::clamp(millis, -kFarthest, kFarthest) * kMicrosPerMilli;
  return MakeCall("<=", {end, plan::MakeLiteral({bound}, end->type)});
}

}  // namespace weir::flows::stateful
