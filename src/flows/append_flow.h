#pragma once

#include "flows/flow_target.h"

namespace weir::flows {

/// Adds the rows of the flow's query to the table. A materialized view is cleared beforehand.
void RunAppendFlow(const FlowPlan& flow, const FlowTarget& target, FlowReport& report);

}  // namespace weir::flows
