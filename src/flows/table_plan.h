#pragma once

// What an update would do to one table, worked out without writing anything.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "delta/write.h"
#include "flows/inputs.h"
#include "flows/state.h"

namespace weir::flows {

struct FlowPlan {
  const pipeline::Flow* flow = nullptr;
  plan::PlanPtr rows;  ///< The query's columns and then the origin. Null for a finished ONCE flow.
  std::vector<Input> inputs;
  bool reads_checked_views = false;
  bool has_work = false;
  std::string reason;  ///< As FlowReport::reason.
  FlowState next;      ///< Its state once it has run.
};

struct TablePlan {
  delta::TableShape shape;
  std::vector<FlowPlan> flows;
  bool replaces_rows = false;
};

/// Plans the updates of a streaming table or a materialized view.
class TablePlanner {
 public:
  /// With `former`, the state that a full refresh gives up, the rows are replaced and `state` is
  /// empty.
  TablePlanner(const Context& context, const pipeline::Dataset& dataset, const TableState& state,
               const TableState* former);

  /// For the inputs as `tables` has them. Throws if a query is wrong, or a change is unsafe.
  TablePlan Plan(warehouse::Tables& tables);

  /// Resolves the flow's rows again, over the same inputs, passing views through `checker`.
  plan::PlanPtr RowsThrough(const pipeline::Flow& flow, warehouse::Tables& tables,
                            Inputs::ViewChecker checker);

 private:
  FlowPlan PlanFlow(const pipeline::Flow& flow, warehouse::Tables& tables);
  plan::PlanPtr ResolveRows(const pipeline::Flow& flow, Inputs& inputs) const;
  Progress& ProgressOf(const pipeline::Flow& flow, const warehouse::Warehouse& warehouse);
  void PlanAppend(FlowPlan& plan, const FlowState& before) const;
  void PlanRecompute(FlowPlan& plan, const FlowState& before, const Inputs& inputs) const;

  const Context& context_;
  const pipeline::Dataset& dataset_;
  const TableState& state_;
  const TableState* former_;
  std::map<std::string, Progress> progress_;
};

/// The error for a change that only a full refresh can make.
Error NeedsFullRefresh(const pipeline::Dataset& dataset, const Location& location,
                       const std::string& change);

}  // namespace weir::flows
