#include "plan/resolver.h"

#include "plan/resolve/binder.h"
#include "plan/resolve/relations.h"

namespace weir::plan {

PlanPtr ResolveQuery(const sql::RelationPtr& query, Catalog& catalog, const Session& session) {
  const SessionScope settings(session);
  return resolve::Finish(resolve::Resolver(catalog, session).Resolve(*query, {}));
}

ExprPtr ResolveRowExpression(const sql::ExprPtr& expr, const std::vector<Column>& columns,
                             const std::vector<std::string>& qualifier, const Session& session) {
  const SessionScope settings(session);
  const resolve::Scope scope(columns, qualifier);
  return resolve::Binder(session, scope).Bind(*expr, {.name = "an expression over a single row"});
}

}  // namespace weir::plan
