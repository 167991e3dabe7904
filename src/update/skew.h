#pragma once

// Finds skewed keys, by queries of its own. A key that cannot be measured is passed over.

#include <optional>
#include <vector>

#include "update/profile.h"

namespace weir::update {

/// Of the joins, groups and windows in `plan` that a user wrote.
std::vector<SkewedKey> FindSkewedKeys(engine::Engine& engine, const plan::PlanPtr& plan);

/// Of the columns `keys` of a CDC flow's `events`.
std::optional<SkewedKey> FindSkewedCdcKey(engine::Engine& engine, const plan::PlanPtr& events,
                                          const std::vector<plan::ExprPtr>& keys);

}  // namespace weir::update
