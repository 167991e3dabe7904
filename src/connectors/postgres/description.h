#pragma once

// A table of the catalog as the driver knows it, and what has happened to it since it last did.

#include <optional>
#include <string>
#include <vector>

#include "connectors/postgres/catalog.h"

namespace weir::connectors::postgres {

/// Throws kUnknownColumn or kInvalidDefinition for a request that does not suit the table.
SourceTable DescribeRelation(Session& session, const Relation& relation,
                             const TableRequest& request, const SourceTable* earlier);

/// A warning that an APPEND_ONLY table, which is never backfilled, may have missed rows.
std::optional<Finding> CheckAppended(const Relation& relation, const TableRequest& request,
                                     const SourceTable& table, const SourceTable& earlier);

/// The table as it is now. Throws kSourceSchemaChanged unless that is as `reading` has it.
Relation RequireAsDescribed(Session& session, const Reading& reading);

/// kSourceSchemaChanged. `what` completes "the table ...".
Error SchemaChanged(const Reading& reading, const std::string& what);

/// The attribute's number.
int NumberOf(const SourceColumn& column);
std::vector<int> KeyNumbers(const SourceTable& table);
/// How many attributes it had ever had.
int AttributeCount(const SourceTable& table);
/// As Attribute::spellings.
std::vector<std::string> SpellingsOf(const SourceColumn& column);
/// The table's name, qualified and quoted.
std::string SqlNameOf(const SourceTable& table);

/// Whether the log says which row of `part` was updated or deleted.
bool LogsKeys(const Part& part, const std::vector<int>& keys);

}  // namespace weir::connectors::postgres
