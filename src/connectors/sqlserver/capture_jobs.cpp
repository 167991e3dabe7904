#include "connectors/sqlserver/capture_jobs.h"

#include <fmt/format.h>

#include <utility>

#include "base/cancel.h"
#include "base/text.h"
#include "connectors/sqlserver/tsql.h"

namespace weir::connectors::sqlserver {
namespace {

/// The capture job notes the time every five minutes, even when nothing changes.
constexpr Micros kLongestSilence = 15 * kMicrosPerMinute;
/// By default it reads the log every 5 seconds, and in Azure SQL Database every 20.
constexpr Micros kLongestSleep = 7 * kMicrosPerSecond;
constexpr Micros kLongestAzureSleep = 25 * kMicrosPerSecond;
constexpr Micros kBetweenLooks = kMicrosPerSecond / 5;
constexpr Micros kDefaultRetention = 3 * kMicrosPerDay;

}  // namespace

CaptureProgress ReadCaptureProgress(Database& database) {
  const odbc::Record row = database.One(
      {"SELECT CONVERT(nvarchar(34), GETDATE(), 121), "
       "CONVERT(nvarchar(34), sys.fn_cdc_map_lsn_to_time(sys.fn_cdc_get_max_lsn()), 121)"});
  return {TimeOf(row[0].value_or("")), row[1] ? std::optional(TimeOf(*row[1])) : std::nullopt};
}

std::optional<Finding> CheckCaptureJob(const Database& database, const CaptureProgress& progress) {
  const Micros silence = progress.now - progress.reached.value_or(0);
  if (silence <= kLongestSilence) return std::nullopt;
  return Finding{
      Finding::Level::kWarning,
      fmt::format("the capture job of '{}' {}, so newer changes are not seen and the log grows",
                  Printable(database.name),
                  progress.reached ? fmt::format("is stopped or {} behind", RoughDuration(silence))
                                   : "has never run"),
      {"EXEC sys.sp_cdc_start_job @job_type = N'capture';"}};
}

Micros AwaitCapture(Database& database, Micros time, Micros timeout) {
  const Micros started = Now();
  const Micros sleep = database.IsAzure() ? kLongestAzureSleep : kLongestSleep;
  CaptureProgress moved = ReadCaptureProgress(database);
  for (Micros moved_at = started; moved.reached.value_or(0) <= time;) {
    if (Now() - moved_at > sleep) {
      const std::optional<Finding> stopped = CheckCaptureJob(database, moved);
      if (!stopped) return moved.now;
      throw Error(codes::kSourceRefused,
                  {.cause = stopped->text,
                   .remedy = "start SQL Server Agent, and run: " + stopped->fixes.front()});
    }
    if (timeout > 0 && Now() - started > timeout + sleep) {
      throw Error(codes::kSourceUnavailable,
                  {.cause = fmt::format("the capture job of '{}' has not reached the snapshot yet",
                                        Printable(database.name)),
                   .remedy = "run the update again, which keeps the snapshot"});
    }
    Pause(kBetweenLooks);
    const CaptureProgress progress = ReadCaptureProgress(database);
    if (progress.reached == moved.reached) continue;
    moved = progress;
    moved_at = Now();
  }
  return moved.reached.value_or(0);
}

Micros CaptureRetention(Database& database) {
  // The second is Azure SQL Database's.
  for (const char* query :
       {"SELECT retention FROM msdb.dbo.cdc_jobs WHERE job_type = N'cleanup' AND "
        "database_id = DB_ID()",
        "SELECT retention FROM cdc.cdc_jobs WHERE job_type = N'cleanup'"}) {
    const auto rows = database.Try({query});
    if (rows && !rows->empty()) return NumberOf(rows->front()[0]) * kMicrosPerMinute;
  }
  return kDefaultRetention;
}

}  // namespace weir::connectors::sqlserver
