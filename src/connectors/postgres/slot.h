#pragma once

// The replication slot, which makes the server keep its log.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "connectors/postgres/database.h"
#include "connectors/postgres/position.h"

namespace weir::connectors::postgres {

struct Slot {
  bool is_suitable = false;  ///< It decodes this database's commits with pgoutput.
  bool is_lost = false;
  bool is_expiring = false;   ///< The next checkpoint removes log that it needs.
  Lsn confirmed = 0;          ///< Nothing before it can be read. 0 while the slot is being made.
  std::int64_t retained = 0;  ///< Bytes of log.
  std::optional<std::int64_t> headroom;  ///< Bytes until it is lost, if there is a limit.
};

/// An expression for LogPosition::boot.
inline constexpr const char* kBootSql =
    "(extract(epoch FROM pg_postmaster_start_time()) * 1000)::int8";

std::optional<Slot> FindSlot(Session& session);

/// A warning if a pipeline that only queries still has the slot that it made for the log.
std::optional<Finding> CheckUnreadSlot(Session& session);

/// A warning for each slot that weir made in this database under another name.
std::vector<Finding> CheckOtherSlots(Session& session);

/// A warning if the slot is about to be lost, or keeps very much log.
std::optional<Finding> CheckRetention(const Settings& settings, const Slot& slot);
void WarnOfRetention(Database& database, const Slot& slot);

/// Why weir cannot use the slot, or make one that it can.
std::optional<Finding> CheckSlot(const Settings& settings, const std::optional<Slot>& slot);

/// Makes weir's own slot, if it is missing or lost. A new one starts past all earlier positions,
/// which therefore show as lost.
void EnsureSlot(Database& database, Session& session);

/// False if there was none.
bool DropSlot(Session& session);

void AdvanceSlot(Session& session, Lsn lsn);

/// Calls `use` until the slot is free, as it is a moment after its last reader has gone.
void WhenSlotIsFree(const Settings& settings, const std::function<void()>& use);

/// The end of the log, once that is on disk: every transaction committed so far is before it. It
/// has no membership or options.
LogPosition EndOfLog(Session& session);

/// Commits a transaction that changes nothing but is in the stream, so that the replay over a
/// snapshot finds a Landmark. Does nothing if the user may not.
void LeaveLandmark(Session& session);

/// For RunPatiently, as a new slot waits for every transaction that is open.
std::function<void()> SlotDelayNotice(Database& database);

}  // namespace weir::connectors::postgres
