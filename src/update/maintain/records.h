#pragma once

// Retention for what a pipeline records outside its tables: the journal and the event log.

#include "update/maintain/needs.h"
#include "warehouse/journal.h"

namespace weir::update::maintain {

/// Empty if it is damaged.
warehouse::Journal ReadJournalIfSound(const Job& job);

/// Under --retain, gives up the staged work of the report's tables. If that is zero, also takes
/// out the reasons of failures, which may quote rows. Returns the journal as it then is.
warehouse::Journal TrimJournal(const Job& job);

/// Removes the files whose time is up, unless a stream has yet to read them. Under --retain 0,
/// takes the text out of the errors, warnings and notices in the rest.
void TrimEventLog(Job& job, const Periods& periods, const Needs& needs);

}  // namespace weir::update::maintain
