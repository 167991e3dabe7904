#pragma once

#include "flows/stateful/lineage.h"

namespace weir::flows::stateful {

/// (index): the condition of a Filter that stands for the expectations of a view.
inline constexpr const char* kCheckedViewCall = "checked-view";

/// The nodes that keep state or set a watermark, and all above them.
Streams FindTimed(const plan::PlanPtr& root, const Streams& streams);

/// `root` with its conditions as far down as Spark's optimiser puts them. That decides which rows
/// move a watermark, and finds the keys and bounds of a join in WHERE. Also, no timed node is
/// shared, and UNION is DISTINCT over UNION ALL. Columns keep their ids.
plan::PlanPtr PushDown(const plan::PlanPtr& root, const Lineage& lineage);

}  // namespace weir::flows::stateful
