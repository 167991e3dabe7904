#pragma once

// The flow of an ingested table, which applies what was fetched for it.

#include <cstdint>
#include <vector>

#include "flows/flow_target.h"
#include "flows/ingest/reconcile.h"
#include "flows/ingest/rescued_values.h"

namespace weir::flows::ingest {

struct Delivery {
  CopyPlan plan;
  /// Nothing has been fetched yet, and the rest is empty.
  bool is_forecast = true;
  CopyState next;
  Events events;
  Rescued rescued;
  std::int64_t rows_read = 0;
};

/// TablePlanner::Plan for an ingested table. Without a delivery in `refresh`, it asks the source
/// what one would be like; in a repair, or without a link, it leaves the table as it is.
TablePlan PlanCopyFlow(const Context& context, const pipeline::Dataset& dataset,
                       const TableState& state, const Refresh& refresh, warehouse::Tables& tables);

void RunCopyFlow(const FlowPlan& flow, const FlowTarget& target, FlowReport& report);

}  // namespace weir::flows::ingest
