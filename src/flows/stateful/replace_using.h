#pragma once

// REPLACE USING flows. Their state is the table's own rows.

#include "flows/flow_target.h"

namespace weir::flows::stateful {

bool IsReplaceUsing(const pipeline::Flow& flow);

/// Checks the keys and the sequence of such a flow, and says what they are.
Signature SignReplaceUsing(const FlowPlan& flow, const pipeline::Dataset& dataset,
                           const Context& context);

/// For each key of `rows`, which have the table's columns and may be read repeatedly, puts those
/// with the highest sequence in the place of the table's rows with a lower one.
void ReplaceByKey(const plan::PlanPtr& rows, const FlowPlan& flow, const FlowTarget& target,
                  FlowReport& report);

}  // namespace weir::flows::stateful
