#include "plan/functions/table.h"

namespace weir::plan::functions {

std::vector<Function> XmlFunctions() { return {}; }

}  // namespace weir::plan::functions
