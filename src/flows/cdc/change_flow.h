#pragma once

// AUTO CDC from a feed of changes.

#include "flows/cdc/event_store.h"

namespace weir::flows::cdc {

/// The flow's source as events, in the form of AsEvents.
plan::PlanPtr ResolveChanges(const pipeline::Flow& flow, Inputs& inputs);

void RunChangeFlow(const FlowPlan& flow, const FlowTarget& target, EventStore& store,
                   FlowReport& report);

}  // namespace weir::flows::cdc
