#pragma once

// An update's reports as Lakeflow's events.

#include <string>

#include "update/update.h"
#include "warehouse/event_log.h"

namespace weir::update {

void LogUpdateStart(warehouse::EventWriter& events, const UpdateOptions& options, bool is_retry,
                    const std::string& user, Micros time);
void LogFlowsRunning(warehouse::EventWriter& events, const TableReport& table, Micros time);
/// Counts are logged only for a published table and, of rules, for a flow that failed: the rest
/// is read again by the next update, and would be counted twice.
void LogTableEnd(warehouse::EventWriter& events, const TableReport& table, Micros time);
void LogNotice(warehouse::EventWriter& events, const Notice& notice, Micros time);
void LogCheck(warehouse::EventWriter& events, const CheckReport& check, Micros time);
void LogRetry(warehouse::EventWriter& events, const RetryReport& retry);
void LogUpdateEnd(warehouse::EventWriter& events, const UpdateReport& report, Micros time);

}  // namespace weir::update
