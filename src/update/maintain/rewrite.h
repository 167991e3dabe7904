#pragma once

#include "update/maintain/job.h"

namespace weir::update::maintain {

/// Compacts, purges and clusters the report's tables as `release` has them, and publishes all that
/// as one release, if there is anything.
void RewriteTables(Job& job, const warehouse::Release& release);

}  // namespace weir::update::maintain
