#include "connectors/postgres/description.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.h"
#include "connectors/cursor.h"
#include "connectors/postgres/values.h"

namespace weir::connectors::postgres {
namespace {

using nlohmann::json;

/// Empty for the memo of another connector.
json ParseMemo(const std::string& memo) {
  json object = json::parse(memo, nullptr, /*allow_exceptions=*/false);
  return object.is_object() ? object : json::object();
}

std::string DumpMemo(const json& memo) {
  return memo.dump(-1, ' ', false, json::error_handler_t::replace);
}

bool HasAll(const std::vector<int>& set, const std::vector<int>& wanted) {
  return std::ranges::all_of(wanted, [&](int each) { return std::ranges::count(set, each) > 0; });
}

/// A view is often dropped and made again, so its columns go by their names.
std::string ColumnId(const Relation& relation, const Attribute& attribute) {
  return relation.IsTable() ? fmt::format("{}.{}", relation.oid, attribute.number) : attribute.name;
}

std::vector<int> OwnKeys(const Relation& relation, const TableRequest& request, bool wants_log) {
  const auto is_logged = [&](const UniqueIndex& index) {
    return !index.is_deferrable && std::ranges::all_of(relation.parts, [&](const Part& part) {
      return LogsKeys(part, index.columns);
    });
  };
  std::vector<int> fallback;
  for (const UniqueIndex& index : relation.indexes) {
    if (!index.is_primary && !index.is_identity) continue;
    if (!wants_log || is_logged(index)) return index.columns;
    if (fallback.empty() && !request.is_append_only) fallback = index.columns;
  }
  return fallback;
}

void ChooseKeys(const Relation& relation, const TableRequest& request, SourceTable& table) {
  const bool wants_log = table.capture == Capture::kLog;
  for (const std::string& name : request.primary_keys) {
    const std::string& id = RequireColumn(table, request, name, "primary_keys").id;
    if (std::ranges::count(table.keys, id) == 0) table.keys.push_back(id);
  }
  if (table.keys.empty()) {
    for (const int number : OwnKeys(relation, request, wants_log))
      table.keys.push_back(ColumnId(relation, relation.At(number)));
  }
  const std::vector<int> keys = KeyNumbers(table);
  const auto enforces = [&](const UniqueIndex& index) {
    return HasAll(keys, index.columns) && std::ranges::all_of(index.columns, [&](int number) {
             return relation.At(number).is_required;
           });
  };
  table.keys_are_unique =
      (wants_log || !relation.has_heirs) && std::ranges::any_of(relation.indexes, enforces);
}

void ChooseCursor(const TableRequest& request, SourceTable& table) {
  const SourceColumn& cursor = RequireColumn(table, request, request.cursor, "cursor_columns");
  if (cursor.type.Is(TypeKind::kBoolean) || cursor.type.Is(TypeKind::kBinary)) {
    throw Error(codes::kInvalidDefinition, request.location,
                {.cause = fmt::format("the cursor '{}' of {} is a {}", Printable(cursor.name),
                                      request.id.ToString(), cursor.source_type),
                 .remedy = "choose a timestamp or a number that rises with every change"});
  }
  table.capture = Capture::kPoll;
  table.cursor = cursor.id;
}

/// What has happened to a table's rows as a whole, with no trace in its changes.
struct Upheaval {
  std::string broken;
  bool has_new_files = false;  ///< Rows may have been rewritten.
  bool is_all_in_doubt = false;
};

Upheaval ComparePartitions(Session& session, const Relation& relation, const TableRequest& request,
                           const json& known) {
  Upheaval upheaval;
  std::set<Oid> attached;
  std::size_t kept = 0;
  for (const Part& part : relation.parts) {
    const std::string oid = std::to_string(part.oid);
    const auto was = known.find(oid);
    if (was != known.end()) {
      ++kept;
      upheaval.has_new_files |= was->at(0) != part.file;
      if (was->at(1) != part.linked_by)
        upheaval.broken = fmt::format("its partition {} was detached", Printable(part.sql));
      continue;
    }
    // A new table's file has the table's number.
    upheaval.has_new_files |= part.is_leaf && part.file != part.oid;
    if (!part.was_attached && !attached.contains(part.parent)) continue;
    attached.insert(part.oid);
    if (session.One("SELECT pg_relation_size($1::oid)", {oid}).Number(0) == 0) continue;
    // It may have had its rows before, and only a refresh adds rows to an APPEND_ONLY table.
    upheaval.is_all_in_doubt = true;
    if (request.is_append_only)
      upheaval.broken = fmt::format("{} was attached to it as a partition", Printable(part.sql));
  }
  if (kept < known.size() && !request.is_append_only)
    upheaval.broken = "one of its partitions was detached or dropped";
  // The log does not say when a single partition is truncated, and nor does a cursor.
  upheaval.is_all_in_doubt |= upheaval.has_new_files && !request.is_append_only;
  return upheaval;
}

Upheaval CompareStorage(Session& session, const Relation& relation, const TableRequest& request,
                        const json& was) {
  if (was.value("system", "") != relation.system) return {.broken = "it is in another database"};
  if (!relation.IsTable()) return {.is_all_in_doubt = was.value("view", "") != relation.definition};
  if (was.value("oid", Oid{0}) != relation.oid)
    return {.broken = "it was dropped and created again, or another table took its name"};
  const std::string placement = was.value("placement", "");
  if (!placement.empty() && !relation.placement.empty() && placement != relation.placement)
    return {.broken = "it has been in another schema, and so may have been out of the publication"};
  const json parts = was.value("parts", json::object());
  if (relation.IsPartitioned()) return ComparePartitions(session, relation, request, parts);
  const bool has_new_file = parts.front().at(0) != relation.parts.front().file;
  // TRUNCATE may have set a cursor back, and SET UNLOGGED have kept rows out of the log.
  const bool may_hide_rows = !session.settings().wants_log || relation.is_unlisted;
  return {.has_new_files = has_new_file,
          .is_all_in_doubt = has_new_file && may_hide_rows && !request.is_append_only};
}

bool NeedsBackfill(const Attribute& attribute, const SourceColumn& now, const SourceColumn* earlier,
                   const Upheaval& upheaval) {
  if (upheaval.is_all_in_doubt) return true;
  if (earlier == nullptr)
    return attribute.fills_old_rows || attribute.is_generated || upheaval.has_new_files;
  const json was = ParseMemo(earlier->memo);
  // The catalog keeps no trace of a USING clause, so any change that rewrote the rows may have one.
  const bool is_altered = was.value("changed_by", 0U) != attribute.changed_by;
  if (is_altered && (upheaval.has_new_files || attribute.is_generated)) return true;
  return !KeepsValues(was.value("type", Oid{0}), attribute.type) ||
         !std::ranges::includes(SpellingsOf(now), SpellingsOf(*earlier));
}

SourceColumn DescribeAttribute(const Relation& relation, const Attribute& attribute,
                               bool wants_log) {
  json memo = {
      {"number", attribute.number}, {"type", attribute.type}, {"changed_by", attribute.changed_by}};
  if (!attribute.spellings.empty()) memo["spellings"] = attribute.spellings;
  return {.id = ColumnId(relation, attribute),
          .name = attribute.name,
          .type = TypeOf(attribute.type, attribute.modifier),
          .source_type = attribute.type_name,
          .memo = DumpMemo(memo),
          .unreadable =
              wants_log && attribute.is_generated ? "the log leaves out generated columns" : ""};
}

std::string TableMemo(const Relation& relation) {
  json parts = json::object();
  for (const Part& part : relation.parts)
    parts[std::to_string(part.oid)] = {part.file, part.linked_by};
  json memo = {{"system", relation.system},   {"oid", relation.oid},
               {"name", relation.sql},        {"attributes", relation.attributes.size()},
               {"view", relation.definition}, {"parts", parts}};
  if (!relation.placement.empty()) memo["placement"] = relation.placement;
  return DumpMemo(memo);
}

}  // namespace

SourceTable DescribeRelation(Session& session, const Relation& relation,
                             const TableRequest& request, const SourceTable* earlier) {
  const bool wants_log = session.settings().wants_log;
  formats::OptionReader(request.options).RefuseUnknown();
  SourceTable table{.capture = wants_log ? Capture::kLog : Capture::kNone,
                    .sees_deletes = wants_log,
                    .memo = TableMemo(relation),
                    .rows = relation.rows};
  for (const Attribute& attribute : relation.attributes) {
    if (!attribute.is_dropped)
      table.columns.push_back(DescribeAttribute(relation, attribute, wants_log));
  }
  ChooseKeys(relation, request, table);
  if (!request.cursor.empty() && wants_log) {
    throw Error(codes::kInvalidDefinition, request.location,
                {.cause = request.id.ToString() + " has a cursor, but the connector_type is CDC",
                 .remedy = "remove the cursor, or read the table in a QUERY_BASED pipeline"});
  }
  if (!request.cursor.empty()) ChooseCursor(request, table);
  if (earlier == nullptr || table.capture == Capture::kNone) return table;

  const Upheaval upheaval = CompareStorage(session, relation, request, ParseMemo(earlier->memo));
  table.broken = upheaval.broken;
  for (SourceColumn& column : table.columns) {
    column.needs_backfill =
        NeedsBackfill(relation.At(NumberOf(column)), column, earlier->Find(column.id), upheaval);
  }
  return table;
}

std::optional<Finding> CheckAppended(const Relation& relation, const TableRequest& request,
                                     const SourceTable& table, const SourceTable& earlier) {
  const bool is_polled = table.capture == Capture::kPoll;
  if (!request.is_append_only || !relation.IsTable() || !(is_polled || relation.is_unlisted))
    return std::nullopt;
  const json known = ParseMemo(earlier.memo).value("parts", json::object());
  const auto has_new_file = [&](const Part& part) {
    const auto was = known.find(std::to_string(part.oid));
    return was != known.end() && was->at(0) != part.file;
  };
  if (std::ranges::none_of(relation.parts, has_new_file)) return std::nullopt;
  return Finding{
      Finding::Level::kWarning,
      fmt::format("{} was truncated or rewritten, and its copy misses rows if {}", relation.shown,
                  is_polled ? "its cursor began anew" : "it was unlogged meanwhile"),
      {"--full-refresh adds them"}};
}

Relation RequireAsDescribed(Session& session, const Reading& reading) {
  Relation relation = FindRelation(session, reading.request);
  const auto is_same = [](const SourceColumn& now, const SourceColumn& was) {
    return now.id == was.id && now.name == was.name && now.type == was.type &&
           now.unreadable == was.unreadable && !now.needs_backfill;
  };
  const SourceTable now = DescribeRelation(session, relation, reading.request, &reading.table);
  if (now.broken.empty() && now.keys == reading.table.keys &&
      std::ranges::equal(now.columns, reading.table.columns, is_same)) {
    return relation;
  }
  throw SchemaChanged(reading, "was altered while it was being read");
}

Error SchemaChanged(const Reading& reading, const std::string& what) {
  return {codes::kSourceSchemaChanged,
          reading.request.location,
          {.cause = reading.request.id.ToString() + " " + what, .remedy = "run again"}};
}

int NumberOf(const SourceColumn& column) { return ParseMemo(column.memo).value("number", 0); }

std::vector<int> KeyNumbers(const SourceTable& table) {
  std::vector<int> numbers;
  for (const std::string& id : table.keys) numbers.push_back(NumberOf(*table.Find(id)));
  return numbers;
}

int AttributeCount(const SourceTable& table) {
  return ParseMemo(table.memo).value("attributes", 0);
}

std::vector<std::string> SpellingsOf(const SourceColumn& column) {
  return ParseMemo(column.memo).value("spellings", std::vector<std::string>());
}

std::string SqlNameOf(const SourceTable& table) { return ParseMemo(table.memo).value("name", ""); }

bool LogsKeys(const Part& part, const std::vector<int>& keys) {
  return !part.is_leaf || part.logs_whole_rows || HasAll(part.identity, keys);
}

}  // namespace weir::connectors::postgres
