#pragma once

#include <vector>

#include "sql/statement.h"

namespace weir::sql {

/// One argument for each parameter: the one given by position or by name, or else the default
/// itself. Throws kWrongArgumentCount.
std::vector<ExprPtr> ArrangeArguments(const Identifier& function,
                                      const std::vector<FunctionParameter>& parameters,
                                      const std::vector<ExprPtr>& args);

}  // namespace weir::sql
