#include "connectors/postgres/slot.h"

#include <fmt/format.h>

#include "base/cancel.h"
#include "base/text.h"
#include "connectors/postgres/catalog.h"

namespace weir::connectors::postgres {
namespace {

constexpr std::int64_t kMuchLog = std::int64_t{10} << 30;
constexpr Micros kSlotPatience = 10 * kMicrosPerSecond;

std::string Megabytes(std::int64_t bytes) { return WithThousands(bytes >> 20) + " MB"; }

std::string CreateSlotSql(const Settings& settings) {
  return fmt::format("SELECT pg_create_logical_replication_slot({}, 'pgoutput');",
                     Literal(settings.slot));
}

std::string DropSlotSql(const Settings& settings) {
  return fmt::format("SELECT pg_drop_replication_slot({});", Literal(settings.slot));
}

/// The name of each of weir's slots in this database, and how many bytes of log it keeps.
std::vector<Row> ListSlots(Session& session) {
  return session.Run(
      "SELECT slot_name, CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn()"
      " ELSE pg_current_wal_lsn() END - restart_lsn FROM pg_replication_slots"
      " WHERE database = current_database() AND starts_with(slot_name, 'weir_') AND NOT temporary"
      " ORDER BY 1");
}

}  // namespace

std::optional<Slot> FindSlot(Session& session) {
  const std::vector<Row> rows = session.Run(
      "SELECT plugin = 'pgoutput' AND database = current_database()"
      " AND to_jsonb(s) ->> 'two_phase' IS DISTINCT FROM 'true',"
      " wal_status, confirmed_flush_lsn, pg_current_wal_lsn() - restart_lsn, safe_wal_size"
      " FROM pg_replication_slots s WHERE slot_name = $1",
      {session.settings().slot});
  if (rows.empty()) return std::nullopt;
  const Row& row = rows.front();
  return Slot{.is_suitable = row.Flag(0),
              .is_lost = row[1] == "lost",
              .is_expiring = row[1] == "unreserved",
              .confirmed = ParseLsn(row[2]),
              .retained = row.Number(3),
              .headroom = row[4].empty() ? std::nullopt : std::optional(row.Number(4))};
}

std::optional<Finding> CheckUnreadSlot(Session& session) {
  const Settings& settings = session.settings();
  if (settings.wants_log || !settings.makes_slot) return std::nullopt;
  for (const Row& row : ListSlots(session)) {
    if (row[0] != settings.slot) continue;
    return Finding{Finding::Level::kWarning,
                   fmt::format("the replication slot {} keeps {} of log, and will keep all that "
                               "follows, as a QUERY_BASED pipeline does not read it",
                               row[0], Megabytes(row.Number(1))),
                   {fmt::format("unless a CDC pipeline of this name still runs, remove it with "
                                "`weir connection drop {}`",
                                Printable(settings.connection))}};
  }
  return std::nullopt;
}

std::vector<Finding> CheckOtherSlots(Session& session) {
  std::vector<Finding> findings;
  for (const Row& row : ListSlots(session)) {
    if (row[0] == session.settings().slot) continue;
    findings.push_back(
        {Finding::Level::kWarning,
         fmt::format("the replication slot {} is another pipeline's, and keeps {} of log; if that "
                     "one was renamed or retired, drop it",
                     row[0], Megabytes(row.Number(1))),
         {fmt::format("SELECT pg_drop_replication_slot({});", Literal(row[0])),
          fmt::format("DROP PUBLICATION IF EXISTS {0}, {0}_inserts;", row[0])}});
  }
  return findings;
}

std::optional<Finding> CheckRetention(const Settings& settings, const Slot& slot) {
  const std::string keeps = fmt::format("the replication slot {} keeps {} of log", settings.slot,
                                        Megabytes(slot.retained));
  const std::string step = "update more often, and mend or remove any table that keeps failing";
  if (slot.is_expiring || (slot.headroom && *slot.headroom < slot.retained)) {
    const bool is_over = slot.is_expiring || *slot.headroom <= 0;
    return Finding{Finding::Level::kWarning,
                   fmt::format("{}, and will be lost {}", keeps,
                               is_over ? "at the next checkpoint"
                                       : "after " + Megabytes(*slot.headroom) + " more"),
                   {step + ", or raise max_slot_wal_keep_size"}};
  }
  if (slot.headroom || slot.retained < kMuchLog) return std::nullopt;
  return Finding{Finding::Level::kWarning, keeps + " on the server's disk, with no limit", {step}};
}

void WarnOfRetention(Database& database, const Slot& slot) {
  if (const auto finding = CheckRetention(database.settings(), slot)) {
    database.Notify("retention", Notice::Level::kWarning,
                    finding->text + "; " + finding->fixes.front());
  }
}

std::optional<Finding> CheckSlot(const Settings& settings, const std::optional<Slot>& slot) {
  const std::string name = "the replication slot " + settings.slot;
  if (slot && !slot->is_suitable) {
    return Fault(name + " is two-phase, or does not decode this database with pgoutput",
                 {"name another slot in `slot_config`"});
  }
  if (settings.makes_slot) return std::nullopt;
  if (!slot) return Fault(name + " does not exist", {CreateSlotSql(settings)});
  if (!slot->is_lost) return std::nullopt;
  return Fault(name + " has lost its log", {DropSlotSql(settings), CreateSlotSql(settings)});
}

void EnsureSlot(Database& database, Session& session) {
  std::optional<Slot> slot = FindSlot(session);
  // A run that was killed may have left the server making it.
  for (int tries = 0; slot && slot->is_suitable && !slot->is_lost && slot->confirmed == 0;
       ++tries) {
    if (tries == 30) SlotDelayNotice(database)();
    Pause(100 * kMicrosPerMilli);
    slot = FindSlot(session);
  }
  if (const auto fault = CheckSlot(database.settings(), slot)) throw Refusal(*fault);
  if (slot && !slot->is_lost) return;
  if (slot) DropSlot(session);
  session.RunPatiently(CreateSlotSql(database.settings()), SlotDelayNotice(database));
  database.Notify("made", Notice::Level::kInfo,
                  fmt::format("made the replication slot {}; the server keeps its log until weir "
                              "has read it, or until `weir connection drop {}`",
                              database.settings().slot, database.settings().connection));
}

bool DropSlot(Session& session) {
  bool was_there = false;
  WhenSlotIsFree(session.settings(), [&] {
    was_there = !session
                     .Run(
                         "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots"
                         " WHERE slot_name = $1 AND database = current_database()",
                         {session.settings().slot})
                     .empty();
  });
  return was_there;
}

void AdvanceSlot(Session& session, Lsn lsn) {
  const auto advance = [&] {
    session.Run("SELECT pg_replication_slot_advance($1, $2)",
                {session.settings().slot, FormatLsn(lsn)});
  };
  WhenSlotIsFree(session.settings(), advance);
  // The server lets go of log only as it decodes what was confirmed before. That is worth a second
  // pass where it would else keep a large backlog until the next update.
  const std::optional<Slot> slot = FindSlot(session);
  if (slot && (slot->retained > kMuchLog / 10 || CheckRetention(session.settings(), *slot)))
    WhenSlotIsFree(session.settings(), advance);
}

void WhenSlotIsFree(const Settings& settings, const std::function<void()>& use) {
  const Micros start = Now();
  while (true) {
    try {
      return use();
    } catch (const ServerError& error) {
      if (!error.Has(states::kInUse)) throw;
      if (Now() - start > kSlotPatience) {
        throw error.WithRemedy(fmt::format(
            "stop the other reader of {}; each pipeline needs a slot of its own", settings.slot));
      }
    }
    Pause((10 * kMicrosPerMilli) + ((Now() - start) / 4));
  }
}

LogPosition EndOfLog(Session& session) {
  const Row now = session.One(fmt::format(
      "SELECT pg_current_wal_insert_lsn(), pg_walfile_name(pg_current_wal_lsn()), {}, {}",
      kSystemSql, kBootSql));
  const LogPosition end{
      .lsn = ParseLsn(now[0]),
      .timeline = static_cast<std::uint32_t>(std::stoul(now[1].substr(0, 8), nullptr, 16)),
      .system = now[2],
      .boot = now[3],
      .last = {.lsn = ParseLsn(now[0])}};
  // Only what is on disk is decoded, and with synchronous_commit off a commit may not be yet.
  for (int tries = 0; ParseLsn(session.One("SELECT pg_current_wal_flush_lsn()")[0]) < end.lsn;
       ++tries) {
    // An idle server writes out the rest of its log only for a commit; an empty one will do.
    if (tries == 1) session.Run("SELECT pg_current_xact_id()");
    Pause(std::min(2 + tries, 50) * kMicrosPerMilli);
  }
  return end;
}

void LeaveLandmark(Session& session) {
  try {
    session.Run(
        "SET LOCAL synchronous_commit = local;"
        "SELECT pg_logical_emit_message(true, 'weir', ''::text)");
  } catch (const ServerError& error) {
    if (!error.Is(codes::kSourceRefused)) throw;
  }
}

std::function<void()> SlotDelayNotice(Database& database) {
  return [&database] {
    database.Notify("slot", Notice::Level::kInfo,
                    "waiting for the source's open transactions to end, as a new replication slot "
                    "must; pg_stat_activity lists them");
  };
}

}  // namespace weir::connectors::postgres
