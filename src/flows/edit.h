#pragma once

// DELETE and UPDATE of a streaming table.

#include <cstdint>

#include "flows/flow_target.h"

namespace weir::flows {

/// How many rows the update's edit would change in `table`, a part of `dataset`. Throws if the
/// statement does not fit it.
std::int64_t CountEdited(const Context& context, const pipeline::Dataset& dataset,
                         const TableState& state, warehouse::Tables& tables,
                         const delta::Snapshot& table);

/// Makes the update's edit in the table, its quarantine and its events.
void RunEdit(const FlowTarget& target, FlowReport& report);

}  // namespace weir::flows
