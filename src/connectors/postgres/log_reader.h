#pragma once

#include <span>

#include "connectors/postgres/database.h"

namespace weir::connectors::postgres {

/// Connector::ReadChanges, with one replication stream for all followers. Each ends at the same
/// place: where the log ended when the call began.
void ReadLog(Database& database, std::span<Follower> followers);

}  // namespace weir::connectors::postgres
