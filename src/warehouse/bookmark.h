#pragma once

// The number of a recent release, from which the latest is found without listing them all. It may
// be stale or lost.

#include <cstdint>
#include <optional>

#include "warehouse/warehouse.h"

namespace weir::warehouse {

/// The latest release; nothing if the bookmark does not lead to it.
std::optional<Release> FollowBookmark(const Warehouse& warehouse);

/// Call it once release `number` is written. A failure is not reported.
void MoveBookmarkIfDue(const Warehouse& warehouse, std::int64_t number);

/// Call it before releases below `oldest` are removed, so that no crash can leave a gap after the
/// bookmark.
void KeepBookmarkFrom(const Warehouse& warehouse, std::int64_t oldest);

}  // namespace weir::warehouse
