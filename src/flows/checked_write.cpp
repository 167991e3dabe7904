#include "flows/checked_write.h"

#include <utility>

#include "flows/expectations.h"
#include "flows/quarantine.h"
#include "flows/redo.h"
#include "flows/stateful/run.h"
#include "flows/streaming.h"

namespace weir::flows {
namespace {

/// `rows` with `origin` in their origin column. The other columns keep their ids, for the rules.
plan::PlanPtr Stamped(const plan::PlanPtr& rows, std::int64_t origin) {
  plan::Project project;
  std::vector<plan::Column> output = rows->output;
  for (plan::Column& column : output) {
    const bool is_origin = column.name == plan::kOriginColumn;
    project.exprs.push_back(is_origin ? plan::LongLiteral(origin) : Ref(column));
    if (is_origin) column.id = plan::NewColumn(column.name, column.type).id;
  }
  return plan::MakePlan(std::move(project), {rows}, std::move(output));
}

}  // namespace

CheckedWriter::CheckedWriter(const FlowPlan& flow, const FlowTarget& target, FlowReport& report)
    : flow_(flow), target_(target), report_(report) {}

plan::PlanPtr CheckedWriter::Rows(const FlowQuery& query) {
  report_.ran = true;
  const bool reads_streams = IsStreaming(query.rows);
  for (const Input& input : query.inputs) {
    if (input.stream != reads_streams) continue;
    // Landed files are counted as they are read.
    if (input.batch.rows) {
      report_.counts.read += *input.batch.rows;
    } else if (input.batch.plan->As<plan::SetOperation>() != nullptr) {
      report_.counts.read += CountRows(target_.engine(), input.batch.plan);
    } else {
      report_.counts.files += input.batch.files;
    }
  }
  if (flow_.dataflow) return stateful::RunBatch(flow_, target_, *this, report_);
  if (!query.rows_through) return query.rows;
  return query.rows_through([this](const pipeline::Dataset& view, const plan::PlanPtr& plan) {
    return CheckView(view, plan);
  });
}

plan::PlanPtr CheckedWriter::Wanted(const plan::PlanPtr& rows) const {
  return flow_.window ? InWindow(rows, flow_.window, target_.dataset, target_.context) : rows;
}

Materialized CheckedWriter::Materialize(const plan::PlanPtr& rows) {
  const engine::FileLayout layout = ScratchLayout(target_.engine(), *rows);
  const engine::WriteResult result = Write({.plan = rows, .layout = layout});
  return {ScanScratch(result.files, layout, *rows), result.rows_seen};
}

engine::WriteResult CheckedWriter::Write(engine::WriteRequest request) {
  return WriteFor(target_.dataset, std::move(request));
}

engine::WriteResult CheckedWriter::WriteFor(const pipeline::Dataset& dataset,
                                            engine::WriteRequest request) {
  if (flow_.stamp != 0) request.plan = Stamped(request.plan, flow_.stamp);
  const bool keeps = target_.dataset.properties.keeps_quarantine;
  request.keep_dropped = keeps;
  request.reject_rescued = keeps && !HoldsRescued(request.plan, target_.rows.metadata().schema);
  request.progress = &target_.progress;
  engine::WriteResult result = target_.engine().Write(request);
  AccountFor(dataset, request, result, report_);
  if (!keeps) return result;

  const QuarantineStamp stamp{dataset.label, flow_.flow->name, target_.context.update_id,
                              target_.context.now};
  if (result.dropped) {
    Quarantine(&dataset == &target_.dataset
                   ? QuarantineDropped(result.dropped, *request.plan, stamp)
                   : QuarantineDroppedAsText(result.dropped, *request.plan, stamp));
  }
  if (result.rejected)
    Quarantine(QuarantineRejected(result.rejected, request.plan, flow_.stamp, stamp));
  return result;
}

/// The view is written out first. Within a larger query, its rules would miss the rows that a
/// filter or a limit above it skips.
plan::PlanPtr CheckedWriter::CheckView(const pipeline::Dataset& view, const plan::PlanPtr& plan) {
  const plan::PlanPtr rows = WithOrigin(plan);
  const engine::FileLayout layout = ScratchLayout(target_.engine(), *rows);
  const engine::WriteResult result =
      WriteFor(view, {.plan = rows,
                      .layout = layout,
                      .rules = ResolveExpectations(view, rows->output, target_.context)});
  return ScanScratch(result.files, layout, *rows, IsStreaming(plan));
}

std::int64_t CheckedWriter::SetAside(const plan::PlanPtr& rows, const char* reason) {
  const std::int64_t count = CountRows(target_.engine(), rows);
  if (count > 0 && target_.dataset.properties.keeps_quarantine) {
    Quarantine(QuarantineAsText(
        rows, reason,
        {target_.dataset.label, flow_.flow->name, target_.context.update_id, target_.context.now}));
  }
  return count;
}

void CheckedWriter::Quarantine(const plan::PlanPtr& rows) {
  if (!target_.quarantine.Exists()) {
    target_.quarantine.Reshape({.schema = QuarantineSchema(target_.rows.metadata().schema)});
  }
  report_.counts.quarantined += target_.quarantine.Append(rows);
}

}  // namespace weir::flows
