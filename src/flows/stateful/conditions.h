#pragma once

#include <vector>

#include "flows/views/plan_edit.h"

namespace weir::flows::stateful {

using Columns = views::Columns;
using Conditions = std::vector<plan::ExprPtr>;

/// The parts of `condition`, which may be null, between its ANDs. BETWEEN is two.
Conditions SimpleConjuncts(const plan::ExprPtr& condition);
/// Null for none.
plan::ExprPtr Conjunction(const Conditions& conditions);

/// Whether all columns that `expr` reads are among `columns`.
bool ReadsOnly(const plan::ExprPtr& expr, const Columns& columns);

/// The rows for which `condition` is false or NULL.
plan::PlanPtr Unless(const plan::PlanPtr& rows, const plan::ExprPtr& condition);
plan::PlanPtr AntiJoin(const plan::PlanPtr& rows, const plan::PlanPtr& others,
                       const plan::ExprPtr& condition);
/// Whether each of `columns` equals the one at its position in `others`, NULLs too. Null for none.
plan::ExprPtr AreSame(const Columns& columns, const Columns& others);

/// Whether `time`, or its end if it is a window, is at or before `millis`.
plan::ExprPtr IsUpTo(const plan::ExprPtr& time, std::int64_t millis);

}  // namespace weir::flows::stateful
