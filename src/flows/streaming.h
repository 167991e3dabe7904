#pragma once

// What it means for a plan to read a stream.

#include "plan/plan.h"

namespace weir::flows {

bool IsStreaming(const plan::PlanPtr& plan);

/// Refuses a plan whose rows would depend on how its streams are cut into updates.
void RequireRowByRow(const plan::PlanPtr& plan);

/// The plan's columns and then, hidden, plan::kOriginColumn: the origin of the input row that each
/// row was made from, or NULL. Of a join, the streaming side counts, or else the left one.
plan::PlanPtr WithOrigin(const plan::PlanPtr& plan);

}  // namespace weir::flows
