#pragma once

// Positions are kept by a flow's name and the order of its streams, and an edit may change both.

#include <functional>

#include "flows/table_plan.h"

namespace weir::flows {

/// Throws kNeedsFullRefresh if a stream of `plan` may have been given the position of another.
void RequireSameReads(const pipeline::Dataset& dataset, const FlowPlan& plan,
                      const FlowState& before);

/// Adds to the losses of a full refresh those of the positions in `former` that no input has taken
/// for its own. `plan_after` plans that refresh as if it gave up another state.
void FindUnclaimedLosses(TablePlan& plan, const TableState& former,
                         const std::function<TablePlan(const TableState&)>& plan_after);

}  // namespace weir::flows
