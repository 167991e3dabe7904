#pragma once

// Taking rows out of a table, for a repair.

#include <cstdint>

#include "flows/internal_query.h"
#include "flows/part_writer.h"

namespace weir::flows {

/// Deletes the kept rows that `pick` leaves of a scan with positions. It must pass on the scan's
/// columns, and may add hidden ones. Returns the rows as `pick` gave them.
Materialized RemoveRows(PartWriter& part, const PartWriter::Transform& pick);

/// If the table has a change feed, writes it for a commit that removed these rows and then added
/// all that it adds. With `are_updates`, the one are the other changed.
void WriteRepairFeed(PartWriter& table, const Materialized& removed, bool are_updates);

}  // namespace weir::flows
