#include "engine/duckdb/functions/table.h"

namespace weir::engine::duck::functions {

std::vector<Function> CsvFunctions() { return {}; }

}  // namespace weir::engine::duck::functions
