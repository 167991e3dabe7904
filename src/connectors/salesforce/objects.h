#pragma once

// An org's objects and fields as tables and columns.

#include <string>
#include <vector>

#include "connectors/connector.h"
#include "connectors/salesforce/org.h"

namespace weir::connectors::salesforce {

inline constexpr const char* kIdField = "Id";
inline constexpr const char* kDeletedField = "IsDeleted";
/// Only Salesforce sets it, by its own clock.
inline constexpr const char* kSystemStamp = "SystemModstamp";

/// What queries must know of an object. It is the memo of its SourceTable.
struct ObjectFacts {
  std::string name;  ///< In Salesforce's own case.
  std::string org_id;
  std::string stamp;             ///< The field that best shows that a row has changed, if any.
  bool is_ordered = false;       ///< Queries may sort and filter by Id.
  bool filters_deleted = false;  ///< Queries may filter by IsDeleted.
  bool sorts_cursor = false;

  static ObjectFacts Of(const SourceTable& table);
  [[nodiscard]] std::string ToMemo() const;
};

/// Throws kUnknownTable unless `id` is in the one schema, `objects`, or names none.
void RequireSchema(const TableId& id, const Location& location);

/// The objects that can be replicated.
std::vector<TableId> ListObjects(Org& org, const TableId& schema);

/// As Connector::Describe.
SourceTable DescribeObject(Org& org, const TableRequest& request, const SourceTable* earlier);

}  // namespace weir::connectors::salesforce
