#include "connectors/postgres/log_keeper.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/cancel.h"
#include "base/text.h"
#include "connectors/postgres/checkup.h"
#include "connectors/postgres/description.h"
#include "connectors/postgres/publication.h"
#include "connectors/postgres/slot.h"

namespace weir::connectors::postgres {
namespace {

// A transaction keeps its locks until others can see what it did, and a prepared one keeps them
// too.
constexpr const char* kWritersSql = R"(
WITH locks AS MATERIALIZED (SELECT * FROM pg_locks WHERE granted)
SELECT array_agg(transactionid) FROM locks
WHERE locktype = 'transactionid' AND mode = 'ExclusiveLock' AND virtualtransaction IN (
  SELECT virtualtransaction FROM locks
  WHERE relation = ANY ($1::oid[]) AND mode IN ('RowExclusiveLock', 'AccessExclusiveLock')
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())))";

constexpr const char* kStillOpenSql =
    "SELECT coalesce('process ' || pid, 'a prepared one') FROM pg_locks"
    " WHERE transactionid = ANY ($1::xid[]) AND mode = 'ExclusiveLock' AND granted LIMIT 1";

/// Runs a statement that an administrator may have to run instead.
void RunAsOwner(Session& session, const std::string& sql) {
  try {
    AlterPublications(session, sql);
  } catch (const ServerError& error) {
    if (!error.Has(states::kNoPrivilege)) throw;
    throw error.WithRemedy(
        fmt::format("`weir connection test {}` prints the statements for an administrator to run",
                    Printable(session.settings().connection)));
  }
}

}  // namespace

void LogKeeper::RequireUnclaimed() {
  const Settings& settings = database_.settings();
  if (!settings.makes_slot || !FindSlot(*database_.Borrow())) return;
  throw Error(
      codes::kSourceRefused,
      {.cause =
           fmt::format("the replication slot {} is that of another warehouse of this pipeline, "
                       "which would lose its changes",
                       settings.slot),
       .remedy = fmt::format("give this copy another pipeline `name`; or, if that warehouse is "
                             "gone, run `weir connection drop {}`",
                             Printable(settings.connection))});
}

std::string LogKeeper::Begin(const Reading& reading) {
  const Database::Lease session = database_.Borrow();
  RequireLogAccess(*session);
  const Relation relation = RequireAsDescribed(*session, reading);
  const Location& location = reading.request.location;
  if (const auto fault = CheckCapture(*session, relation, reading.table))
    throw Refusal(*fault, location);
  if (const auto fault = CheckReadAccess(*session, relation); fault && IsFault(*fault))
    throw Refusal(*fault, location);
  if (const auto warning = CheckHeirs(relation))
    database_.Notify(warning->text, Notice::Level::kWarning, warning->text);

  Membership membership;
  {
    const std::lock_guard lock(mutex_);
    EnsurePublications(*session);
    membership = FindMembership(*session, relation, reading.table);
    if (!membership.fault && membership.id.empty() && database_.settings().makes_publications) {
      RunAsOwner(*session, AddTableSql(membership.publication, relation));
      membership = FindMembership(*session, relation, reading.table);
    }
    if (membership.fault) throw Refusal(*membership.fault, location);
    if (membership.id.empty()) throw Refusal(NotPublished(membership, relation), location);
    begun_.insert(membership.id);
    EnsureSlot(database_, *session);
  }
  // What these wrote before the table was published is in no stream, so the snapshot must have it.
  AwaitWriters(*session, relation);
  LogPosition position = EndOfLog(*session);
  // A commit is in the log a moment before a snapshot sees it, and long before if a standby lags.
  AwaitWriters(*session, relation);
  LeaveLandmark(*session);
  position.membership = membership.id;
  position.options = membership.options;
  return position.ToString();
}

void LogKeeper::EnsurePublications(Session& session) {
  const Settings& settings = database_.settings();
  const std::vector<std::string> missing = MissingPublications(session);
  if (missing.empty() || !settings.makes_publications) return;
  std::string sql;
  for (const std::string& name : missing) sql += CreatePublicationSql(settings, name);
  // A slot cannot decode a change from before its publications, so it is made after them.
  DropSlot(session);
  RunAsOwner(session, sql);
}

void LogKeeper::AwaitWriters(Session& session, const Relation& relation) {
  std::string tables = std::to_string(relation.oid);
  for (const Part& part : relation.parts) tables += fmt::format(",{}", part.oid);
  const std::string writers = session.One(kWritersSql, {"{" + tables + "}"})[0];
  const Micros start = Now();
  while (!writers.empty()) {
    const std::vector<Row> open = session.Run(kStillOpenSql, {writers});
    if (open.empty()) return;
    const Micros waited = Now() - start;
    if (waited > 3 * kMicrosPerSecond) {
      database_.Notify(relation.sql, Notice::Level::kInfo,
                       fmt::format("waiting for a transaction that has written to {} to end: {}",
                                   relation.shown, open.front()[0]));
    }
    Pause(std::clamp(waited / 4, 5 * kMicrosPerMilli, kMicrosPerSecond));
  }
}

void LogKeeper::Acknowledge(std::span<const std::string> positions) {
  const Database::Lease session = database_.Borrow();
  const std::lock_guard lock(mutex_);
  const std::optional<Slot> slot = FindSlot(*session);
  if (!slot || !slot->is_suitable || slot->is_lost || slot->confirmed == 0) return;
  const Row server = session->One(fmt::format("SELECT {}, {}", kSystemSql, kBootSql));
  const std::set<std::string> memberships = ListMemberships(*session);
  std::set<std::string> wanted = begun_;
  std::optional<Lsn> least;
  for (const std::string& text : positions) {
    const std::optional<LogPosition> position = LogPosition::Parse(text);
    if (!position || position->system != server[0]) continue;
    wanted.insert(position->membership);
    // One that is behind the slot, or whose table was dropped, is lost already, and must not hold
    // the log for ever.
    if (position->lsn < slot->confirmed || !memberships.contains(position->membership)) continue;
    const Lsn start = position->Start(server[1], slot->confirmed);
    least = std::min(start, least.value_or(start));
  }
  if (least > slot->confirmed) {
    AdvanceSlot(*session, *least);
  } else {
    WarnOfRetention(database_, *slot);  // An update in which every table failed has not yet.
  }
  if (!least || !database_.settings().makes_publications) return;
  for (const std::string& table : PrunePublications(*session, wanted)) {
    database_.Notify(
        "pruned " + table, Notice::Level::kInfo,
        Printable(table) + " was taken out of the publication, as no copy follows its changes");
  }
}

std::vector<std::string> LogKeeper::Drop() {
  const Settings& settings = database_.settings();
  const Database::Lease session = database_.Borrow();
  const std::lock_guard lock(mutex_);
  std::vector<std::string> done;
  if (settings.makes_slot && DropSlot(*session))
    done.push_back("dropped the replication slot " + settings.slot);
  if (!settings.makes_slot && FindSlot(*session)) {
    done.push_back(fmt::format(
        "left the replication slot {0}, which weir did not make; it keeps the server's log until "
        "you run SELECT pg_drop_replication_slot('{0}');",
        settings.slot));
  }
  if (settings.makes_publications) {
    for (std::string& clause : DropPublications(*session)) done.push_back(std::move(clause));
  }
  for (const Finding& other : CheckOtherSlots(*session))
    done.push_back(other.text + ": " + Join(other.fixes, " "));
  return done;
}

}  // namespace weir::connectors::postgres
