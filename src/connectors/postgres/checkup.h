#pragma once

// What a server and a user must offer, and the statements that see to it.

#include <optional>
#include <span>
#include <vector>

#include "connectors/postgres/database.h"
#include "connectors/postgres/publication.h"

namespace weir::connectors::postgres {

/// Connector::Test.
std::vector<Finding> CheckEverything(Database& database, std::span<const TableRequest> tables);

/// Throws kSourceRefused unless the server writes a log that the user may decode.
void RequireLogAccess(Session& session);

std::optional<Finding> CheckReadAccess(Session& session, const Relation& relation);

/// A warning that the log leaves out the tables that inherit from this one.
std::optional<Finding> CheckHeirs(const Relation& relation);

/// For a table that weir cannot add to its publication.
Finding NotPublished(const Membership& membership, const Relation& relation);

inline bool IsFault(const Finding& finding) { return finding.level == Finding::Level::kFault; }

}  // namespace weir::connectors::postgres
