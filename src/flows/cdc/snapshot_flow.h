#pragma once

#include "flows/cdc/event_store.h"

namespace weir::flows::cdc {

/// Compares each of the flow's snapshots with the one before, the first with the table, and
/// appends the differences as events. Throws kDuplicateKey, and kWouldLoseData for a snapshot that
/// lacks too many keys.
void RunSnapshotFlow(const FlowPlan& flow, const FlowTarget& target, EventStore& store,
                     FlowReport& report);

/// Throws kWouldLoseData, saying that `subject` would delete too many keys, and then the `doubt`.
void RequireFewDeletes(const pipeline::Dataset& dataset, std::int64_t deletes, std::int64_t live,
                       const std::string& subject, const char* doubt, const Location& location);

}  // namespace weir::flows::cdc
