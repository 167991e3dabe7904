#pragma once

// Replacing some of a streaming table's rows: see Redo.

#include "flows/flow_target.h"
#include "flows/internal_query.h"

namespace weir::flows {

/// Those of a table's `rows` for which `window` holds, under their ids. Throws kInvalidQuery for a
/// condition that is random and, for a stream's rows, kWouldLoseData if it is on a column that
/// changes whenever a row is written.
plan::PlanPtr InWindow(const plan::PlanPtr& rows, const sql::ExprPtr& window,
                       const pipeline::Dataset& dataset, const Context& context);

/// Those of the rows or events of a table that `plan` replaces.
plan::PlanPtr RowsToRedo(const plan::PlanPtr& rows, const TablePlan& plan,
                         const pipeline::Dataset& dataset, const Context& context);

/// Throws kWouldLoseData if the flows may be unable to give again what the plan takes out.
void RequireRedoable(const TablePlan& plan, const pipeline::Dataset& dataset,
                     const TableState& state, warehouse::Tables& tables);

/// Throws kWouldLoseData if some of `rows`, which a backfill takes out, are from files whose rows
/// its streams no longer give.
void RequireReadable(const plan::PlanPtr& rows, const TablePlan& plan,
                     const pipeline::Dataset& dataset, engine::Engine& engine);

/// Adds a warning for each input that the repair changes, if the table keeps what it made of it.
void WarnOfUnreachedRows(TablePlan& plan, const pipeline::Dataset& dataset, const Repair& repair);

/// Carries out a plan's Redo around the running of its flows.
class Redoing {
 public:
  /// Takes the rows out of the table, or the events out of a CDC target, and out of its
  /// quarantine.
  Redoing(const TablePlan& plan, const FlowTarget& target);

  [[nodiscard]] const Materialized& removed() const { return removed_; }

  /// Once the flows have written: tells readers what changed. Throws kWouldLoseData if the new
  /// rows undo an edit.
  void Finish();

 private:
  void ClearQuarantine();
  void GuardEdits();

  const TablePlan& plan_;
  const FlowTarget& target_;
  PartWriter& store_;
  Materialized removed_;
  sources::Origins origins_;
};

}  // namespace weir::flows
