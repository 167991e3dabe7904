#include "plan/functions/table.h"

namespace weir::plan::functions {

std::vector<Function> IntervalFunctions() { return {}; }

}  // namespace weir::plan::functions
