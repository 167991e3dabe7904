#include "plan/functions/table.h"

namespace weir::plan::functions {

std::vector<Function> StatisticsFunctions() { return {}; }

}  // namespace weir::plan::functions
