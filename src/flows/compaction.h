#pragma once

#include "flows/part_writer.h"
#include "pipeline/graph.h"

namespace weir::flows {

/// Merges small files of a table's rows or quarantine, in the commit that an update is making
/// anyway, once there are enough of them.
void CompactIfDue(const pipeline::Dataset& dataset, PartWriter& part);

}  // namespace weir::flows
