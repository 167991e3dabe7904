#pragma once

// A join's change is derived from its condition alone, so that must hold its keys, and nothing that
// changes while the joined rows do not.

#include "flows/views/plan_edit.h"

namespace weir::flows::views {

/// Whether `expr` has no subquery and does not read the clock.
bool IsPlain(const plan::ExprPtr& expr);

/// The Join with the parts of its condition that are not plain as filters above or below it; null
/// if one of them can stand in neither place.
plan::PlanPtr WithPlainCondition(const plan::PlanPtr& node);

/// For a Filter on cross joins, as in `FROM a, b WHERE a.x = b.x`: the same rows by joins on its
/// equalities, with the columns in any order. Null if there are no such equalities.
plan::PlanPtr WithJoinKeys(const plan::PlanPtr& node);

}  // namespace weir::flows::views
