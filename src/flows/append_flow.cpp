#include "flows/append_flow.h"

#include <algorithm>

#include "base/text.h"
#include "flows/checked_write.h"
#include "flows/columns.h"
#include "flows/stateful/replace_using.h"

namespace weir::flows {
namespace {

/// Rows are numbered before a window leaves some out, so their count falls short of the last value.
void SkipUsedValues(const PartWriter& table, const sql::ColumnDefinition& column,
                    std::int64_t& next) {
  const std::int64_t step = column.identity->step;
  const plan::PlanPtr rows = table.Scan(table.added());
  const plan::PlanPtr last =
      InternalQuery(step > 0 ? "SELECT max(id) FROM t" : "SELECT min(id) FROM t",
                    {{"t", plan::MakeProject(rows, {{"id", ColumnOf(rows, column.name.text)}})}});
  const Value used = Collect(table.io().engine, last).at(0).at(0);
  if (used.IsNull()) return;
  next = step > 0 ? std::max(next, used.AsInt() + step) : std::min(next, used.AsInt() + step);
}

}  // namespace

void RunAppendFlow(const FlowPlan& flow, const FlowTarget& target, FlowReport& report) {
  CheckedWriter writer(flow, target, report);
  const FittedRows fitted =
      FitToTable(writer.Rows(flow.queries.at(0)), target.dataset, target.rows.metadata().schema,
                 target.state.next_identity, target.context, flow.flow->body.location);
  const bool replaces = stateful::IsReplaceUsing(*flow.flow);
  const plan::PlanPtr rows = writer.Wanted(fitted.plan);
  const engine::FileLayout layout =
      replaces ? ScratchLayout(target.engine(), *rows) : target.rows.Layout();
  const engine::WriteResult result =
      writer.Write({.plan = rows, .layout = layout, .rules = fitted.rules});
  if (replaces) {
    stateful::ReplaceByKey(ScanScratch(result.files, layout, *rows), flow, target, report);
  } else {
    target.rows.Add(result.files);
    report.counts.written += CountRows(result.files);
    for (const engine::WrittenFile& file : result.files) report.counts.bytes += file.size;
  }

  for (const sql::ColumnDefinition& column : target.dataset.definition.columns) {
    if (!column.identity) continue;
    const auto next =
        target.state.next_identity.emplace(ToLower(column.name.text), column.identity->start);
    next.first->second += result.rows_seen * column.identity->step;
    if (flow.window) SkipUsedValues(target.rows, column, next.first->second);
  }
}

}  // namespace weir::flows
