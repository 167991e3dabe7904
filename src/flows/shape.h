#pragma once

#include <vector>

#include "delta/write.h"
#include "flows/table_plan.h"

namespace weir::flows {

/// The schema, partitioning and properties that a table must have for `flows` to write to it.
/// `kept` is the table if its rows stay, and then a change that they cannot follow throws
/// kNeedsFullRefresh, unless it is among `changes`.
delta::TableShape ShapeOf(const pipeline::Dataset& dataset, const std::vector<FlowPlan>& flows,
                          const TableState& state, const delta::Snapshot* kept,
                          const ColumnChanges& changes = {});

}  // namespace weir::flows
