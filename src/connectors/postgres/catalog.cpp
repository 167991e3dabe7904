#include "connectors/postgres/catalog.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace weir::connectors::postgres {
namespace {

constexpr Oid kFirstUserOid = 16384;

constexpr const char* kRelationSql = R"(
SELECT c.oid, n.nspname, c.relname, format('%I.%I', n.nspname, c.relname), quote_ident(n.nspname),
       c.relkind, c.relkind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid),
       row_security_active(c.oid), pg_has_role(c.relowner, 'USAGE'),
       (SELECT ev_class || '.' || xmin || CASE c.relkind WHEN 'v' THEN
                 (SELECT ' ' || reset_val FROM pg_settings WHERE name = 'TimeZone') ELSE '' END
        FROM pg_rewrite WHERE ev_class = c.oid AND ev_type = '1'),
       {}, c.relispartition
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND {})";

constexpr const char* kAttributesSql = R"(
WITH RECURSIVE typed(attnum, type, modifier, depth) AS (
  SELECT attnum, atttypid, atttypmod, 0 FROM pg_attribute WHERE attrelid = $1 AND attnum > 0
  UNION ALL
  SELECT attnum, typbasetype, greatest(modifier, typtypmod), depth + 1
  FROM typed JOIN pg_type t ON t.oid = type WHERE typtype = 'd')
SELECT DISTINCT ON (attnum) attnum, attname, a.xmin, attisdropped, type, modifier,
       format_type(atttypid, atttypmod), attcollation,
       (SELECT typtype = 'e' FROM pg_type WHERE oid = type), attnotnull, attgenerated <> '',
       EXISTS (SELECT FROM pg_attribute m
               WHERE m.attrelid = ANY ($2::oid[]) AND m.attname = a.attname AND m.atthasmissing),
       atttypid
FROM pg_attribute a JOIN typed USING (attnum) WHERE attrelid = $1 ORDER BY attnum, depth DESC)";

constexpr const char* kSpellingsSql = R"(
WITH RECURSIVE used(attnum, type) AS (
  SELECT attnum, atttypid FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND atttypid >= 16384
  UNION
  SELECT attnum, inner_type FROM used JOIN pg_type t ON t.oid = type, LATERAL (
    VALUES (typbasetype), (typelem)
    UNION ALL SELECT rngsubtype FROM pg_range WHERE rngtypid = t.oid
    UNION ALL SELECT f.atttypid FROM pg_attribute f WHERE f.attrelid = typrelid) s(inner_type)
  WHERE inner_type >= 16384)
SELECT attnum, e.oid || '=' || enumlabel FROM used JOIN pg_enum e ON enumtypid = type
UNION ALL
SELECT u.attnum, type || ':' || string_agg(f.attnum::text, ',' ORDER BY f.attnum)
FROM used u JOIN pg_type t ON t.oid = type JOIN pg_attribute f ON f.attrelid = typrelid
WHERE f.attnum > 0 AND NOT f.attisdropped GROUP BY u.attnum, type)";

// A domain over an enum has no operators that can be named.
constexpr const char* kIndexesSql = R"(
SELECT string_agg(a.attnum::text, ',' ORDER BY k), indisprimary, indisreplident, NOT indimmediate,
       CASE WHEN bool_and(opcdefault AND attnotnull AND indoption[k] = 0
                          AND indcollation[k] = attcollation
                          AND (typtype <> 'd' OR opcintype <> 'anyenum'::regtype))
                 AND min(opcnamespace) = max(opcnamespace)
            THEN min(opcnamespace)::regnamespace END
FROM pg_index CROSS JOIN generate_series(0, indnkeyatts - 1) k
JOIN pg_attribute a ON attrelid = indrelid AND attnum = indkey[k]
JOIN pg_type t ON t.oid = atttypid JOIN pg_opclass o ON o.oid = indclass[k]
WHERE indrelid = $1 AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL
GROUP BY indexrelid, indisprimary, indisreplident, indimmediate
ORDER BY indisprimary DESC, count(*), 1)";

// ATTACH PARTITION rewrites the row of every column in the command that links the table, while
// CREATE TABLE ... PARTITION OF writes them in an earlier command of the same transaction.
constexpr const char* kPartsSql = R"(
WITH RECURSIVE tree(oid, parent, linked_by, command, depth) AS (
  SELECT $1::oid, 0::oid, '0', 0::bigint, 0
  UNION ALL
  SELECT inhrelid, inhparent, i.xmin::text, i.cmin::text::bigint, depth + 1
  FROM tree JOIN pg_inherits i ON inhparent = tree.oid WHERE $2)
SELECT c.oid, parent, c.oid::regclass, relkind <> 'p', relpersistence = 'p' AND relkind <> 'f',
       relfilenode, linked_by,
       NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0
                   AND xmin::text = linked_by AND cmin::text::bigint < command),
       relreplident = 'f',
       (SELECT string_agg(root.attnum::text, ',')
        FROM pg_index CROSS JOIN generate_series(0, indnkeyatts - 1) k
        JOIN pg_attribute a ON a.attrelid = indrelid AND a.attnum = indkey[k]
        JOIN pg_attribute root ON root.attrelid = $1 AND root.attname = a.attname
        WHERE indrelid = c.oid AND indisvalid AND indimmediate
          AND CASE relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END),
       CASE WHEN relkind <> 'p' AND reltuples > 0 THEN reltuples::bigint END
FROM tree JOIN pg_class c USING (oid) WHERE depth > 0 OR NOT $2 ORDER BY depth, c.oid)";

// Gives no row if the publication names the table.
constexpr const char* kPlacementSql = R"(
WITH line(oid) AS (SELECT $2::oid UNION SELECT relid::oid FROM pg_partition_ancestors($2::oid))
SELECT (SELECT string_agg(d.xmin::text, '.' ORDER BY objid) FROM pg_depend d JOIN line ON objid = line.oid
        WHERE classid = 'pg_class'::regclass AND refclassid = 'pg_namespace'::regclass
          AND NOT puballtables
          AND NOT EXISTS (SELECT FROM pg_publication_rel JOIN line l ON prrelid = l.oid
                          WHERE prpubid = p.oid))
FROM pg_publication p WHERE pubname = $1
  AND NOT EXISTS (SELECT FROM pg_publication_rel WHERE prpubid = p.oid AND prrelid = $2::oid))";

std::vector<int> AttributeNumbers(const std::string& list) {
  std::vector<int> numbers;
  if (list.empty()) return numbers;
  for (const std::string& item : Split(list, ',')) numbers.push_back(std::stoi(item));
  return numbers;
}

std::string SchemaOf(const Session& session, const TableId& id, const Location& location) {
  const std::string& database = session.settings().database;
  if (id.catalog.empty() || EqualsIgnoreCase(id.catalog, database))
    return id.schema.empty() ? "public" : id.schema;
  throw Error(
      codes::kUnknownTable, location,
      {.cause = fmt::format("`source_catalog` is '{}', but the connection's database is '{}'",
                            Printable(id.catalog), Printable(database)),
       .remedy = "make the two the same, or leave `source_catalog` out"});
}

/// Of those that match in any case, the one that matches exactly, or the only one.
std::string ResolveSchema(Session& session, const std::string& wanted, const Location& location) {
  std::vector<std::string> all;
  std::vector<std::string> alike;
  for (const Row& row : session.Run("SELECT nspname FROM pg_namespace ORDER BY 1")) {
    if (row[0] == wanted) return wanted;
    if (EqualsIgnoreCase(row[0], wanted)) alike.push_back(row[0]);
    if (!row[0].starts_with("pg_") && row[0] != "information_schema") all.push_back(row[0]);
  }
  if (alike.size() == 1) return alike.front();
  throw Error(codes::kUnknownTable, location,
              {.cause = fmt::format("the database '{}' has no schema '{}'",
                                    Printable(session.settings().database), Printable(wanted)),
               .remedy = DidYouMean(wanted, all, "it has " + ListNames(all))});
}

Row FindRelationRow(Session& session, const TableRequest& request) {
  const auto find = [&](const std::string& schema, const char* name_matches) {
    return session.Run(fmt::format(kRelationSql, session.settings().wants_log ? kSystemSql : "''",
                                   std::string("n.nspname = $1 AND ") + name_matches),
                       {schema, request.id.name});
  };
  std::string schema = SchemaOf(session, request.id, request.location);
  std::vector<Row> rows = find(schema, "c.relname = $2");
  if (rows.size() == 1) return rows.front();
  schema = ResolveSchema(session, schema, request.location);
  rows = find(schema, "lower(c.relname) = lower($2)");
  for (const Row& row : rows) {
    if (rows.size() == 1 || row[2] == request.id.name) return row;
  }
  std::vector<std::string> names;
  for (const Row& row :
       session.Run("SELECT relname FROM pg_class WHERE relnamespace = quote_ident($1)::regnamespace"
                   " AND relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition ORDER BY 1",
                   {schema})) {
    names.push_back(row[0]);
  }
  throw Error(
      codes::kUnknownTable, request.location,
      {.cause = fmt::format("the database '{}' has no table {}.{}",
                            Printable(session.settings().database), Printable(schema),
                            Printable(request.id.name)),
       .remedy = DidYouMean(request.id.name, names,
                            names.empty() ? "the schema is empty" : "it has " + ListNames(names))});
}

void ReadParts(Session& session, Relation& relation) {
  for (const Row& row : session.Run(
           kPartsSql, {std::to_string(relation.oid), relation.IsPartitioned() ? "t" : "f"})) {
    relation.parts.push_back({.oid = row.Id(0),
                              .parent = row.Id(1),
                              .sql = row[2],
                              .is_leaf = row.Flag(3),
                              .is_logged = row.Flag(4),
                              .file = row.Id(5),
                              .linked_by = row.Id(6),
                              .was_attached = row.Flag(7),
                              .logs_whole_rows = row.Flag(8),
                              .identity = AttributeNumbers(row[9])});
    if (!row[10].empty()) relation.rows = relation.rows.value_or(0) + row.Number(10);
  }
}

void ReadAttributes(Session& session, Relation& relation) {
  const std::string oid = std::to_string(relation.oid);
  std::vector<std::string> parts;
  for (const Part& part : relation.parts) parts.push_back(std::to_string(part.oid));
  bool has_user_types = false;
  for (const Row& row : session.Run(kAttributesSql, {oid, "{" + Join(parts, ",") + "}"})) {
    relation.attributes.push_back({.number = static_cast<int>(row.Number(0)),
                                   .name = row[1],
                                   .changed_by = row.Id(2),
                                   .is_dropped = row.Flag(3),
                                   .type = row.Id(4),
                                   .modifier = static_cast<int>(row.Number(5)),
                                   .type_name = row[6],
                                   .collation = row.Id(7),
                                   .is_enum = row.Flag(8),
                                   .is_required = row.Flag(9),
                                   .is_generated = row.Flag(10),
                                   .fills_old_rows = row.Flag(11)});
    has_user_types |= row.Id(12) >= kFirstUserOid;
  }
  if (!has_user_types) return;
  for (const Row& row : session.Run(kSpellingsSql, {oid}))
    relation.attributes.at(row.Number(0) - 1).spellings.push_back(row[1]);
  for (Attribute& attribute : relation.attributes) std::ranges::sort(attribute.spellings);
}

void ReadPlacement(Session& session, Relation& relation) {
  const Settings& settings = session.settings();
  if (!settings.wants_log || settings.makes_publications) return;
  for (const Row& row :
       session.Run(kPlacementSql, {settings.publications.front(), std::to_string(relation.oid)})) {
    relation.is_unlisted = true;
    relation.placement = row[0];
  }
}

}  // namespace

Relation FindRelation(Session& session, const TableRequest& request) {
  const bool is_on_its_own = !session.IsInTransaction();
  if (is_on_its_own) session.Run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
  const Row found = FindRelationRow(session, request);
  Relation relation{.oid = found.Id(0),
                    .sql = found[3],
                    .shown = TableId{.schema = found[1], .name = found[2]}.ToString(),
                    .schema_sql = found[4],
                    .kind = found[5].at(0),
                    .is_partition = found.Flag(11),
                    .has_heirs = found.Flag(6),
                    .has_row_security = found.Flag(7),
                    .is_owned = found.Flag(8),
                    .definition = found[9],
                    .system = found[10]};
  ReadParts(session, relation);
  ReadAttributes(session, relation);
  ReadPlacement(session, relation);
  for (const Row& row : session.Run(kIndexesSql, {std::to_string(relation.oid)})) {
    relation.indexes.push_back(
        {AttributeNumbers(row[0]), row.Flag(1), row.Flag(2), row.Flag(3), row[4]});
  }
  if (is_on_its_own) session.Run("COMMIT");
  return relation;
}

std::vector<TableId> ListRelations(Session& session, const TableId& schema) {
  const std::string name = ResolveSchema(session, SchemaOf(session, schema, {}), {});
  std::vector<TableId> tables;
  for (const Row& row : session.Run(R"(
      SELECT relname FROM pg_class c
      WHERE relnamespace = quote_ident($1)::regnamespace AND NOT relispartition
        AND (relkind IN ('r', 'p') AND relpersistence = 'p' OR NOT $2 AND relkind IN ('r', 'p', 'v', 'm'))
        AND NOT EXISTS (SELECT FROM pg_depend
                        WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
      ORDER BY 1)",
                                    {name, session.settings().wants_log ? "t" : "f"})) {
    tables.push_back({schema.catalog, schema.schema, row[0]});
  }
  return tables;
}

}  // namespace weir::connectors::postgres
