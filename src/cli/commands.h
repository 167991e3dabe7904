#pragma once

// Each command prints its results to standard output, and returns its exit status.

#include <string>

#include "pipeline/project.h"
#include "update/maintain.h"
#include "update/query.h"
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
};

int Init(storage::Storage& storage, const std::string& working_folder, const std::string& folder);
int Maintain(const update::Workspace& workspace, const update::MaintainOptions& options, bool json);
int Plan(const update::Workspace& workspace, const update::UpdateOptions& options, bool json);
int Run(const update::Workspace& workspace, const update::UpdateOptions& options, bool json);
int Sql(const update::Workspace& workspace, const SqlOptions& options);
int Status(const update::Workspace& workspace, bool json);

}  // namespace weir::cli
