#pragma once

// Reading the change data feed: the rows that each commit inserted, updated and deleted.

#include <cstdint>
#include <optional>
#include <vector>

#include "delta/history.h"
#include "delta/scan.h"

namespace weir::delta {

inline constexpr const char* kChangeFolder = "_change_data";

inline constexpr const char* kChangeTypeColumn = "_change_type";
inline constexpr const char* kCommitVersionColumn = "_commit_version";
inline constexpr const char* kCommitTimestampColumn = "_commit_timestamp";

/// The values of kChangeTypeColumn.
inline constexpr const char* kInsert = "insert";
inline constexpr const char* kUpdatePreimage = "update_preimage";
inline constexpr const char* kUpdatePostimage = "update_postimage";
inline constexpr const char* kDelete = "delete";

struct Changes {
  /// The table's columns, the three above, and then the hidden ones of Scan. The origin is not
  /// a file's, but a small number that rises from change to change.
  plan::PlanPtr plan;
  std::int64_t files = 0;
  std::optional<std::int64_t> rows;
};

/// The changes of `revisions`, under the schema of `table`. They come from a commit's change files
/// or, where it has none, from the files that it added and removed and how their vectors differ.
/// Throws kChangeFeedOff if the feed was off in one of them, or is off in `table`.
Changes ReadChanges(const History& history, const Snapshot& table,
                    const std::vector<Revision>& revisions, const ScanOptions& options);

/// Every row of `table`, as an insert of its version: how a stream of changes starts.
Changes ReadAsInserts(const History& history, const Snapshot& table, const ScanOptions& options);

}  // namespace weir::delta
