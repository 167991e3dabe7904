#pragma once

// Which snapshots an AUTO CDC FROM SNAPSHOT flow has yet to compare.

#include <functional>

#include "flows/table_plan.h"

namespace weir::flows::cdc {

/// Makes a FlowQuery of a function that resolves it.
using QueryMaker = std::function<FlowQuery(std::function<plan::PlanPtr(Inputs&)>)>;

/// Gives `plan` a query for each new snapshot, oldest first, in the form of AsEvents with the
/// version as its sequence. With none, it may get one query that only shows the columns. Runs the
/// flow's version query. Throws kInvalidSnapshotVersion, and kInvalidDefinition for a source that
/// can never lose a key. `columns` are those that the target has so far.
void PlanSnapshots(FlowPlan& plan, const FlowState& before, Schema columns, const Context& context,
                   engine::Engine& engine, const QueryMaker& make_query);

}  // namespace weir::flows::cdc
