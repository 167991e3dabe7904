#include "plan/functions/variant.h"

#include "plan/functions/table.h"

bool weir::plan::CanCastVariant(const DataType& /*from*/, const DataType& /*to*/) { return false; }

namespace weir::plan::functions {

std::vector<Function> VariantFunctions() { return {}; }

}  // namespace weir::plan::functions
