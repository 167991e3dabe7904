#pragma once

#include <optional>

#include "flows/context.h"
#include "warehouse/publish.h"
#include "warehouse/tables.h"

namespace weir::flows {

/// The change that gives the table of `now` the rows, schema and progress of `then`, or empties it
/// if that is null. Nothing if it has them already. Writes nothing: the old files are added again.
///
/// Throws kHistoryUnavailable if they are gone, kAppendOnly if the table forbids it, and, unless it
/// is forced, kWouldLoseData if another program has written to the table since.
std::optional<warehouse::StagedTable> Restore(const warehouse::TableEntry& now,
                                              const warehouse::TableEntry* then,
                                              const Context& context, warehouse::Tables& tables);

}  // namespace weir::flows
