#include "flows/cdc/change_flow.h"

#include <fmt/format.h>

#include "base/text.h"
#include "flows/checked_write.h"
#include "flows/columns.h"
#include "flows/streaming.h"
#include "plan/coercion.h"
#include "plan/functions.h"
#include "plan/resolver.h"

namespace weir::flows::cdc {
namespace {

/// `SELECT * FROM source`.
sql::RelationPtr SelectAll(const sql::RelationPtr& source) {
  const auto star = std::make_shared<const sql::Expr>(sql::Star{}, source->location);
  return std::make_shared<const sql::Relation>(sql::Select{.items = {star}, .from = source},
                                               source->location);
}

/// What the flow's expressions may qualify a column with.
std::vector<std::string> QualifierOf(const sql::Relation& source) {
  if (const auto* aliased = std::get_if<sql::Aliased>(&source.node)) return {aliased->name.text};
  const auto* table = std::get_if<sql::TableRef>(&source.node);
  return table == nullptr ? std::vector<std::string>() : table->name.parts;
}

}  // namespace

plan::PlanPtr ResolveChanges(const pipeline::Flow& flow, Inputs& inputs, const Context& context) {
  const auto& changes = std::get<sql::ChangeFlow>(flow.body.work);
  const plan::PlanPtr query = inputs.Resolve(SelectAll(changes.source), flow.defaults);
  RequireStorableNames(*query, changes.source->location);
  const plan::PlanPtr source = WithOrigin(query);
  const auto resolve = [&](const sql::ExprPtr& expr) {
    return plan::ResolveRowExpression(expr, source->output, QualifierOf(*changes.source),
                                      context.SessionIn(flow.defaults));
  };

  const plan::ExprPtr sequence = resolve(changes.sequence);
  if (!plan::IsOrderable(sequence->type) || sequence->type.Contains(TypeKind::kNull)) {
    throw Error(
        codes::kTypeMismatch, changes.sequence->location,
        {.cause = fmt::format("events cannot be ordered by a {}", sequence->type.ToString()),
         .remedy = "use a number, a time, a string, or a STRUCT of these"});
  }
  plan::ExprPtr action = plan::IntLiteral(kUpsert);
  for (const auto& [condition, value] :
       {std::pair{changes.delete_when, kDelete}, {changes.truncate_when, kTruncate}}) {
    if (!condition) continue;
    action = plan::MakeCall(
        "if", {plan::AsCondition(resolve(condition), "APPLY AS"), plan::IntLiteral(value), action});
  }

  const Schema given = VisibleSchema(*source);
  std::vector<std::string> keeps;
  if (changes.ignore_null_updates) {
    for (const std::string& name :
         Select(*changes.ignore_null_updates, given, "the flow's source")) {
      keeps.push_back(ToLower(name));
    }
  }
  plan::PlanPtr events = AsEvents(source, Select(changes.columns, given, "the flow's source"),
                                  changes.target, sequence, action, keeps);
  RequireStorableNames(*events, flow.body.location);
  return events;
}

void RunChangeFlow(const FlowPlan& flow, const FlowTarget& target, EventStore& store,
                   FlowReport& report) {
  store.Append(flow, CheckedWriter(flow, target, report).Rows(flow.queries.at(0)), report);
}

}  // namespace weir::flows::cdc
