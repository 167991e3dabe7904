#include "connectors/sqlserver/catalog.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "connectors/sqlserver/tsql.h"

namespace weir::connectors::sqlserver {
namespace {

constexpr const char* kTableQuery =
    "SELECT o.object_id, SCHEMA_NAME(o.schema_id), o.name, "
    "CONVERT(nvarchar(34), o.create_date, 121), t.is_tracked_by_cdc, "
    "(SELECT SUM(p.rows) FROM sys.partitions AS p "
    "WHERE p.object_id = o.object_id AND p.index_id IN (0, 1)), "
    "k.begin_version, CHANGE_TRACKING_MIN_VALID_VERSION(o.object_id), "
    "HAS_PERMS_BY_NAME(?, 'OBJECT', 'SELECT'), "
    "HAS_PERMS_BY_NAME(?, 'OBJECT', 'VIEW CHANGE TRACKING'), "
    "(SELECT MAX(p.partition_number) FROM sys.partitions AS p WHERE p.object_id = o.object_id) "
    "FROM sys.objects AS o LEFT JOIN sys.tables AS t ON t.object_id = o.object_id "
    "LEFT JOIN sys.change_tracking_tables AS k ON k.object_id = o.object_id "
    "WHERE o.object_id = OBJECT_ID(?) AND o.type IN ('U', 'V')";
/// The ids of the server's own types are below 256. An alias is read as the type that it stands
/// for.
constexpr const char* kColumnsQuery =
    "SELECT c.column_id, c.name, CASE WHEN c.user_type_id < 256 THEN TYPE_NAME(c.user_type_id) "
    "WHEN c.system_type_id = 240 THEN N'clr' ELSE TYPE_NAME(c.system_type_id) END, "
    "c.max_length, c.precision, c.scale, c.collation_name, c.is_nullable, c.is_computed, "
    "c.encryption_type, c.is_masked, CONVERT(int, COLLATIONPROPERTY(c.collation_name, 'CodePage')) "
    "FROM sys.columns AS c WHERE c.object_id = ? ORDER BY c.column_id";
/// Before SQL Server 2022 the second is NULL, since UNMASK was only for a whole database.
constexpr const char* kUnmaskQuery =
    "SELECT HAS_PERMS_BY_NAME(NULL, 'DATABASE', 'UNMASK'), "
    "HAS_PERMS_BY_NAME(?, 'OBJECT', 'UNMASK', ?, 'COLUMN')";
constexpr const char* kIndexesQuery =
    "SELECT i.index_id, i.is_primary_key, c.column_id, c.is_descending_key FROM sys.indexes AS i "
    "JOIN sys.index_columns AS c ON c.object_id = i.object_id AND c.index_id = i.index_id "
    "WHERE i.object_id = ? AND i.is_unique = 1 AND i.has_filter = 0 AND i.is_disabled = 0 "
    "AND i.is_hypothetical = 0 AND c.key_ordinal > 0 "
    "ORDER BY i.is_primary_key DESC, i.index_id, c.key_ordinal";
constexpr const char* kInstancesQuery =
    "SELECT t.capture_instance, t.start_lsn, c.column_id, c.column_name, t.partition_switch "
    "FROM cdc.change_tables AS t JOIN cdc.captured_columns AS c ON c.object_id = t.object_id "
    "WHERE t.source_object_id = ? ORDER BY t.create_date, t.object_id";
constexpr const char* kListQuery =
    "SELECT t.name FROM sys.tables AS t WHERE t.schema_id = SCHEMA_ID(?) AND t.is_ms_shipped = 0 "
    "AND t.is_external = 0 ORDER BY t.name";

std::string SchemaOf(const TableId& id) { return id.schema.empty() ? "dbo" : id.schema; }

std::optional<std::int64_t> NumberIfAny(const std::optional<std::string>& value) {
  return value ? std::optional(NumberOf(value)) : std::nullopt;
}

bool MayUnmask(Database& database, const CatalogTable& table, const std::string& column) {
  const odbc::Record row = database.One({kUnmaskQuery, {table.quoted, column}});
  return NumberOf(row[1] ? row[1] : row[0]) == 1;
}

void ReadColumns(Database& database, std::int64_t object, CatalogTable& table) {
  std::map<std::int64_t, std::size_t> places;
  for (const odbc::Record& row : database.session.All({kColumnsQuery, {object}})) {
    SourceColumn column{.name = row[1].value_or(""), .memo = row[6].value_or("")};
    // A view numbers its columns afresh whenever it is altered.
    column.id = table.is_view ? column.name : row[0].value_or("");
    SetType(column, row[2].value_or(""), NumberOf(row[3]), NumberOf(row[4]), NumberOf(row[5]));
    if (row[9]) column.unreadable = "it is Always Encrypted, and weir has no key";
    const bool is_masked = NumberOf(row[10]) == 1 && !MayUnmask(database, table, column.name);
    if (is_masked) column.unreadable = "it is masked, and the user lacks the permission UNMASK";
    places[NumberOf(row[0])] = table.columns.size();
    table.columns.push_back({.column = std::move(column),
                             .is_nullable = NumberOf(row[7]) == 1,
                             .is_computed = NumberOf(row[8]) == 1,
                             .is_masked = is_masked,
                             .code_page = NumberOf(row[11])});
  }
  std::optional<std::string> last_index;
  for (const odbc::Record& row : database.session.All({kIndexesQuery, {object}})) {
    const auto place = places.find(NumberOf(row[2]));
    if (place == places.end()) {
      throw Error(codes::kSourceUnavailable,
                  {.cause = fmt::format("{} was altered while it was described", table.quoted),
                   .remedy = "run the update again"});
    }
    if (std::exchange(last_index, row[0]) != row[0])
      table.indexes.push_back({.is_primary = NumberOf(row[1]) == 1});
    const CatalogColumn& part = table.columns[place->second];
    table.indexes.back().parts.push_back({part.column, NumberOf(row[3]) == 1});
    table.indexes.back().allows_null |= part.is_nullable;
  }
}

void ReadInstances(Database& database, std::int64_t object, CatalogTable& table) {
  // First, so that every instance that began by then is among those read next.
  table.captured_to = database.One({"SELECT sys.fn_cdc_get_max_lsn()"})[0].value_or("");
  const auto rows = database.Try({kInstancesQuery, {object}});
  table.may_read_captures = rows.has_value();
  if (!rows) return;
  for (const odbc::Record& row : *rows) {
    const std::string name = row[0].value_or("");
    if (table.instances.empty() || table.instances.back().name != name)
      table.instances.push_back({name, "[cdc]." + Identifier(name + "_CT"), row[1].value_or("")});
    table.instances.back().allows_switching = NumberOf(row[4]) == 1;
    table.instances.back().columns[row[2].value_or("")] = row[3].value_or("");
  }
}

}  // namespace

const UniqueIndex* CatalogTable::PrimaryKey() const {
  return !indexes.empty() && indexes.front().is_primary ? &indexes.front() : nullptr;
}

const CatalogColumn& CatalogTable::Column(std::string_view id) const {
  const auto found =
      std::ranges::find_if(columns, [&](const auto& each) { return each.column.id == id; });
  Require(found != columns.end(), "a described column is in the catalog");
  return *found;
}

std::string QuotedName(const TableId& id) {
  return Identifier(SchemaOf(id)) + "." + Identifier(id.name);
}

CatalogTable ReadCatalog(Database& database, const TableRequest& request, bool with_captures) {
  const std::string quoted = QuotedName(request.id);
  const auto rows = database.session.All({kTableQuery, {quoted, quoted, quoted}});
  if (rows.empty()) {
    std::vector<std::string> names;
    for (const TableId& each : ListCatalog(database, request.id)) names.push_back(each.name);
    throw Error(codes::kUnknownTable, request.location,
                {.cause = fmt::format("the database '{}' has no table {} that '{}' may see",
                                      Printable(database.name), request.id.ToString(),
                                      Printable(database.user)),
                 .remedy = DidYouMean(request.id.name, names,
                                      fmt::format("if it exists, run: GRANT SELECT ON {} TO {};",
                                                  quoted, Identifier(database.user)))});
  }
  const odbc::Record& row = rows.front();
  const std::int64_t object = NumberOf(row[0]);
  CatalogTable table{.schema = row[1].value_or(""),
                     .name = row[2].value_or(""),
                     .quoted = quoted,
                     .object = fmt::format("{} {}", object, row[3].value_or("")),
                     .is_view = !row[4],
                     .is_partitioned = NumberOf(row[10]) > 1,
                     .may_select = NumberOf(row[8]) == 1,
                     .rows = NumberIfAny(row[5]),
                     .tracked_since = NumberIfAny(row[6]),
                     .least_valid_version = NumberIfAny(row[7]),
                     .may_view_tracking = NumberOf(row[9]) == 1,
                     .is_captured = NumberOf(row[4]) == 1};
  ReadColumns(database, object, table);
  if (with_captures && table.is_captured) ReadInstances(database, object, table);
  return table;
}

void RequireSchema(Database& database, const TableId& schema) {
  if (database.One({"SELECT SCHEMA_ID(?)", {SchemaOf(schema)}})[0]) return;
  throw Error(codes::kUnknownTable,
              {.cause = fmt::format("the database '{}' has no schema '{}'",
                                    Printable(database.name), Printable(schema.schema)),
               .remedy = "check `source_schema`, and the connection's `database`"});
}

std::vector<TableId> ListCatalog(Database& database, const TableId& schema) {
  std::vector<TableId> tables;
  for (const odbc::Record& row : database.session.All({kListQuery, {SchemaOf(schema)}}))
    tables.push_back({schema.catalog, schema.schema, row[0].value_or("")});
  return tables;
}

}  // namespace weir::connectors::sqlserver
