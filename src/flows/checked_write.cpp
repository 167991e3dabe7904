#include "flows/checked_write.h"

#include <fmt/format.h>

#include <utility>

#include "base/ids.h"
#include "flows/expectations.h"
#include "flows/quarantine.h"
#include "flows/streaming.h"

namespace weir::flows {

CheckedWriter::CheckedWriter(const FlowPlan& flow, const FlowTarget& target, FlowReport& report)
    : flow_(flow), target_(target), report_(report) {}

plan::PlanPtr CheckedWriter::Rows() {
  report_.ran = true;
  const bool reads_streams = IsStreaming(flow_.rows);
  for (const Input& input : flow_.inputs) {
    if (input.stream != reads_streams) continue;
    // Landed files are counted as they are read.
    if (input.batch.rows) {
      report_.counts.read += *input.batch.rows;
    } else {
      report_.counts.files += input.batch.files;
    }
  }
  if (!flow_.reads_checked_views) return flow_.rows;
  return target_.planner.RowsThrough(
      *flow_.flow, target_.tables,
      [this](const pipeline::Dataset& view, const plan::PlanPtr& plan) {
        return CheckView(view, plan);
      });
}

engine::WriteResult CheckedWriter::Write(engine::WriteRequest request) {
  return WriteFor(target_.dataset, std::move(request));
}

engine::WriteResult CheckedWriter::WriteFor(const pipeline::Dataset& dataset,
                                            engine::WriteRequest request) {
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
    Quarantine(&dataset == &target_.dataset ? QuarantineDropped(result.dropped, stamp)
                                            : QuarantineDroppedAsText(result.dropped, stamp));
  }
  if (result.rejected) Quarantine(QuarantineRejected(result.rejected, stamp));
  return result;
}

/// The view is written out first. Within a larger query, its rules would miss the rows that a
/// filter or a limit above it skips.
plan::PlanPtr CheckedWriter::CheckView(const pipeline::Dataset& view, const plan::PlanPtr& plan) {
  const plan::PlanPtr rows = WithOrigin(plan);
  engine::FileLayout layout{.folder = target_.engine().ScratchFolder(), .name_prefix = NewUuid()};
  for (const plan::Column& column : rows->output) {
    layout.schema.push_back({fmt::format("c{}", layout.schema.size()), column.type});
  }
  const engine::WriteResult result =
      WriteFor(view, {.plan = rows,
                      .layout = layout,
                      .rules = ResolveExpectations(view, rows->output, target_.context)});

  plan::Plan scan = *engine::ScanWritten(result.files, layout.schema);
  std::get<plan::TableScan>(scan.node).streaming = IsStreaming(plan);
  for (std::size_t i = 0; i < scan.output.size(); ++i) {
    scan.output[i].name = rows->output[i].name;
    scan.output[i].hidden = rows->output[i].hidden;
  }
  return std::make_shared<const plan::Plan>(std::move(scan));
}

void CheckedWriter::Quarantine(const plan::PlanPtr& rows) {
  if (!target_.quarantine.Exists()) {
    target_.quarantine.Reshape({.schema = QuarantineSchema(target_.rows.metadata().schema)});
  }
  report_.counts.quarantined += target_.quarantine.Append(rows);
}

}  // namespace weir::flows
