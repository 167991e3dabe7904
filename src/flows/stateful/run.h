#pragma once

#include "flows/checked_write.h"

namespace weir::flows::stateful {

/// Takes the new input of a flow that has a Dataflow into its state, and gives the rows that are
/// now due: those of Spark's micro-batches, and of the batch without data that follows them.
plan::PlanPtr RunBatch(const FlowPlan& flow, const FlowTarget& target, CheckedWriter& writer,
                       FlowReport& report);

}  // namespace weir::flows::stateful
