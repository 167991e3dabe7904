#pragma once

#include "flows/flow_target.h"
#include "flows/internal_query.h"

namespace weir::flows {

/// Writes a flow's rows under the rules that apply to them, and accounts for every row in the
/// flow's report and the table's quarantine.
class CheckedWriter {
 public:
  CheckedWriter(const FlowPlan& flow, const FlowTarget& target, FlowReport& report);

  /// The query's rows. The expectations of the views that it reads are applied now, and a flow that
  /// keeps state brings that up to date.
  plan::PlanPtr Rows(const FlowQuery& query);

  /// Those of the table's `rows` that are in the flow's window, if it has one.
  [[nodiscard]] plan::PlanPtr Wanted(const plan::PlanPtr& rows) const;

  /// Reads `rows` once, under no rules.
  Materialized Materialize(const plan::PlanPtr& rows);

  /// Runs `request`, whose plan has an origin and whose rules are those of FittedRows.
  engine::WriteResult Write(engine::WriteRequest request);

  /// Applies the expectations of `view` to its `plan`, and gives the rows that pass.
  plan::PlanPtr CheckView(const pipeline::Dataset& view, const plan::PlanPtr& plan);

  /// Quarantines `rows`, which may be read repeatedly, as text. Returns their number.
  std::int64_t SetAside(const plan::PlanPtr& rows, const char* reason);

 private:
  engine::WriteResult WriteFor(const pipeline::Dataset& dataset, engine::WriteRequest request);
  void Quarantine(const plan::PlanPtr& rows);

  const FlowPlan& flow_;
  const FlowTarget& target_;
  FlowReport& report_;
};

}  // namespace weir::flows
