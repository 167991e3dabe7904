#pragma once

// Each command prints its results to standard output, and returns its exit status.

#include <string>
#include <vector>

#include "pipeline/project.h"
#include "update/maintain.h"
#include "update/query.h"
#include "update/rollback.h"
#include "update/update.h"

namespace weir::cli {

inline constexpr int kDone = 0;
inline constexpr int kFailed = 1;
inline constexpr int kWrongUsage = 2;

struct SqlOptions {
  std::string text;
  std::string format = "table";
  bool verbatim = false;
  update::QueryOptions query;
  bool force = false;  ///< This and the next are for DELETE and UPDATE.
  bool dry_run = false;
};

flows::Repair BackfillOf(const std::string& table, const std::string& where);
/// A relative path starts at the working folder or, if no such folder is there, at the project's.
flows::Repair ReplayOf(const update::Workspace& workspace, const std::string& working_folder,
                       const std::vector<std::string>& paths);

int Check(storage::Storage& storage, const pipeline::ProjectOptions& options,
          const std::vector<std::string>& paths, bool json);
int Drift(const update::Workspace& workspace, bool json);
int DropConnection(const update::Workspace& workspace, const std::string& name, bool force,
                   bool json);
int Init(storage::Storage& storage, const std::string& working_folder, const std::string& folder);
int Maintain(const update::Workspace& workspace, const update::MaintainOptions& options, bool json);
int Plan(const update::Workspace& workspace, const update::UpdateOptions& options, bool json);
int Rollback(const update::Workspace& workspace, const update::RollbackOptions& options, bool json);
int Run(const update::Workspace& workspace, const update::UpdateOptions& options, bool json);
int RunContinuously(storage::Storage& storage, const pipeline::Project& project,
                    const update::UpdateOptions& options, bool json);
/// Runs an update and reports it on standard error, but for its result.
update::UpdateReport RunQuietly(const update::Workspace& workspace,
                                const update::UpdateOptions& options);
int Sql(const update::Workspace& workspace, const SqlOptions& options);
int Status(const update::Workspace& workspace, bool json);
int TestConnection(const update::Workspace& workspace, const std::string& name, bool json);

}  // namespace weir::cli
