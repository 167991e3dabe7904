#include "plan/functions/table.h"

namespace weir::plan::functions {

std::vector<Function> EventTimeFunctions() { return {}; }

}  // namespace weir::plan::functions
