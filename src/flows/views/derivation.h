#pragma once

#include <deque>
#include <map>

#include "flows/flow_target.h"
#include "flows/views/keyed_store.h"
#include "flows/views/view_plan.h"

namespace weir::flows::views {

/// Derives, node by node, how the rows of a view in normal form change. Every version of a node has
/// that node's columns.
class Derivation {
 public:
  Derivation(const ViewPlan& view, const FlowTarget& target);

  /// Stores the rows of each keyed node anew, and gives the view's.
  plan::PlanPtr Recompute();
  /// Brings the keyed nodes up to date, and gives the view's change as Net does.
  Change Derive();

 private:
  enum class Time : std::uint8_t { kBefore, kNow };

  [[nodiscard]] KeyedStore* StoreOf(const plan::PlanPtr& node);
  plan::PlanPtr At(Time time, const plan::PlanPtr& node);
  /// `node` with its subqueries and its clock at `time`, and its inputs as they are.
  plan::PlanPtr OperatorAt(Time time, const plan::PlanPtr& node);

  const Change& ChangeOf(const plan::PlanPtr& node);
  Change Compute(const plan::PlanPtr& node);
  Change OfTable(const plan::PlanPtr& project, const TableChanges& table);
  Change OfRowByRow(const plan::PlanPtr& node);
  Change OfJoin(const plan::PlanPtr& node);
  Change OfRightSide(const plan::PlanPtr& node, const Change& right);
  /// ChangeOf, as Net gives it.
  const Change& NetOf(const plan::PlanPtr& node);
  /// The rows of `node` at `time` that join with one of `others`, computed once.
  plan::PlanPtr Partners(Time time, const plan::PlanPtr& node, const plan::PlanPtr& others,
                         const plan::ExprPtr& condition);

  /// A condition that holds for every row for which the subquery's answer may have changed; null
  /// if there is no such row.
  plan::ExprPtr MayChange(const plan::Subquery& subquery);
  bool HasChanged(const plan::PlanPtr& subquery);

  const ViewPlan& view_;
  engine::Engine& engine_;
  std::deque<KeyedStore> stores_;
  std::map<std::pair<Time, plan::PlanPtr>, plan::PlanPtr> versions_;
  std::map<plan::PlanPtr, Change> changes_;
  std::map<plan::PlanPtr, Change> net_changes_;
};

}  // namespace weir::flows::views
