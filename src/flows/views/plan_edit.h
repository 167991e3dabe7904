#pragma once

// Plans from plans. Unlike plan::MakeProject, all of these keep columns' ids, so that one version
// of a node can stand in for another.

#include <functional>
#include <vector>

#include "base/time.h"
#include "plan/plan.h"

namespace weir::flows::views {

using Columns = std::vector<plan::Column>;
using ExprMap = std::function<plan::ExprPtr(const plan::ExprPtr&)>;

plan::PlanPtr WithInputs(const plan::PlanPtr& node, std::vector<plan::PlanPtr> inputs);
/// Of a Project or a Filter, the only nodes that may read subqueries or the clock.
plan::PlanPtr WithExprs(const plan::PlanPtr& node, const ExprMap& map);

/// `columns` of `rows`, which has them.
plan::PlanPtr Select(const plan::PlanPtr& rows, const Columns& columns);
/// The first columns of `rows` as `columns`, by position.
plan::PlanPtr As(const plan::PlanPtr& rows, const Columns& columns);
/// `rows`, and then `values` as `columns`.
plan::PlanPtr Extend(const plan::PlanPtr& rows, const std::vector<plan::ExprPtr>& values,
                     const Columns& columns);
/// UNION ALL of those of `parts` that are not null; null if none is left.
plan::PlanPtr Concat(std::vector<plan::PlanPtr> parts, const Columns& columns);
plan::PlanPtr SemiJoin(const plan::PlanPtr& rows, const plan::PlanPtr& others,
                       const plan::ExprPtr& condition);

/// `a AND b`, where `a` may be null.
plan::ExprPtr Both(const plan::ExprPtr& a, const plan::ExprPtr& b);

/// Like `columns`, under new ids and called c0, c1, ...
Columns Positional(const Columns& columns);

/// `expr` with the plan of each of its subqueries replaced.
plan::ExprPtr WithSubqueries(const plan::ExprPtr& expr,
                             const std::function<plan::PlanPtr(const plan::PlanPtr&)>& map);
/// `expr` as it would be at `time`, but for its subqueries. It is `expr` itself if that is the
/// same.
plan::ExprPtr AtTime(const plan::ExprPtr& expr, Micros time);

/// Leaving its subqueries aside.
bool ReadsClockItself(const plan::ExprPtr& root);
/// Whether the node itself, or with `deep` any below it, would read another value of the clock at
/// `time`.
bool ClockDiffers(const plan::PlanPtr& node, Micros time, bool deep);
bool IsRandom(const plan::PlanPtr& plan);

}  // namespace weir::flows::views
