#include "flows/append_flow.h"

#include "base/text.h"
#include "flows/checked_write.h"
#include "flows/columns.h"

namespace weir::flows {

void RunAppendFlow(const FlowPlan& flow, const FlowTarget& target, FlowReport& report) {
  CheckedWriter writer(flow, target, report);
  const FittedRows fitted =
      FitToTable(writer.Rows(flow.queries.at(0)), target.dataset, target.rows.metadata().schema,
                 target.state.next_identity, target.context, flow.flow->body.location);
  const engine::WriteResult result =
      writer.Write({.plan = fitted.plan, .layout = target.rows.Layout(), .rules = fitted.rules});
  target.rows.Add(result.files);
  for (const engine::WrittenFile& file : result.files) {
    report.counts.written += file.rows;
    report.counts.bytes += file.size;
  }

  for (const sql::ColumnDefinition& column : target.dataset.definition.columns) {
    if (!column.identity) continue;
    const auto next =
        target.state.next_identity.emplace(ToLower(column.name.text), column.identity->start);
    next.first->second += result.rows_seen * column.identity->step;
  }
}

}  // namespace weir::flows
