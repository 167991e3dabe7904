#pragma once

#include "flows/cdc/event_store.h"

namespace weir::flows::cdc {

/// Compares each of the flow's snapshots with the one before, the first with the table, and
/// appends the differences as events. Throws kDuplicateKey, and kWouldLoseData for a snapshot that
/// lacks too many keys.
void RunSnapshotFlow(const FlowPlan& flow, const FlowTarget& target, EventStore& store,
                     FlowReport& report);

}  // namespace weir::flows::cdc
