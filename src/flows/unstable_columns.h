#pragma once

#include <set>

#include "plan/plan.h"

namespace weir::flows {

/// The columns, anywhere in `plan`, that would differ if it ran again over the same input: those
/// computed from the clock, from random numbers or from the order of rows, as an identity is.
std::set<plan::ColumnId> UnstableColumns(const plan::PlanPtr& plan);

}  // namespace weir::flows
