#pragma once

// CDC's two jobs: one copies commits from the log to the change tables, some seconds after they
// happen, and the other deletes old changes.

#include <optional>

#include "connectors/connector.h"
#include "connectors/sqlserver/server.h"

namespace weir::connectors::sqlserver {

/// In the server's local time, which is that of its commits.
struct CaptureProgress {
  Micros now = 0;
  std::optional<Micros> reached;  ///< The time of the last commit that the job has copied.
};

CaptureProgress ReadCaptureProgress(Database& database);

/// A warning, with the statement that starts the job, if the capture job is stopped or far behind.
std::optional<Finding> CheckCaptureJob(const Database& database, const CaptureProgress& progress);

/// Waits until the job has copied what was committed by `time`, or has had nothing to copy for
/// longer than it sleeps. Returns the time up to which that holds. Throws kSourceRefused if the job
/// is stopped, and kSourceUnavailable if it is still behind after `timeout`, unless that is 0.
Micros AwaitCapture(Database& database, Micros time, Micros timeout);

/// How long changes are kept: the cleanup job's setting if the user may see it, or the default.
Micros CaptureRetention(Database& database);

}  // namespace weir::connectors::sqlserver
