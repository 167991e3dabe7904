#pragma once

#include <functional>

#include "update/update.h"

namespace weir::update {

/// Runs updates one after another, and passes on the report of each that had news or came at its
/// time. The pipeline's lock is free in between, and full refreshes apply to the first only.
///
/// Returns true when it is asked to stop, and false after a failure that waiting will not mend.
bool RunContinuously(storage::Storage& storage, const pipeline::Project& project,
                     UpdateOptions options, Observer& observer,
                     const std::function<void(const UpdateReport&)>& on_update);

}  // namespace weir::update
