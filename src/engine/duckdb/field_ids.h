#pragma once

#include <vector>

#include "engine/duckdb/database.h"
#include "plan/plan.h"

namespace weir::engine::duck {

/// The scan's columns, in which each stored field that has a "parquet.field.id", at any depth, is
/// named as the files name that id. Reads the files' footers only if there is such a field.
///
/// Throws kUnsupported if no one name finds a field in all the files.
std::vector<plan::TableColumn> BindFieldIds(Database& database, const plan::TableScan& scan);

}  // namespace weir::engine::duck
