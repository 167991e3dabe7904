#pragma once

// What a table cannot do once the rows of its flows depend on earlier updates.

#include "flows/table_plan.h"

namespace weir::flows::stateful {

/// Whether the flow takes out earlier rows: it is REPLACE USING, or aggregates without a watermark.
bool ReplacesRows(const FlowPlan& flow);

/// In the Delta configuration of such a flow's table: COMPLETE or REPLACE USING. It tells readers
/// that the table does not only grow.
inline constexpr const char* kFlowTypeProperty = "weir.flowType";
void MarkFlowType(TablePlan& plan);

/// Resolves a flow's query again, with this for the views that have expectations.
using QueryResolver = std::function<FlowQuery(Inputs::ViewChecker)>;

/// Finds the state that the streaming flow of `plan` keeps, if any. Throws kNeedsFullRefresh if the
/// state that it has kept so far does not serve. `table` is the state before the update.
void PlanState(FlowPlan& plan, const QueryResolver& resolve, const FlowState& before,
               const TableState& table, const pipeline::Dataset& dataset, const Context& context,
               warehouse::Tables& tables);

/// Text that changes with what a flow that keeps state computes, but not with its input.
std::string DescribeResult(const FlowPlan& flow);

/// The names of the parts that hold the flow's state.
std::vector<std::string> PartsOf(const FlowPlan& flow);

/// Throws kCannotRepair if `repair` is a backfill or an edit that the table's state would undo or
/// contradict.
void RequireRepairable(const TableState& state, const pipeline::Dataset& dataset,
                       const Repair& repair);

/// Whether the table's rows cannot be told apart by the input that they came from.
bool HasStatefulFlow(const TablePlan& plan);

/// Throws kWouldLoseData unless the flows of `plan`, which read their sources anew, can give again
/// all that the table has.
void RequireRebuildable(const TablePlan& plan, const TableState& state,
                        const pipeline::Dataset& dataset, const Context& context);

}  // namespace weir::flows::stateful
