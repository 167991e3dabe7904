#include "plan/functions/table.h"

namespace weir::plan::functions {

std::vector<Function> CsvFunctions() { return {}; }

}  // namespace weir::plan::functions
