#pragma once

#include <string>
#include <vector>

#include "plan/plan.h"

namespace weir::plan {

/// The plan as indented text, the same for plans that differ only in column ids, locations, the
/// files their scans list, and the value of the clock.
std::string Explain(const PlanPtr& plan);

/// A hash of Explain, and of `exprs` over the plan's output.
std::string Fingerprint(const PlanPtr& plan, const std::vector<ExprPtr>& exprs = {});

/// Whether the same inputs may give other rows: the plan reads the clock or draws random numbers.
bool IsVolatile(const PlanPtr& plan);

}  // namespace weir::plan
