#include "engine/duckdb/functions/table.h"

namespace weir::engine::duck::functions {

std::string RenderVariantCast(Rendering& /*call*/, const Sql& /*operand*/, const DataType& /*to*/,
                              bool /*is_try*/) {
  throw Error(codes::kUnsupported, {"weir cannot cast a VARIANT", "keep the JSON as a STRING"});
}

std::vector<Function> VariantFunctions() { return {}; }

}  // namespace weir::engine::duck::functions
