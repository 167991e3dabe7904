#include "flows/stateful/replace_using.h"

#include <fmt/format.h>

#include <utility>

#include "base/text.h"
#include "flows/columns.h"
#include "flows/expectations.h"
#include "flows/removal.h"
#include "flows/stateful/conditions.h"
#include "flows/stateful/lineage.h"
#include "plan/coercion.h"
#include "plan/functions.h"
#include "plan/inspect.h"
#include "plan/resolver.h"

namespace weir::flows::stateful {
namespace {

using plan::ExprPtr;
using plan::MakeCall;
using plan::PlanPtr;

/// The clauses of a flow, over some rows of its table.
struct Keying {
  Columns keys;
  ExprPtr sequence;
};

Keying KeyingOf(const PlanPtr& rows, const pipeline::Flow& flow, const pipeline::Dataset& dataset,
                const Context& context) {
  const auto& query = std::get<sql::QueryFlow>(flow.body.work);
  Columns visible = rows->output;
  std::erase_if(visible, [](const plan::Column& column) { return column.hidden; });
  const Schema schema = VisibleSchema(*rows);
  Keying keying{.sequence = plan::ResolveRowExpression(query.replace_sequence, visible, {},
                                                       context.SessionIn(flow.defaults))};
  const auto require_orderable = [](const DataType& type, const Location& location) {
    if (plan::IsOrderable(type) && !type.Contains(TypeKind::kNull)) return;
    throw Error(codes::kTypeMismatch, location,
                {.cause = fmt::format("rows cannot be compared by a {}", plan::TypeName(type)),
                 .remedy = "use a number, a time, a string, or a STRUCT of these"});
  };
  require_orderable(keying.sequence->type, query.replace_sequence->location);
  for (const sql::Identifier& key : query.replace_using) {
    require_orderable(RequireField(schema, key, fmt::format("'{}'", dataset.label)).type,
                      key.location);
    keying.keys.push_back(visible[FindField(schema, key.text).value()]);
  }
  return keying;
}

void RequireSequences(const PlanPtr& rows, const Keying& keying, const pipeline::Flow& flow,
                      engine::Engine& engine) {
  const PlanPtr nulls = plan::MakeFilter(rows, MakeCall("isnull", {keying.sequence}));
  const std::vector<Row> found =
      Collect(engine, plan::MakePlan(plan::Limit{1}, {nulls}, nulls->output));
  if (found.empty()) return;
  throw Error(codes::kNullSequence,
              std::get<sql::QueryFlow>(flow.body.work).replace_sequence->location,
              {.cause = fmt::format("a row has no sequence: ({})", ShowRow(found[0], rows->output)),
               .remedy = "correct the input, or drop such rows with an expectation"});
}

/// The keys of `rows`, and then the highest sequence of each.
PlanPtr HighestSequences(const PlanPtr& rows, const Keying& keying) {
  plan::Aggregate highest{.aggregates = {MakeCall("max", {keying.sequence})}};
  for (const plan::Column& key : keying.keys) highest.keys.push_back(Ref(key));
  Columns output = views::Positional(keying.keys);
  output.push_back(plan::NewColumn("highest", keying.sequence->type));
  return plan::MakePlan(std::move(highest), {rows}, std::move(output));
}

/// Whether a row has the key of one of `highest`, and a sequence in `relation` to that one's.
ExprPtr Compared(const Keying& row, const char* relation, const PlanPtr& highest) {
  return MakeCall("and", {AreSame(row.keys, highest->output),
                          MakeCall(relation, {row.sequence, Ref(highest->output.back())})});
}

}  // namespace

bool IsReplaceUsing(const pipeline::Flow& flow) {
  const auto* query = std::get_if<sql::QueryFlow>(&flow.body.work);
  return query != nullptr && !query->replace_using.empty();
}

Signature SignReplaceUsing(const FlowPlan& flow, const pipeline::Dataset& dataset,
                           const Context& context) {
  const Schema declared = DeclaredSchema(dataset.definition);
  const PlanPtr rows =
      plan::MakeRows(declared.empty() ? VisibleSchema(*flow.queries.front().rows) : declared, {});
  const Keying keying = KeyingOf(rows, *flow.flow, dataset, context);
  const Lineage lineage(rows, {});
  std::vector<std::string> keys;
  for (const plan::Column& key : keying.keys) keys.push_back(lineage.Label(Ref(key)));
  return {
      .kind = "REPLACE USING", .keys = LabelOfSet(keys), .values = lineage.Label(keying.sequence)};
}

void ReplaceByKey(const PlanPtr& rows, const FlowPlan& flow, const FlowTarget& target,
                  FlowReport& report) {
  const auto keying = [&](const PlanPtr& some) {
    return KeyingOf(some, *flow.flow, target.dataset, target.context);
  };
  RequireSequences(rows, keying(rows), *flow.flow, target.engine());
  PartWriter& table = target.rows;
  const PlanPtr stored = table.Scan(table.KeptFiles());
  const PlanPtr offered = HighestSequences(rows, keying(rows));
  const PlanPtr taken =
      Materialize(target.engine(),
                  AntiJoin(offered, stored, Compared(keying(stored), ">", offered)))
          .plan;
  const Materialized removed = RemoveRows(table, [&](const PlanPtr& kept) {
    return views::SemiJoin(kept, taken, Compared(keying(kept), "<", taken));
  });
  report.counts.removed += removed.rows;
  report.counts.written +=
      table.Append(views::SemiJoin(rows, taken, Compared(keying(rows), "<=>", taken)));
  for (const delta::DataFile& file : table.added()) report.counts.bytes += file.size;
  WriteRepairFeed(table, removed, false);
}

}  // namespace weir::flows::stateful
