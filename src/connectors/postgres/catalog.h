#pragma once

// What the server's catalog says of one table.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "connectors/postgres/session.h"

namespace weir::connectors::postgres {

struct Attribute {
  int number = 0;
  std::string name;
  std::uint32_t changed_by = 0;  ///< The transaction that last altered it, or dropped it.
  bool is_dropped = false;
  Oid type = 0;  ///< Below any domains, and so is the modifier.
  int modifier = -1;
  std::string type_name;
  Oid collation = 0;
  bool is_enum = false;
  bool is_required = false;
  bool is_generated = false;
  bool fills_old_rows =
      false;  ///< It was added with a default that older rows only appear to have.
  /// What decides how its values are printed: "oid=label" for each label of an enum in its type,
  /// and "oid:numbers" for the fields of each composite. In order.
  std::vector<std::string> spellings;
};

struct UniqueIndex {
  std::vector<int> columns;
  bool is_primary = false;
  bool is_identity = false;
  bool is_deferrable = false;
  /// The schema of the operators that compare its columns in its order. Empty if there is none.
  std::string operators;
};

/// A table that holds rows, or a partition that has partitions itself.
struct Part {
  Oid oid = 0;
  Oid parent = 0;
  std::string sql;  ///< Its name, qualified and quoted.
  bool is_leaf = true;
  bool is_logged = true;
  Oid file = 0;  ///< Another after TRUNCATE, VACUUM FULL and an ALTER TABLE that rewrites rows.
  std::uint32_t linked_by = 0;  ///< The transaction that made it a partition.
  bool was_attached = false;    ///< It was a table of its own first, and so may have had rows.
  bool logs_whole_rows = false;
  std::vector<int>
      identity;  ///< Else the columns that it logs of an old row, by the root's numbers.
};

struct Relation {
  Oid oid = 0;
  std::string sql;    ///< Its name, qualified and quoted.
  std::string shown;  ///< For messages.
  std::string schema_sql;
  char kind = 'r';  ///< As pg_class.relkind.
  bool is_partition = false;
  bool has_heirs = false;
  bool has_row_security = false;  ///< For this user.
  bool is_owned = false;
  std::optional<std::int64_t> rows;
  std::string definition;  ///< Of a view: another once it is replaced, or its time zone is.
  std::string system;  ///< In a pipeline that reads the log: the server's and the database's ids.
  /// The user's publication does not name it, so nothing stops it from being unlogged for a while.
  bool is_unlisted = false;
  /// If it is published by its schema: another whenever it, or a table above it, has been moved.
  std::string placement;
  std::vector<Attribute> attributes;  ///< All that it ever had, by number.
  std::vector<UniqueIndex> indexes;   ///< On plain columns, and not partial. The primary is first.
  std::vector<Part> parts;            ///< Itself or, parents first, its partitions.

  [[nodiscard]] bool IsTable() const { return kind == 'r' || kind == 'p'; }
  [[nodiscard]] bool IsView() const { return kind == 'v'; }
  [[nodiscard]] bool IsPartitioned() const { return kind == 'p'; }
  [[nodiscard]] const Attribute& At(int number) const { return attributes.at(number - 1); }
};

/// An expression for Relation::system.
inline constexpr const char* kSystemSql =
    "(SELECT system_identifier || '.' || d.oid FROM pg_control_system(), pg_database d"
    " WHERE datname = current_database())";

/// Names match exactly or, if only one then does, in any case. Throws kUnknownTable.
/// Within a transaction, the caller's lock must keep the table from being altered.
Relation FindRelation(Session& session, const TableRequest& request);

/// Without partitions, and under the log without what has none: views and unlogged tables.
std::vector<TableId> ListRelations(Session& session, const TableId& schema);

}  // namespace weir::connectors::postgres
