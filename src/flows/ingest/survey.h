#pragma once

// How a source table differs from its copy, and what follows from that.

#include <cstdint>
#include <string>
#include <vector>

#include "flows/ingest/selection.h"
#include "pipeline/graph.h"
#include "plan/plan.h"

namespace weir::flows::ingest {

/// In rising order of what it takes.
enum class Need : std::uint8_t {
  kChanges,
  kBackfill,  ///< A snapshot for values that came with no trace. The changes are still good.
  kRefresh,   ///< A snapshot in place of the changes, which the user or a policy must allow.
  kRebuild,   ///< Likewise, and the rows that the table has are given up.
  kFirstLoad,
};

/// One line of the drift report.
struct Drift {
  std::string change;  ///< "added", "dropped", "renamed", "widened", "retyped", "rewritten"...
  std::string column;  ///< Empty if it is of the whole table.
  std::string text;    ///< A clause that says it all.
};

struct Survey {
  CopyState next;  ///< With the earlier position.
  Selection selection;
  connectors::Reading reading;
  /// For each of next.columns, the table's column that its values come from; empty for none.
  std::vector<std::string> from;
  /// For each of next.columns, its place in reading.columns, or -1.
  std::vector<int> read_as;
  bool moves_values = false;  ///< The table's files must be written again.
  Need need = Need::kChanges;
  std::string reason;  ///< For the need, as a clause.
  bool changes_conditions = false;
  std::vector<Drift> drift;

  /// The table's columns.
  [[nodiscard]] Schema TableSchema() const;
  /// `rows`, which have the table's earlier columns, with its next ones. Its history, its origin
  /// and the details of a quarantine pass through.
  [[nodiscard]] plan::PlanPtr Migrated(const plan::PlanPtr& rows) const;
};

/// What CopyState::origin is for the dataset.
std::string OriginOf(const pipeline::Dataset& dataset, const pipeline::Ingestion& ingestion);

/// `earlier` is null for a new table. `now` was described against its table.
Survey Compare(const pipeline::Dataset& dataset, const pipeline::Ingestion& ingestion,
               const CopyState* earlier, connectors::SourceTable now);

}  // namespace weir::flows::ingest
