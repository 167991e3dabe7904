#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "warehouse/warehouse.h"

namespace weir::warehouse {

/// The release before the last update of `pipeline` that no rollback has undone. It is 0 if that
/// was the warehouse's first, and nothing if there is no such update or its record was removed.
std::optional<std::int64_t> FindRollbackTarget(const Warehouse& warehouse, const Release& latest,
                                               const std::string& pipeline);

}  // namespace weir::warehouse
