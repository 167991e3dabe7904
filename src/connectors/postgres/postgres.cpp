#include "connectors/postgres/postgres.h"

#include <fmt/format.h>

#include <atomic>

#include "base/ids.h"
#include "base/text.h"
#include "connectors/postgres/checkup.h"
#include "connectors/postgres/log_keeper.h"
#include "connectors/postgres/log_reader.h"
#include "connectors/postgres/polling.h"
#include "connectors/postgres/slot.h"
#include "connectors/postgres/table_reader.h"

namespace weir::connectors::postgres {
namespace {

class PostgresConnector final : public Connector {
 public:
  explicit PostgresConnector(const SourceRequest& request)
      : database_(request), wants_log_(request.wants_log), keeper_(database_) {}

  std::vector<Finding> Test(std::span<const TableRequest> tables) override {
    return CheckEverything(database_, tables);
  }

  std::vector<TableId> ListTables(const TableId& schema) override {
    return ListRelations(*database_.Borrow(), schema);
  }

  SourceTable Describe(const TableRequest& request, const SourceTable* earlier) override {
    const Database::Lease session = database_.Borrow();
    const Relation relation = FindRelation(*session, request);
    SourceTable table = DescribeRelation(*session, relation, request, earlier);
    if (earlier != nullptr) Warn(CheckAppended(relation, request, table, *earlier));
    if (!wants_log_) {
      if (!has_sought_slot_.exchange(true)) Warn(CheckUnreadSlot(*session));
      return table;
    }
    // The user's own publication may always have had a table without keys.
    if (database_.settings().makes_publications || (earlier != nullptr && !earlier->keys.empty()))
      Warn(CheckWritable(*session, relation));
    if (const auto fault = CheckCapture(*session, relation, table))
      throw Refusal(*fault, request.location);
    if (earlier == nullptr || !table.broken.empty()) return table;
    if (earlier->keys.empty() != table.keys.empty()) {
      table.broken = table.keys.empty() ? "it has lost its key" : "it has gained a key";
      return table;
    }
    const Membership membership = FindMembership(*session, relation, table);
    if (membership.fault) throw Refusal(*membership.fault, request.location);
    if (membership.id.empty())
      table.broken = "it is no longer in the publication " + Printable(membership.publication);
    return table;
  }

  void RequireUnclaimed() override {
    if (wants_log_) keeper_.RequireUnclaimed();
  }

  std::string Begin(const Reading& reading) override {
    return wants_log_ ? keeper_.Begin(reading) : BeginPolling(database_, reading);
  }

  void Copy(const Reading& reading, Bookmark& bookmark, std::int64_t rows, RowSink& sink) override {
    if (wants_log_ && reading.table.keys.empty()) return CopyExactly(reading, bookmark, sink);
    const Database::Lease session = database_.Borrow();
    if (const auto slot = wants_log_ ? FindSlot(*session) : std::nullopt)
      WarnOfRetention(database_, *slot);
    TableReader reader(*session, reading);
    std::string after = bookmark.after;
    const bool has_more = reader.ReadPage(after, rows, sink);
    reader.Commit();
    bookmark.after = after;
    bookmark.is_done = !has_more;
  }

  void ReadChanges(std::span<Follower> followers) override {
    wants_log_ ? ReadLog(database_, followers) : Connector::ReadChanges(followers);
  }

  void Lookup(const Reading& reading, std::span<const std::vector<std::string>> keys,
              RowSink& sink) override {
    const Database::Lease session = database_.Borrow();
    TableReader reader(*session, reading);
    reader.ReadKeys(keys, sink);
    reader.Commit();
  }

  void Acknowledge(std::span<const std::string> positions) override {
    if (wants_log_) keeper_.Acknowledge(positions);
  }

  std::vector<std::string> Drop() override { return keeper_.Drop(); }

 private:
  void ReadTableChanges(Follower& follower) override { Poll(database_, follower); }

  void Warn(const std::optional<Finding>& finding) {
    if (!finding) return;
    database_.Notify(finding->text, Notice::Level::kWarning,
                     finding->text + "; " + Join(finding->fixes, " "));
  }

  /// Without keys, a row that came both ways would be there twice. A slot that lasts as long as
  /// the session pairs a snapshot with the very place in the log at which it was taken.
  void CopyExactly(const Reading& reading, Bookmark& bookmark, RowSink& sink) {
    std::optional<LogPosition> position = LogPosition::Parse(bookmark.position);
    Require(position.has_value(), "a snapshot starts at the position that Begin gave");
    Session session(database_.settings(), Session::Kind::kReplication);
    session.Run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
    const std::vector<Row> slot = session.RunPatiently(
        fmt::format(
            "CREATE_REPLICATION_SLOT weir_snapshot_{} TEMPORARY LOGICAL pgoutput USE_SNAPSHOT",
            Sha256Hex(NewUuid()).substr(0, 16)),
        SlotDelayNotice(database_));
    TableReader reader(session, reading, *database_.Borrow());
    reader.ReadWhere("", sink);
    reader.Commit();
    session.Run("DROP_REPLICATION_SLOT " + slot.at(0)[0]);
    position->lsn = ParseLsn(slot.at(0)[1]);
    position->last = {.lsn = position->lsn};
    LeaveLandmark(*database_.Borrow());
    bookmark = {.position = position->ToString(), .is_done = true};
  }

  Database database_;
  const bool wants_log_;
  LogKeeper keeper_;
  std::atomic<bool> has_sought_slot_ = false;
};

}  // namespace

std::unique_ptr<Connector> Open(const SourceRequest& request) {
  return std::make_unique<PostgresConnector>(request);
}

}  // namespace weir::connectors::postgres
