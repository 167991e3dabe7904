#pragma once

#include "plan/resolve/relations.h"
#include "sql/ast.h"

namespace weir::plan::resolve {

/// The clauses of `select` after FROM, which gave `input`, and then the ORDER BY of `ordered`.
Relation ResolveSelect(Resolver& resolver, const Environment& environment, const Relation& input,
                       const sql::Select& select, const sql::Ordered& ordered);

}  // namespace weir::plan::resolve
