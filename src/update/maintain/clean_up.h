#pragma once

#include "update/maintain/job.h"

namespace weir::update::maintain {

/// Removes what nothing needs any more: of the report's tables, of the warehouse's own records and
/// of the pipeline's.
void CleanUp(Job& job, Micros now);

}  // namespace weir::update::maintain
