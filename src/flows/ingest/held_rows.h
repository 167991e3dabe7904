#pragma once

// An append-only table has no key by which to know a row that comes again, so it compares values.

#include <string>
#include <vector>

#include "flows/ingest/work_columns.h"

namespace weir::flows::ingest {

/// `rows` less one for each of `held` that equals it in `columns`.
plan::PlanPtr NotHeld(const plan::PlanPtr& rows, const plan::PlanPtr& held,
                      const std::vector<std::string>& columns);

/// As NotHeld, where a row that was `stored` before a column came is compared without it.
plan::PlanPtr NotInTable(const WorkColumns& work, const plan::PlanPtr& rows,
                         const plan::PlanPtr& stored);

}  // namespace weir::flows::ingest
