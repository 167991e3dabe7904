#include "connectors/postgres/checkup.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "connectors/postgres/description.h"
#include "connectors/postgres/slot.h"

namespace weir::connectors::postgres {
namespace {

using Level = Finding::Level;

constexpr const char* kRestart = "then restart the server";

std::vector<Finding> LogAccessFaults(Session& session) {
  // Amazon's services give a role in place of the attribute.
  const Row row = session.One(
      "SELECT pg_is_in_recovery(), current_setting('wal_level'), quote_ident(rolname),"
      " rolsuper OR rolreplication OR pg_has_role(to_regrole('rds_replication'), 'MEMBER')"
      " FROM pg_roles WHERE rolname = current_user");
  if (row.Flag(0)) {
    return {Fault("the server is a standby, whose log weir does not read",
                  {"connect to the primary, or set connector_type to QUERY_BASED"})};
  }
  std::vector<Finding> faults;
  if (row[1] != "logical") {
    faults.push_back(Fault(fmt::format("wal_level is {}, and must be logical", row[1]),
                           {"ALTER SYSTEM SET wal_level = logical;", kRestart}));
  }
  if (!row.Flag(3)) {
    faults.push_back(Fault(fmt::format("the user {} may not replicate", Printable(row[2])),
                           {fmt::format("ALTER ROLE {} REPLICATION;", row[2])}));
  }
  return faults;
}

class Checkup {
 public:
  explicit Checkup(Database& database) : database_(database), settings_(database.settings()) {}

  std::vector<Finding> Run(std::span<const TableRequest> tables) {
    Try([&] { SignIn(); });
    if (IsFault(findings_.back())) return findings_;
    for (const TableRequest& request : tables) Try([&] { CheckTable(request); });
    if (settings_.wants_log && !is_standby_) {
      // In the order in which their fixes must run.
      Try([&] { CheckServer(); });
      Try([&] { CheckPublications(); });
      Try([&] { CheckSlots(); });
    }
    Try([&] { CheckLeftovers(); });
    return findings_;
  }

 private:
  template <class Check>
  void Try(const Check& check) {
    try {
      check();
    } catch (const Error& error) {
      if (error.Is(codes::kCancelled)) throw;
      findings_.push_back(Fault(error.cause(), {error.remedy()}));
    }
  }

  void Good(std::string text) { findings_.push_back({Level::kGood, std::move(text)}); }

  /// Returns whether it is a fault.
  bool Note(const std::optional<Finding>& finding) {
    if (finding) findings_.push_back(*finding);
    return finding && IsFault(*finding);
  }

  void SignIn() {
    const Database::Lease session = database_.Borrow();
    const Row row = session->One(
        "SELECT split_part(current_setting('server_version'), ' ', 1), current_user,"
        " (SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()), pg_is_in_recovery()");
    Good(fmt::format("signed in to PostgreSQL {} at {} as {}, {} TLS", row[0], settings_.address,
                     Printable(row[1]), row.Flag(2) ? "with" : "without"));
    is_standby_ = row.Flag(3);
    if (is_standby_ && settings_.wants_log) Note(LogAccessFaults(*session).front());
  }

  void CheckTable(const TableRequest& request) {
    const Database::Lease session = database_.Borrow();
    const Relation relation = FindRelation(*session, request);
    const SourceTable table = DescribeRelation(*session, relation, request, nullptr);
    bool is_faulty = Note(CheckReadAccess(*session, relation));
    if (settings_.wants_log) is_faulty |= Note(CheckWritable(*session, relation));
    const std::optional<Finding> obstacle =
        settings_.wants_log ? CheckCapture(*session, relation, table) : std::nullopt;
    is_faulty |= Note(obstacle);
    if (table.keys.empty() && !request.is_append_only && !obstacle) {
      Note(Fault(relation.shown + " has no primary key",
                 {"add one, name its keys in `primary_keys`, or set `scd_type` to APPEND_ONLY"}));
      return;
    }
    // To publish a table that lacks an identity would break the application, so that is advised
    // only after statements that give it one.
    if (settings_.wants_log && (!obstacle || obstacle->fixes.front().ends_with(';'))) {
      Note(CheckHeirs(relation));
      const Membership membership = FindMembership(*session, relation, table);
      is_faulty |= Note(membership.fault);
      if (!membership.fault && membership.id.empty())
        unpublished_.emplace_back(membership, relation);
    }
    if (!is_faulty) Good(relation.shown + " can be read");
  }

  void CheckServer() {
    const std::vector<Finding> faults = LogAccessFaults(*database_.Borrow());
    findings_.insert(findings_.end(), faults.begin(), faults.end());
    const Row senders = database_.Borrow()->One(
        "SELECT current_setting('max_wal_senders'), count(*) FROM pg_stat_replication");
    if (senders.Number(1) >= senders.Number(0)) {
      Note(Fault(fmt::format("no WAL sender is free: max_wal_senders is {}", senders[0]),
                 {fmt::format("ALTER SYSTEM SET max_wal_senders = {};", senders.Number(0) + 4),
                  kRestart}));
      return;
    }
    if (!faults.empty()) return;
    Session(settings_, Session::Kind::kReplication).Run("IDENTIFY_SYSTEM");
    Good("wal_level is logical, and the user may replicate");
  }

  void CheckPublications() {
    const Database::Lease session = database_.Borrow();
    const std::vector<std::string> missing = MissingPublications(*session);
    const bool may_create =
        session->One("SELECT has_database_privilege(current_database(), 'CREATE')").Flag(0);
    const auto can_add = [&](const auto& entry) {
      const auto& [membership, relation] = entry;
      return settings_.makes_publications && relation.is_owned &&
             (membership.exists ? membership.is_owned : may_create);
    };
    if (missing.empty()) {
      for (const auto& entry : unpublished_) {
        if (!can_add(entry)) Note(NotPublished(entry.first, entry.second));
      }
      return;
    }
    if (settings_.makes_publications && may_create && std::ranges::all_of(unpublished_, can_add))
      return Good("weir can make the publication " + settings_.publications.front());
    std::vector<std::string> fixes;
    for (const std::string& name : missing) fixes.push_back(CreatePublicationSql(settings_, name));
    for (const auto& [membership, relation] : unpublished_)
      fixes.push_back(AddTableSql(membership.publication, relation));
    Note(Fault(settings_.makes_publications
                   ? "weir cannot make its publications, which takes CREATE on the database and "
                     "ownership of the tables"
                   : fmt::format("the publication {} does not exist", Printable(missing.front())),
               fixes));
  }

  void CheckSlots() {
    const Database::Lease session = database_.Borrow();
    const std::optional<Slot> slot = FindSlot(*session);
    const Row row = session->One(
        "SELECT current_setting('max_replication_slots'), count(*),"
        " current_setting('max_slot_wal_keep_size') FROM pg_replication_slots");
    // The snapshot of a table without keys takes one more for as long as it lasts.
    const bool has_keyless = std::ranges::any_of(unpublished_, [&](const auto& entry) {
      return entry.first.publication != settings_.publications.front();
    });
    const int needed = (slot ? 0 : 1) + (has_keyless ? 1 : 0);
    if (row.Number(1) + needed > row.Number(0)) {
      Note(Fault(
          fmt::format("too few replication slots are free: max_replication_slots is {}", row[0]),
          {fmt::format("ALTER SYSTEM SET max_replication_slots = {};", row.Number(1) + 4),
           kRestart}));
    } else if (Note(CheckSlot(settings_, slot))) {
      return;
    } else if (!slot) {
      Good("weir can make the replication slot " + settings_.slot);
    } else if (slot->is_lost) {
      Note(Fault(fmt::format("the replication slot {} has lost its log", settings_.slot),
                 {"take new snapshots with `weir run --full-refresh-all`"}));
    } else {
      Good(fmt::format("the replication slot {} is in order", settings_.slot));
      Note(CheckRetention(settings_, *slot));
    }
    if (row[2] != "-1") return;
    Note(Finding{Level::kWarning,
                 "max_slot_wal_keep_size sets no limit, so a slot that is not read can fill the "
                 "server's disk",
                 {"set it to what the disk can spare"}});
  }

  void CheckLeftovers() {
    const Database::Lease session = database_.Borrow();
    Note(CheckUnreadSlot(*session));
    for (const Finding& other : CheckOtherSlots(*session)) findings_.push_back(other);
  }

  Database& database_;
  const Settings& settings_;
  bool is_standby_ = false;
  std::vector<std::pair<Membership, Relation>> unpublished_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> CheckEverything(Database& database, std::span<const TableRequest> tables) {
  return Checkup(database).Run(tables);
}

void RequireLogAccess(Session& session) {
  const std::vector<Finding> faults = LogAccessFaults(session);
  if (!faults.empty()) throw Refusal(faults.front());
}

std::optional<Finding> CheckReadAccess(Session& session, const Relation& relation) {
  const Row row = session.One(
      "SELECT quote_ident(current_user), has_schema_privilege(relnamespace, 'USAGE'),"
      " has_table_privilege(oid, 'SELECT'), has_any_column_privilege(oid, 'SELECT')"
      " FROM pg_class WHERE oid = $1",
      {std::to_string(relation.oid)});
  const std::string user = "the user " + Printable(row[0]);
  const std::string grant = fmt::format("GRANT SELECT ON {} TO {};", relation.sql, row[0]);
  const std::string bypass = fmt::format("ALTER ROLE {} BYPASSRLS;", row[0]);
  const bool must_bypass = relation.has_row_security && session.settings().wants_log;
  std::vector<std::string> fixes;
  if (!row.Flag(1))
    fixes.push_back(fmt::format("GRANT USAGE ON SCHEMA {} TO {};", relation.schema_sql, row[0]));
  if (!row.Flag(3)) fixes.push_back(grant);
  if (!fixes.empty()) {
    if (must_bypass) fixes.push_back(bypass);
    return Fault(fmt::format("{} may not read {}", user, relation.shown), fixes);
  }
  if (relation.has_row_security) {
    return Finding{
        must_bypass ? Level::kFault : Level::kWarning,
        fmt::format("row-level security may hide rows of {} from {}", relation.shown, user),
        {bypass}};
  }
  if (row.Flag(2)) return std::nullopt;
  return Finding{Level::kWarning,
                 fmt::format("{} may read only some columns of {}", user, relation.shown),
                 {"list the others in `exclude_columns`"}};
}

std::optional<Finding> CheckHeirs(const Relation& relation) {
  if (!relation.has_heirs) return std::nullopt;
  return Finding{Level::kWarning,
                 fmt::format("the rows of tables that inherit from {} are not part of its copy",
                             relation.shown),
                 {"copy each of them as a table of its own"}};
}

Finding NotPublished(const Membership& membership, const Relation& relation) {
  const std::string name = Printable(membership.publication);
  if (!membership.exists) {
    return Fault(fmt::format("the publication {} does not exist", name),
                 {"`weir connection test` prints the statements that make it"});
  }
  return Fault(fmt::format("{} is not in the publication {}", relation.shown, name),
               {AddTableSql(membership.publication, relation)});
}

}  // namespace weir::connectors::postgres
