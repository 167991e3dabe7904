#include "flows/cdc/change_flow.h"

#include <fmt/format.h>

#include "base/text.h"
#include "flows/checked_write.h"
#include "flows/columns.h"
#include "flows/internal_query.h"
#include "flows/streaming.h"
#include "plan/coercion.h"
#include "plan/functions.h"

namespace weir::flows::cdc {
namespace {

constexpr const char* kDeleteWhenColumn = "_weir_delete_when";
constexpr const char* kTruncateWhenColumn = "_weir_truncate_when";

/// The source's columns and then, hidden, the origin and the values of the flow's clauses. These
/// are selected straight from the source, so that they see its alias and `_metadata`.
plan::PlanPtr ResolveSource(const pipeline::Flow& flow, const sql::ChangeFlow& changes,
                            Inputs& inputs) {
  const Location& location = changes.source->location;
  sql::Select select{.items = {std::make_shared<const sql::Expr>(sql::Star{}, location)},
                     .from = changes.source};
  for (const auto& [name, clause] : {std::pair{kSequenceColumn, changes.sequence},
                                     {kDeleteWhenColumn, changes.delete_when},
                                     {kTruncateWhenColumn, changes.truncate_when}}) {
    if (!clause) continue;
    select.items.push_back(std::make_shared<const sql::Expr>(
        sql::Alias{clause, {{name, clause->location}}}, clause->location));
  }
  const plan::PlanPtr query =
      inputs.Resolve(std::make_shared<const sql::Relation>(select, location), flow.defaults);

  const std::size_t first_clause = query->output.size() - (select.items.size() - 1);
  std::vector<plan::NamedExpr> columns;
  for (const plan::Column& column : query->output) {
    columns.push_back({column.name, Ref(column), columns.size() >= first_clause});
  }
  const plan::PlanPtr source = plan::MakeProject(query, columns);
  RequireStorableNames(*source, location);
  return WithOrigin(source);
}

plan::ExprPtr ActionOf(const plan::PlanPtr& source, const sql::ChangeFlow& changes) {
  plan::ExprPtr action = plan::IntLiteral(kUpsert);
  const auto apply_as = [&](int value, const sql::ExprPtr& clause, const char* column) {
    if (!clause) return;
    plan::Expr condition = *ColumnOf(source, column);
    condition.location = clause->location;
    action = plan::MakeCall(
        "if", {plan::AsCondition(std::make_shared<const plan::Expr>(condition), "APPLY AS"),
               plan::IntLiteral(value), action});
  };
  apply_as(kDelete, changes.delete_when, kDeleteWhenColumn);
  apply_as(kTruncate, changes.truncate_when, kTruncateWhenColumn);
  return action;
}

/// The value of kKeepsColumn for the flow's events.
std::vector<std::string> KeepsOf(const sql::ChangeFlow& changes, const Schema& given) {
  if (!changes.ignore_null_updates) return {};
  std::vector<std::string> keeps;
  if (changes.ignore_null_updates->except) keeps.emplace_back(kAllOtherColumns);
  for (const sql::Identifier& name : changes.ignore_null_updates->names) {
    keeps.push_back(ToLower(RequireField(given, name, "the flow's source").name));
  }
  return keeps;
}

}  // namespace

plan::PlanPtr ResolveChanges(const pipeline::Flow& flow, Inputs& inputs) {
  const auto& changes = std::get<sql::ChangeFlow>(flow.body.work);
  const plan::PlanPtr source = ResolveSource(flow, changes, inputs);
  const plan::ExprPtr sequence = ColumnOf(source, kSequenceColumn);
  if (!plan::IsOrderable(sequence->type) || sequence->type.Contains(TypeKind::kNull)) {
    throw Error(
        codes::kTypeMismatch, changes.sequence->location,
        {.cause = fmt::format("events cannot be ordered by a {}", sequence->type.ToString()),
         .remedy = "use a number, a time, a string, or a STRUCT of these"});
  }
  const Schema given = VisibleSchema(*source);
  plan::PlanPtr events =
      AsEvents(source, Select(changes.columns, given, "the flow's source"), changes.target,
               sequence, ActionOf(source, changes), KeepsOf(changes, given));
  RequireStorableNames(*events, flow.body.location);
  return events;
}

void RunChangeFlow(const FlowPlan& flow, const FlowTarget& target, EventStore& store,
                   FlowReport& report) {
  store.Append(flow, CheckedWriter(flow, target, report).Rows(flow.queries.at(0)), report);
}

}  // namespace weir::flows::cdc
