#pragma once

// What SQL Server's catalog says of a table.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "connectors/connector.h"
#include "connectors/sqlserver/server.h"

namespace weir::connectors::sqlserver {

struct KeyPart {
  SourceColumn column;
  bool is_descending = false;
};

struct UniqueIndex {
  std::vector<KeyPart> parts;
  bool is_primary = false;
  bool allows_null = false;
};

struct CatalogColumn {
  SourceColumn column;
  bool is_nullable = false;
  bool is_computed = false;
  bool is_masked = false;  ///< For this user.
  std::int64_t code_page = 0;
};

/// A place in the log: ten bytes, which sort as text does.
using Lsn = std::string;

struct CaptureInstance {
  std::string name;
  std::string change_table;  ///< Quoted.
  Lsn start;                 ///< Its oldest change that is kept. Empty until that is known.
  std::map<std::string, std::string> columns;  ///< The change table's name for each column's id.
  bool allows_switching = false;               ///< Of partitions, which it does not see.
};

struct CatalogTable {
  std::string schema;
  std::string name;
  std::string quoted;
  std::string object;  ///< Differs for another table of the same name.
  bool is_view = false;
  bool is_partitioned = false;
  bool may_select = false;
  std::optional<std::int64_t> rows;
  std::vector<CatalogColumn> columns;
  std::vector<UniqueIndex> indexes;  ///< The primary key is first.

  /// The version at which Change Tracking began, or at which the table was last truncated.
  std::optional<std::int64_t> tracked_since;
  std::optional<std::int64_t> least_valid_version;
  bool may_view_tracking = false;

  bool is_captured = false;
  bool may_read_captures = false;
  std::vector<CaptureInstance> instances;  ///< At most two, the older first.
  Lsn captured_to;                         ///< Empty until the capture job has run.

  /// Null if it has none.
  [[nodiscard]] const UniqueIndex* PrimaryKey() const;
  [[nodiscard]] const CatalogColumn& Column(std::string_view id) const;
};

/// `[schema].[name]`. The schema is dbo where the project gives none.
std::string QuotedName(const TableId& id);

/// Throws kUnknownTable. The capture instances are read only `with_captures`.
CatalogTable ReadCatalog(Database& database, const TableRequest& request, bool with_captures);

/// Throws kUnknownTable if there is no such schema.
void RequireSchema(Database& database, const TableId& schema);
std::vector<TableId> ListCatalog(Database& database, const TableId& schema);

}  // namespace weir::connectors::sqlserver
