#include "connectors/postgres/publication.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "connectors/postgres/description.h"

namespace weir::connectors::postgres {
namespace {

// A row for the table and for each table that it is a partition of, with the entry that lists it.
// Columns that only later versions have are read through JSON.
constexpr const char* kMembershipSql = R"(
SELECT p.oid, p.xmin, pg_has_role(pubowner, 'USAGE'), pubviaroot, pubinsert,
       pubupdate AND pubdelete AND pubtruncate, to_jsonb(p) ->> 'pubgencols' = 's',
       c.oid = $2, c.oid::regclass, coalesce(r.oid, {}, CASE WHEN puballtables THEN p.oid END),
       coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> 'prattrs') IS NOT NULL,
       pubupdate OR pubdelete
FROM pg_publication p
CROSS JOIN (SELECT $2::oid UNION SELECT relid::oid FROM pg_partition_ancestors($2::oid)) line(oid)
JOIN pg_class c ON c.oid = line.oid
LEFT JOIN pg_publication_rel r ON prpubid = p.oid AND prrelid = c.oid
WHERE pubname = $1 ORDER BY c.oid = $2)";

constexpr const char* kSchemaEntrySql =
    "(SELECT oid FROM pg_publication_namespace WHERE pnpubid = p.oid AND pnnspid = relnamespace)";

constexpr const char* kQueryInstead = "read it in a pipeline whose connector_type is QUERY_BASED";

std::vector<Row> Listings(Session& session, const std::string& publication,
                          const Relation& relation) {
  return session.Run(
      fmt::format(kMembershipSql, session.version() >= 150000 ? kSchemaEntrySql : "NULL"),
      {publication, std::to_string(relation.oid)});
}

/// `row` lists the table, or one that it is a partition of.
std::optional<Finding> CheckListing(const Row& row, const std::string& publication,
                                    const Relation& relation, const SourceTable& table) {
  const std::string subject = "the publication " + Printable(publication);
  const std::string alter = "ALTER PUBLICATION " + Identifier(publication);
  if (!row.Flag(4) || (!row.Flag(5) && !table.keys.empty())) {
    return Fault(subject + " leaves out some kinds of change",
                 {alter + " SET (publish = 'insert, update, delete, truncate');"});
  }
  if (relation.IsPartitioned() && !row.Flag(3)) {
    return Fault(fmt::format("{} gives the changes of {} by partition", subject, relation.shown),
                 {alter + " SET (publish_via_partition_root = true);"});
  }
  if (row.Flag(10)) {
    return Fault(
        fmt::format("{} has only some rows or columns of {}", subject, relation.shown),
        {fmt::format("{} DROP TABLE ONLY {};", alter, row[8]), AddTableSql(publication, relation)});
  }
  if (row.Flag(6) && std::ranges::any_of(relation.attributes, &Attribute::is_generated)) {
    return Fault(subject + " has generated columns, which weir does not read",
                 {alter + " SET (publish_generated_columns = none);"});
  }
  return std::nullopt;
}

std::optional<Finding> CheckIdentity(const Session& session, const Relation& relation,
                                     const std::vector<int>& keys) {
  const auto is_key = [&](int number) { return std::ranges::count(keys, number) > 0; };
  bool has_plain_key = false;
  bool has_deferred_key = false;
  bool has_primary_key = false;
  for (const UniqueIndex& index : relation.indexes) {
    has_primary_key |= index.is_primary && !index.is_deferrable;
    if (std::ranges::all_of(index.columns, is_key))
      (index.is_deferrable ? has_deferred_key : has_plain_key) = true;
  }
  if (has_deferred_key && !has_plain_key) {
    return Fault(fmt::format("the key of {} is deferrable, so two rows may share it in the log",
                             relation.shown),
                 {fmt::format("make it NOT DEFERRABLE, or {}", kQueryInstead)});
  }
  // A partition does not inherit REPLICA IDENTITY, so updates of the next one made would fail.
  if (relation.IsPartitioned() && !has_primary_key && session.settings().makes_publications) {
    return Fault(relation.shown + " is partitioned and has no primary key",
                 {"add one, or name a publication of your own in `slot_config`"});
  }
  const bool keys_are_primary =
      has_primary_key && std::ranges::is_permutation(relation.indexes.front().columns, keys);
  std::vector<std::string> fixes;
  for (const Part& part : relation.parts) {
    if (LogsKeys(part, keys)) continue;
    fixes.push_back(fmt::format("ALTER TABLE {} REPLICA IDENTITY {};", part.sql,
                                keys_are_primary ? "DEFAULT" : "FULL"));
  }
  if (!fixes.empty()) {
    return Fault(
        fmt::format("the replica identity of {} lacks its keys, so the log cannot say which "
                    "row was updated or deleted",
                    relation.shown),
        fixes);
  }
  const auto logs_generated = [&](const Part& part) {
    return std::ranges::any_of(relation.attributes, [&](const Attribute& attribute) {
      return part.is_leaf && attribute.is_generated && !attribute.is_dropped &&
             LogsKeys(part, {attribute.number});
    });
  };
  if (session.version() < 180000 || std::ranges::none_of(relation.parts, logs_generated))
    return std::nullopt;
  return Fault(
      fmt::format("the replica identity of {} has a generated column, so its updates would "
                  "fail once it is published",
                  relation.shown),
      {"give it a primary key of plain columns, and REPLICA IDENTITY DEFAULT"});
}

}  // namespace

Membership FindMembership(Session& session, const Relation& relation, const SourceTable& table) {
  const std::vector<std::string>& names = session.settings().publications;
  Membership membership{.publication = table.keys.empty() ? names.back() : names.front()};
  for (const std::string& name : names) {
    const bool is_its_own = name == membership.publication;
    if (!is_its_own && !relation.is_partition) continue;
    for (const Row& row : Listings(session, name, relation)) {
      if (is_its_own) {
        membership.exists = true;
        membership.is_owned = row.Flag(2);
        membership.options = row[1];
      }
      if (row[9].empty() || membership.fault) continue;
      if (!row.Flag(7) && row.Flag(3)) {
        membership.fault =
            Fault(fmt::format("the publication {} gives the changes of {} as those of {}",
                              Printable(name), relation.shown, Printable(row[8])),
                  {"copy the partitioned table or its partitions, but not both"});
      } else if (is_its_own) {
        membership.id = row[0] + "." + row[9];
        membership.fault = CheckListing(row, name, relation, table);
      }
    }
  }
  return membership;
}

std::optional<Finding> CheckCapture(const Session& session, const Relation& relation,
                                    const SourceTable& table) {
  if (!relation.IsTable()) {
    return Fault(fmt::format("{} is a {}, whose changes are in no log", relation.shown,
                             relation.kind == 'f' ? "foreign table" : "view"),
                 {kQueryInstead});
  }
  for (const Part& part : relation.parts) {
    if (part.is_logged) continue;
    return Fault(Printable(part.sql) + " is unlogged or foreign, so its changes are in no log",
                 {fmt::format("make it a logged table, or {}", kQueryInstead)});
  }
  if (table.keys.empty()) return std::nullopt;
  return CheckIdentity(session, relation, KeyNumbers(table));
}

std::optional<Finding> CheckWritable(Session& session, const Relation& relation) {
  if (!relation.IsTable()) return std::nullopt;
  const bool has_primary_key = std::ranges::any_of(relation.indexes, [](const UniqueIndex& index) {
    return index.is_primary && !index.is_deferrable;
  });
  std::vector<std::string> fixes;
  for (const Part& part : relation.parts) {
    if (!part.is_leaf || !part.is_logged || part.logs_whole_rows || !part.identity.empty())
      continue;
    fixes.push_back(fmt::format("ALTER TABLE {} REPLICA IDENTITY {};", part.sql,
                                has_primary_key ? "DEFAULT" : "FULL"));
  }
  if (fixes.empty()) return std::nullopt;
  const Settings& settings = session.settings();
  const std::string& publication = settings.publications.front();
  const auto publishes_updates = [](const Row& row) { return !row[9].empty() && row.Flag(11); };
  if (std::ranges::none_of(Listings(session, publication, relation), publishes_updates))
    return std::nullopt;
  if (!has_primary_key) fixes.emplace_back("or give it a primary key");
  return Finding{settings.makes_publications ? Finding::Level::kFault : Finding::Level::kWarning,
                 fmt::format("every UPDATE and DELETE of {} fails at the source, as it is in the "
                             "publication {} and has no replica identity",
                             relation.shown, Printable(publication)),
                 fixes};
}

std::set<std::string> ListMemberships(Session& session) {
  std::string sql =
      "SELECT prpubid || '.' || oid FROM pg_publication_rel"
      " UNION ALL SELECT oid || '.' || oid FROM pg_publication WHERE puballtables";
  if (session.version() >= 150000)
    sql += " UNION ALL SELECT pnpubid || '.' || oid FROM pg_publication_namespace";
  std::set<std::string> ids;
  for (const Row& row : session.Run(sql)) ids.insert(row[0]);
  return ids;
}

void AlterPublications(Session& session, const std::string& sql) {
  session.Run("SET LOCAL search_path TO DEFAULT; " + sql);
}

std::vector<std::string> MissingPublications(Session& session) {
  std::vector<std::string> missing = session.settings().publications;
  for (const Row& row : session.Run("SELECT pubname FROM pg_publication"))
    std::erase(missing, row[0]);
  return missing;
}

std::string CreatePublicationSql(const Settings& settings, const std::string& name) {
  return fmt::format("CREATE PUBLICATION {} WITH ({}publish_via_partition_root = true);",
                     Identifier(name),
                     name == settings.publications.front() ? "" : "publish = 'insert', ");
}

std::string AddTableSql(const std::string& publication, const Relation& relation) {
  return fmt::format("ALTER PUBLICATION {} ADD TABLE ONLY {};", Identifier(publication),
                     relation.sql);
}

std::vector<std::string> PrunePublications(Session& session, const std::set<std::string>& wanted) {
  const std::vector<std::string>& names = session.settings().publications;
  std::vector<std::string> pruned;
  for (const Row& row : session.Run(
           "SELECT p.oid || '.' || r.oid, pubname, prrelid::regclass FROM pg_publication p"
           " JOIN pg_publication_rel r ON prpubid = p.oid JOIN pg_class c ON c.oid = prrelid"
           " WHERE pubname IN ($1, $2) AND pg_has_role(pubowner, 'USAGE')"
           " AND pg_has_role(relowner, 'USAGE')",
           {names.front(), names.back()})) {
    if (wanted.contains(row[0])) continue;
    try {
      AlterPublications(
          session,
          fmt::format("SET LOCAL lock_timeout = '1s'; ALTER PUBLICATION {} DROP TABLE ONLY {}",
                      Identifier(row[1]), row[2]));
      pruned.push_back(row[2]);
    } catch (const ServerError& error) {
      if (!error.Has(states::kLocked)) throw;  // The next update tries again.
    }
  }
  return pruned;
}

std::vector<std::string> DropPublications(Session& session) {
  const std::vector<std::string>& names = session.settings().publications;
  std::vector<std::string> done;
  for (const Row& row : session.Run("SELECT pubname, pg_has_role(pubowner, 'USAGE')"
                                    " FROM pg_publication WHERE pubname IN ($1, $2) ORDER BY 1",
                                    {names.front(), names.back()})) {
    const std::string drop = fmt::format("DROP PUBLICATION {};", Identifier(row[0]));
    if (row.Flag(1)) AlterPublications(session, drop);
    done.push_back(row.Flag(1) ? "dropped the publication " + row[0]
                               : fmt::format("left the publication {} to its owner, who can run {}",
                                             row[0], drop));
  }
  return done;
}

}  // namespace weir::connectors::postgres
