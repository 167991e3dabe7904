#pragma once

// `weir maintain`. docs/maintenance.md says what it keeps, and why.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "update/update.h"

namespace weir::update {

struct MaintainOptions {
  std::vector<std::string> tables;  ///< Empty for all that the pipeline owns.
  std::string retain;  ///< A length of time that overrides every period but the event log's.
  bool dry_run = false;
};

/// What was done to all parts of one table or, in a dry run, would be.
struct TableUpkeep {
  warehouse::TableName name;
  std::string label;
  std::int64_t files_compacted = 0;
  std::int64_t files_clustered = 0;
  std::int64_t files_written = 0;  ///< 0 in a dry run.
  std::int64_t rows_purged = 0;    ///< That deletion vectors hid.
  std::int64_t data_files_removed = 0;
  std::int64_t log_files_removed = 0;  ///< State files too.
  std::int64_t bytes_removed = 0;
  /// The flows for whose sake alone old versions stay, each as "flow 'f' of pipeline 'p'".
  std::vector<std::string> kept_for;
  std::optional<Error> error;
};

struct MaintainReport {
  std::vector<TableUpkeep> tables;
  std::optional<std::int64_t> release;
  std::int64_t releases_removed = 0;
  std::int64_t event_files_removed = 0;
  std::int64_t event_files_redacted = 0;
  std::int64_t other_files_removed = 0;  ///< Commit bodies and temporary files.
  std::vector<Notice> notices;

  [[nodiscard]] bool Succeeded() const;
};

/// Waits for any update of the pipeline to end. A failure in one table is in the report, and the
/// others go on; any other is thrown. It may be stopped at any point.
MaintainReport Maintain(const Workspace& workspace, const MaintainOptions& options,
                        Observer& observer, Micros (*clock)() = Now);

}  // namespace weir::update
