#pragma once

#include "flows/table_plan.h"

namespace weir::flows {

/// Fills in TablePlan::losses for a full refresh that gives up the state `former`, and warns of
/// edits that it would undo.
void FindLosses(TablePlan& plan, const TableState& former, const pipeline::Dataset& dataset,
                const Context& context, warehouse::Tables& tables);

}  // namespace weir::flows
