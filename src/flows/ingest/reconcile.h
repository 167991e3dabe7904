#pragma once

// From all that was read of a source table to the events that make its copy equal to it.

#include <cstdint>
#include <optional>

#include "flows/ingest/copy_plan.h"
#include "flows/ingest/unchanged_values.h"

namespace weir::flows::ingest {

struct Fetched {
  Spooled changes;  ///< Since the table's position.
  std::optional<Spool::Files> snapshot;
  Spooled replay;  ///< The changes since the snapshot's position.
  /// The keys of all rows, read after the changes, with their formulas if the table has some.
  std::optional<Spool::Files> scan;
  bool sweeps = false;  ///< A key that the scan lacks was deleted.
  Micros time = 0;      ///< Of what is not a change. It is later than those.
};

struct Events {
  plan::PlanPtr plan;  ///< Null if there are none.
  /// They are upserts of different keys for a table that has no rows, or rows to append. The `time`
  /// of a row to append is its rank among its key's.
  bool are_additions = false;
  bool repeat_keys = false;
  std::int64_t upserts = 0;  ///< These two are 0 for additions, which are counted as written.
  std::int64_t deletes = 0;
};

/// `table` is the copy as it stands. Throws kDuplicateKey, and kWouldLoseData if rows that have
/// vanished from the source are too many.
Events Reconcile(const CopyPlan& plan, const WorkColumns& work, const Fetched& fetched,
                 const Context& context, const delta::Io& io, const delta::Snapshot& table,
                 const RowLookup& lookup);

}  // namespace weir::flows::ingest
