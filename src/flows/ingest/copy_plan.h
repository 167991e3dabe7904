#pragma once

// What an update is to do about one ingested table, worked out without changing anything.

#include <optional>
#include <string>

#include "flows/context.h"
#include "flows/ingest/marks.h"
#include "flows/ingest/staged_snapshot.h"
#include "flows/ingest/survey.h"
#include "warehouse/tables.h"

namespace weir::flows::ingest {

/// What the user has asked for, and what this update has found out since it first planned.
struct Circumstances {
  bool is_asked = false;    ///< For a full refresh.
  bool is_blocked = false;  ///< An outside writer has spoilt the table.
  std::string lost;         ///< Why the changes since its position cannot be had.
  /// The connector found that its changes did not fit the table with this Digest. If the table is
  /// still described so, they cannot be read.
  std::string unfit_changes;
  std::string unfit_snapshot;  ///< Likewise, of its snapshot.
  bool is_in_doubt = false;    ///< That has happened to its changes.
  bool restarts = false;       ///< The snapshot under way is of no use.
};

struct CopyPlan {
  Survey survey;
  Standing standing;
  bool takes_snapshot = false;
  bool is_refresh = false;   ///< The snapshot is one that the user or the policy had to allow.
  bool is_wanted = false;    ///< The user has asked for it, now or earlier.
  bool is_guarded = false;   ///< It may not delete most of the rows.
  bool is_in_doubt = false;  ///< As in Circumstances.
  /// The changes since its position are read, be there a snapshot or not.
  bool reads_changes = false;
  /// Only a snapshot can follow, so the source need not keep those changes.
  bool forsakes_position = false;
  std::optional<StagedSnapshot> staged;  ///< The snapshot that goes on.
  bool discards_snapshot = false;        ///< There is one that cannot.
  /// If the window keeps a snapshot from starting, a clause that says so. Unless it
  /// `reads_changes`, the table stays as it is.
  std::string waits;
  std::optional<Error> refusal;

  [[nodiscard]] bool ReplacesRows() const { return survey.need >= Need::kRebuild; }
  [[nodiscard]] bool IsPutOff() const { return !waits.empty() && !reads_changes; }
};

/// Describes the table through the context's link.
CopyPlan PlanCopy(const Context& context, const pipeline::Dataset& dataset,
                  warehouse::Tables& tables, const Circumstances& circumstances);

/// Equal for descriptions with the same columns, keys and memos.
std::string Digest(const connectors::SourceTable& table);

/// Whether its columns follow from the rows seen so far.
bool IsInferred(const connectors::SourceTable& table);

std::string SnapshotFolder(const Context& context, const warehouse::Warehouse& warehouse,
                           const pipeline::Dataset& dataset);

}  // namespace weir::flows::ingest
