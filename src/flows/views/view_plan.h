#pragma once

// How a materialized view is brought up to date: from the changes of its inputs, or anew.

#include <map>
#include <optional>
#include <string>

#include "flows/table_plan.h"
#include "flows/views/table_changes.h"

namespace weir::flows::views {

struct ViewPlan {
  NormalForm form;  ///< Empty if the view is never incremental.
  /// By scan, for those of its inputs that have changed.
  std::map<const plan::Plan*, TableChanges> changes;
  Micros last_clock = 0;  ///< What its queries read when they last ran.
  /// Lakeflow's maintenance_type, without its prefix.
  std::string technique;
  std::optional<Obstacle> obstacle;  ///< Why it is recomputed.
  /// In rows handled; 0 where the cost model was not asked.
  double incremental_cost = 0;
  double recompute_cost = 0;
  bool awaits_costs = false;  ///< It is to be asked once the tables above have run.
};

inline constexpr const char* kRecompute = "COMPLETE_RECOMPUTE";

/// The name of the part that stores the view's keyed node with this position.
std::string KeyedPart(std::size_t index);

/// Sets `flow.view` for a view that has work, or reads a table that may change. Requires that
/// `flow.reason` says what calls for it. Throws
/// kNotIncremental under REFRESH POLICY INCREMENTAL STRICT.
void PlanView(FlowPlan& flow, const FlowState& before, const pipeline::Dataset& dataset,
              const Context& context, warehouse::Tables& tables);

}  // namespace weir::flows::views
