#pragma once

// Publications, which say whose changes the log gives.

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "connectors/postgres/catalog.h"

namespace weir::connectors::postgres {

/// A table's standing in the publication that its changes must come through.
struct Membership {
  std::string publication;
  bool exists = false;  ///< The publication does.
  bool is_owned = false;
  std::string id;       ///< As LogPosition::membership. Empty if the table is not in it.
  std::string options;  ///< As LogPosition::options.
  std::optional<Finding>
      fault;  ///< Why the changes would not come in full, under the table's name.
};

/// A table without keys is in the publication of inserts, which needs no replica identity.
Membership FindMembership(Session& session, const Relation& relation, const SourceTable& table);

/// Why the log cannot give the table's changes, or why publishing it would make the application's
/// own updates fail.
std::optional<Finding> CheckCapture(const Session& session, const Relation& relation,
                                    const SourceTable& table);

/// That the table is published without a replica identity, so that the application's updates fail.
/// It is a fault where the publication is weir's.
std::optional<Finding> CheckWritable(Session& session, const Relation& relation);

/// Every Membership::id that a table of the database may have now. One that is gone never returns.
std::set<std::string> ListMemberships(Session& session);

/// Runs DDL, whose names must be qualified, with the search path that event triggers count on.
void AlterPublications(Session& session, const std::string& sql);

/// Those of the settings' publications that are not there.
std::vector<std::string> MissingPublications(Session& session);

std::string CreatePublicationSql(const Settings& settings, const std::string& name);
std::string AddTableSql(const std::string& publication, const Relation& relation);

/// Takes the tables whose memberships are not `wanted` out of weir's own publications, unless weir
/// could not put them back. Returns their names.
std::vector<std::string> PrunePublications(Session& session, const std::set<std::string>& wanted);

/// Drops weir's own, and says so.
std::vector<std::string> DropPublications(Session& session);

}  // namespace weir::connectors::postgres
