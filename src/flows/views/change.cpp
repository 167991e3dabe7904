#include "flows/views/change.h"

#include <utility>

#include "flows/internal_query.h"
#include "plan/functions.h"

namespace weir::flows::views {
namespace {

using plan::ExprPtr;
using plan::MakeCall;
using plan::PlanPtr;

/// Each row of `counted` for which `times` is positive, so many times.
PlanPtr Repeated(const PlanPtr& counted, const ExprPtr& times, std::int64_t most) {
  if (most <= 0) return nullptr;
  PlanPtr rows = plan::MakeFilter(counted, MakeCall(">", {times, plan::LongLiteral(0)}));
  if (most == 1) return rows;
  const ExprPtr copies = MakeCall("explode", {MakeCall("sequence", {plan::LongLiteral(1), times})});
  Columns output = rows->output;
  output.push_back(plan::NewColumn("copy", TypeKind::kLong));
  return plan::MakePlan(plan::Generate{copies}, {rows}, output);
}

}  // namespace

PlanPtr Change::Touched() const {
  return Concat({added, removed}, (added ? added : removed)->output);
}

PlanPtr Change::Signed(const plan::Column& is_added) const {
  const auto mark = [&](const PlanPtr& rows, bool sign) {
    return rows ? Extend(rows, {plan::BoolLiteral(sign)}, {is_added}) : nullptr;
  };
  return Change{mark(added, true), mark(removed, false)}.Touched();
}

Change Sum(const std::vector<Change>& changes, const Columns& columns) {
  std::vector<PlanPtr> added;
  std::vector<PlanPtr> removed;
  for (const Change& change : changes) {
    added.push_back(change.added);
    removed.push_back(change.removed);
  }
  return {Concat(added, columns), Concat(removed, columns)};
}

PlanPtr Computed(engine::Engine& engine, const PlanPtr& rows) {
  const Materialized computed = Materialize(engine, rows);
  return computed.rows == 0 ? nullptr : As(computed.plan, rows->output);
}

Change Net(engine::Engine& engine, const Change& change) {
  if (!change.added || !change.removed)
    return change.Map([&](const PlanPtr& rows) { return Computed(engine, rows); });

  const Columns& columns = change.added->output;
  const plan::Column is_added = plan::NewColumn("is_added", TypeKind::kBoolean);
  plan::Aggregate grouping;
  Columns grouped = Positional(columns);
  Columns values = grouped;
  for (const plan::Column& column : columns) grouping.keys.push_back(Ref(column));
  // As a key, -0.0 would become 0.0.
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (!columns[i].type.IsFloating()) continue;
    grouping.aggregates.push_back(MakeCall("first", {Ref(columns[i])}));
    values[i] = grouped.emplace_back(plan::NewColumn("value", columns[i].type));
  }
  grouping.aggregates.push_back(MakeCall(
      "sum", {MakeCall("if", {Ref(is_added), plan::IntLiteral(1), plan::IntLiteral(-1)})}));
  const ExprPtr net = Ref(grouped.emplace_back(plan::NewColumn("net", TypeKind::kLong)));
  const PlanPtr counted = Computed(
      engine, plan::MakeFilter(plan::MakePlan(grouping, {change.Signed(is_added)}, grouped),
                               MakeCall("not", {MakeCall("=", {net, plan::LongLiteral(0)})})));
  if (!counted) return {};

  const Row most =
      Collect(engine, InternalQuery("SELECT max(net), -min(net) FROM t", {{"t", counted}})).at(0);
  return Change{Repeated(counted, net, most[0].AsInt()),
                Repeated(counted, MakeCall("negative", {net}), most[1].AsInt())}
      .Map([&](const PlanPtr& rows) { return As(Select(rows, values), columns); });
}

}  // namespace weir::flows::views
