#pragma once

#include "update/maintain/listing.h"
#include "update/maintain/needs.h"
#include "warehouse/journal.h"

namespace weir::update::maintain {

/// Removes those of a table's `files` that nothing needs. They must have been listed before `needs`
/// was found, so that what has been released since is either needed or not listed. `journal` is
/// the table's entry, which may name staged files.
void VacuumTable(const Job& job, const Periods& periods, const Needs& needs,
                 const warehouse::JournalEntry& journal, const TableFiles& files,
                 TableUpkeep& table);

}  // namespace weir::update::maintain
