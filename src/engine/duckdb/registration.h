#pragma once

// Our functions, added to each database as it opens.

#include <duckdb.h>

namespace weir::engine::duck {

void RegisterFileScans(duckdb_connection connection);
void RegisterRowsScan(duckdb_connection connection);
void RegisterPackedScan(duckdb_connection connection);

}  // namespace weir::engine::duck
