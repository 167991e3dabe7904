#pragma once

// Calls of SQL functions.

#include <cstdint>
#include <vector>

#include "plan/resolve/relations.h"
#include "plan/user_functions.h"

namespace weir::plan::resolve {

/// One call, while its function's body is being resolved.
struct FunctionCall {
  const UserFunction* function = nullptr;
  const FunctionCall* caller = nullptr;  ///< The call in whose body this one stands, if any.
  std::vector<ExprPtr> args;             ///< One for each parameter, of its type.
  mutable std::int64_t calls_within = 0;
};

/// The call in whose body `environment` is; else null.
const FunctionCall* EnclosingCall(const Environment* environment);

/// The argument that `name` means, as `x` or `function.x` and then fields; else null.
ExprPtr FindArgument(const FunctionCall& call, const sql::Name& name);

Relation CallSqlTableFunction(Resolver& resolver, const Environment& environment,
                              const UserFunction& function, const sql::TableFunction& written);

}  // namespace weir::plan::resolve
