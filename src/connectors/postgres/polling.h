#pragma once

// Changes by a cursor column. A position is "=" and the mark, or "-" while no row has given one.

#include <string>

#include "connectors/postgres/database.h"

namespace weir::connectors::postgres {

std::string BeginPolling(Database& database, const Reading& reading);

/// Gives the rows from the overlap before the mark, and those whose cursor is NULL.
void Poll(Database& database, Follower& follower);

}  // namespace weir::connectors::postgres
