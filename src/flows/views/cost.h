#pragma once

#include <cstdint>
#include <vector>

#include "flows/views/view_plan.h"

namespace weir::flows::views {

/// Fills in the costs of `view`, from counts in the tables' logs. `inputs` are those of its query,
/// and `keyed_rows` the rows that each of its keyed nodes has stored.
void EstimateCosts(ViewPlan& view, const std::vector<Input>& inputs,
                   const std::vector<std::int64_t>& keyed_rows);

}  // namespace weir::flows::views
