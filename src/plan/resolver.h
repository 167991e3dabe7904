#pragma once

#include <vector>

#include "plan/catalog.h"
#include "plan/plan.h"
#include "plan/session.h"
#include "sql/ast.h"

namespace weir::plan {

/// Binds names and types by Spark's rules. The output has no hidden columns. The catalog is asked
/// once for each mention of a table, in the order of the text, except that a SELECT's FROM comes
/// before its other clauses. The plans it returns are in the result as they are.
PlanPtr ResolveQuery(const sql::RelationPtr& query, Catalog& catalog, const Session& session);

/// A condition or value over one row of `columns`, which `qualifier` may qualify. Refuses
/// subqueries, aggregates, windows and generators.
ExprPtr ResolveRowExpression(const sql::ExprPtr& expr, const std::vector<Column>& columns,
                             const std::vector<std::string>& qualifier, const Session& session);

}  // namespace weir::plan
