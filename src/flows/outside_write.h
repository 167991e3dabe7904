#pragma once

#include "flows/context.h"
#include "warehouse/tables.h"

namespace weir::flows {

/// Writes `rows` at once to a Delta table or a folder that no pipeline owns, outside any release.
/// As in Delta, the options txnAppId and txnVersion make a repeated write do nothing.
void WriteOutside(const Context& context, warehouse::Tables& tables, const plan::PlanPtr& rows,
                  const sql::WriteTarget& target);

/// Throws what WriteOutside would for the options of a Delta table.
void CheckDeltaOptions(const Context& context, const delta::Io& io, const sql::WriteTarget& target);

}  // namespace weir::flows
