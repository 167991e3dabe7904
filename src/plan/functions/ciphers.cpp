#include "plan/functions/table.h"

namespace weir::plan::functions {

std::vector<Function> CipherFunctions() { return {}; }

}  // namespace weir::plan::functions
