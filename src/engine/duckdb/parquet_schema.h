#pragma once

#include <string>
#include <vector>

#include "base/types.h"
#include "engine/duckdb/database.h"

namespace weir::engine::duck {

/// The columns of each file as a struct, as Engine::ReadParquetSchemas describes them.
std::vector<DataType> ReadParquetTypes(Database& database, const std::vector<std::string>& paths);

}  // namespace weir::engine::duck
