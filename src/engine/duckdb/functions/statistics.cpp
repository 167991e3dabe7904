#include "engine/duckdb/functions/table.h"

namespace weir::engine::duck::functions {

std::vector<Function> StatisticsFunctions() { return {}; }

}  // namespace weir::engine::duck::functions
