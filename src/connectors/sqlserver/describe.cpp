#include "connectors/sqlserver/describe.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "connectors/cursor.h"
#include "connectors/sqlserver/tsql.h"

namespace weir::connectors::sqlserver {
namespace {

/// A table's connector_options.
struct Wishes {
  std::optional<Method> method;
  std::optional<std::string> instance;
};

Wishes ReadWishes(const TableRequest& request, bool wants_log) {
  formats::OptionReader reader(request.options);
  Wishes wishes;
  const auto choice = reader.Choice("sqlserver_options.capture", {"change_tracking", "cdc"});
  wishes.instance = reader.Text("sqlserver_options.capture_instance");
  reader.RefuseUnknown();
  if (choice || wishes.instance) wishes.method = choice == 0 ? Method::kTracking : Method::kCapture;
  if (wishes.method && !wants_log) {
    formats::OptionReader::Fail(request.options.front(), "has no effect on queries",
                                "add `connector_type: CDC` to the ingestion_definition");
  }
  if (wants_log && !request.cursor.empty()) {
    throw Error(codes::kInvalidOption, request.location,
                {.cause = request.id.ToString() + " has a cursor, but the connector_type is CDC",
                 .remedy = "remove the cursor, or read the table in a QUERY_BASED pipeline"});
  }
  if (wishes.instance && choice == 0) {
    formats::OptionReader::Fail(*reader.Find("sqlserver_options.capture_instance"),
                                "has no effect on Change Tracking", "remove it, or `capture`");
  }
  return wishes;
}

std::vector<std::string> IdsOf(const UniqueIndex& index) {
  std::vector<std::string> ids;
  for (const KeyPart& part : index.parts) ids.push_back(part.column.id);
  return ids;
}

void ChooseKeys(const CatalogTable& catalog, const TableRequest& request, SourceTable& table) {
  for (const std::string& name : request.primary_keys)
    table.keys.push_back(RequireColumn(table, request, name, "primary_keys").id);
  const auto own = std::ranges::find(catalog.indexes, false, &UniqueIndex::allows_null);
  if (table.keys.empty() && own != catalog.indexes.end()) table.keys = IdsOf(*own);
  const auto is_key = [&](const std::string& id) { return std::ranges::count(table.keys, id) > 0; };
  table.keys_are_unique = std::ranges::any_of(catalog.indexes, [&](const UniqueIndex& index) {
    return std::ranges::all_of(IdsOf(index), is_key);
  });
  // Two keys that differ only in their seventh digit must stay two.
  for (SourceColumn& column : table.columns) {
    if (is_key(column.id) && IsFinerThanTimestamp(column)) column.type = TypeKind::kString;
  }
}

void UseCursor(const TableRequest& request, Survey& survey) {
  const SourceColumn& column =
      RequireColumn(survey.table, request, request.cursor, "cursor_columns");
  constexpr std::array kRising = {Family::kMoment, Family::kInteger, Family::kExact,
                                  Family::kRowVersion, Family::kText};
  const auto* const family = std::ranges::find(kRising, FamilyOf(column));
  if (family == kRising.end()) {
    throw Error(
        codes::kInvalidOption, request.location,
        {.cause = fmt::format("'{}' of {} is of type {}, which cannot be a cursor",
                              Printable(column.name), request.id.ToString(), column.source_type),
         .remedy = "choose a rowversion, a date, a timestamp, an exact "
                   "number or text"});
  }
  constexpr std::array kNames = {"moment", "number", "number", "rowversion", "text"};
  survey.ancestry.method = Method::kCursor;
  survey.ancestry.basis =
      fmt::format("{} {}{}", column.id, kNames.at(family - kRising.begin()), column.memo);
  survey.table.capture = Capture::kPoll;
  survey.table.cursor = column.id;
}

/// Change Tracking tells only the primary key of a deleted row.
bool TrackingSuits(const Survey& survey) {
  const UniqueIndex* key = survey.catalog.PrimaryKey();
  return key != nullptr && std::ranges::is_permutation(IdsOf(*key), survey.table.keys);
}

Method ChooseLog(const Survey& survey, const SourceTable* earlier) {
  const CatalogTable& catalog = survey.catalog;
  const bool was_captured =
      earlier != nullptr && Ancestry::FromText(earlier->memo).method == Method::kCapture;
  const bool is_tracked = catalog.tracked_since && catalog.may_view_tracking;
  if (!TrackingSuits(survey) || (catalog.is_captured && (was_captured || !is_tracked)))
    return Method::kCapture;
  return Method::kTracking;
}

void Obstruct(Survey& survey, std::string cause, std::vector<std::string> statements) {
  survey.obstacle = {std::move(cause), std::move(statements)};
}

void UseTracking(const Database& database, const std::string& name, Survey& survey) {
  const CatalogTable& catalog = survey.catalog;
  if (!TrackingSuits(survey)) {
    survey.obstacle = {
        .cause = fmt::format("Change Tracking can follow {} only by its own primary key", name),
        .step = "remove `primary_keys`, or choose `capture: cdc`"};
    return;
  }
  std::vector<std::string> fixes;
  if (!database.has_tracking && !catalog.tracked_since) {
    fixes.push_back(
        fmt::format("ALTER DATABASE {} SET CHANGE_TRACKING = ON (CHANGE_RETENTION = 7 DAYS, "
                    "AUTO_CLEANUP = ON);",
                    Identifier(database.name)));
  }
  if (!catalog.tracked_since)
    fixes.push_back(fmt::format("ALTER TABLE {} ENABLE CHANGE_TRACKING;", catalog.quoted));
  if (!catalog.may_view_tracking) {
    fixes.push_back(fmt::format("GRANT VIEW CHANGE TRACKING ON {} TO {};", catalog.quoted,
                                Identifier(database.user)));
  }
  if (!fixes.empty()) {
    return Obstruct(survey,
                    catalog.tracked_since
                        ? fmt::format("the user may not view the Change Tracking of {}", name)
                        : fmt::format("Change Tracking is off for {}", name),
                    std::move(fixes));
  }
  survey.ancestry.basis = std::to_string(*catalog.tracked_since);
  survey.table.capture = Capture::kPoll;
  // A key that changes only in case or in trailing spaces is the same key to the server.
  const auto is_text = [](const KeyPart& part) { return FamilyOf(part.column) == Family::kText; };
  survey.table.sees_deletes = std::ranges::none_of(catalog.PrimaryKey()->parts, is_text);
  if (!survey.table.sees_deletes) survey.table.sweep_interval = kMicrosPerDay;
}

/// Leaves the instance to use as the last, and before it any that has older changes.
void ChooseInstance(Survey& survey, const Wishes& wishes) {
  CatalogTable& catalog = survey.catalog;
  auto& instances = catalog.instances;
  const auto pass_over = [&] {
    survey.passed_over = instances.back().name;
    instances.pop_back();
  };
  while (wishes.instance && !instances.empty() &&
         !EqualsIgnoreCase(instances.back().name, *wishes.instance)) {
    pass_over();
  }
  if (instances.size() < 2) return;
  const CaptureInstance& newer = instances.back();
  // Until the capture job reaches a new instance, older changes without its columns are still to
  // come, and they would undo a backfill.
  const bool is_ahead = newer.start.empty() || catalog.captured_to < newer.start;
  // One with fewer columns was made for another reader.
  const bool is_narrower = std::ranges::any_of(survey.table.columns, [&](const auto& column) {
    return instances.front().columns.contains(column.id) && !newer.columns.contains(column.id);
  });
  if (is_ahead || (is_narrower && !wishes.instance)) pass_over();
}

void UseCapture(const Database& database, const std::string& name, const Wishes& wishes,
                Survey& survey) {
  CatalogTable& catalog = survey.catalog;
  if (survey.table.keys.empty()) {
    survey.obstacle = {.cause = name + " has no key by which to join its changes to a snapshot",
                       .step = "name the columns that identify a row in `primary_keys`"};
    return;
  }
  const auto is_unordered = [&](const std::string& id) {
    return FamilyOf(catalog.Column(id).column) == Family::kUnordered;
  };
  if (!survey.table.keys_are_unique && std::ranges::any_of(survey.table.keys, is_unordered)) {
    survey.obstacle = {.cause = name + " has a key of a type that SQL Server cannot compare",
                       .step = "name other columns in `primary_keys`"};
    return;
  }
  ChooseInstance(survey, wishes);
  const std::string grant =
      fmt::format("GRANT SELECT ON SCHEMA::[cdc] TO {};", Identifier(database.user));
  if (catalog.is_captured && !catalog.may_read_captures)
    return Obstruct(survey, fmt::format("the user may not read the CDC tables of {}", name),
                    {grant});
  if (catalog.instances.empty()) {
    std::vector<std::string> fixes = {EnableCapture(catalog, wishes.instance.value_or("")), grant};
    if (!database.has_cdc) fixes.insert(fixes.begin(), "EXEC sys.sp_cdc_enable_db;");
    return Obstruct(survey,
                    wishes.instance ? fmt::format("{} has no capture instance '{}'", name,
                                                  Printable(*wishes.instance))
                                    : fmt::format("CDC is off for {}", name),
                    std::move(fixes));
  }
  survey.table.capture = Capture::kLog;
  survey.table.sees_deletes = true;
  for (SourceColumn& column : survey.table.columns) {
    if (catalog.Column(column.id).is_computed) {
      column.unreadable = "CDC leaves out computed columns";
    } else if (!survey.instance().columns.contains(column.id)) {
      column.unreadable = fmt::format("the capture instance '{}' does not have it",
                                      Printable(survey.instance().name));
    }
  }
}

/// A column that the user may not read is taken to have some.
bool HasValues(Database& database, const CatalogTable& catalog, const SourceColumn& column) {
  const auto rows =
      database.Try({fmt::format("SELECT TOP (1) 1 FROM {} AS t WHERE t.{} IS NOT NULL",
                                catalog.quoted, Identifier(column.name))});
  return !rows || !rows->empty();
}

}  // namespace

std::string EnableCapture(const CatalogTable& table, const std::string& instance) {
  return fmt::format(
      "EXEC sys.sp_cdc_enable_table @source_schema = {}, @source_name = {}, @role_name = NULL{};",
      Literal(table.schema), Literal(table.name),
      instance.empty() ? "" : ", @capture_instance = " + Literal(instance));
}

Survey SurveyTable(Database& database, const TableRequest& request, bool wants_log,
                   const SourceTable* earlier) {
  const Wishes wishes = ReadWishes(request, wants_log);
  Survey survey{ReadCatalog(database, request, wants_log && wishes.method != Method::kTracking)};
  survey.ancestry = {.object = survey.catalog.object, .fork = database.fork};
  SourceTable& table = survey.table;
  for (const CatalogColumn& each : survey.catalog.columns) table.columns.push_back(each.column);
  table.rows = survey.catalog.rows;
  ChooseKeys(survey.catalog, request, table);

  const std::string name = request.id.ToString();
  if (!wants_log) {
    if (!request.cursor.empty()) UseCursor(request, survey);
  } else if (survey.catalog.is_view) {
    survey.obstacle = {.cause = name + " is a view, which has no changes to read",
                       .step = "copy it in a pipeline with `connector_type: QUERY_BASED`"};
  } else {
    survey.ancestry.method = wishes.method.value_or(ChooseLog(survey, earlier));
    if (survey.ancestry.method == Method::kTracking) {
      UseTracking(database, name, survey);
    } else {
      UseCapture(database, name, wishes, survey);
    }
  }
  table.memo = survey.ancestry.ToText();
  return survey;
}

void RequireReadable(const Survey& survey, const TableRequest& request) {
  if (!survey.obstacle) return;
  const auto& [cause, statements, step] = *survey.obstacle;
  throw Error(codes::kSourceRefused, request.location,
              {.cause = cause,
               .remedy = step.empty() ? "in that database, run: " + Join(statements, " ") : step});
}

SourceTable CompareTable(Database& database, const Survey& survey, const SourceTable& earlier) {
  SourceTable table = survey.table;
  const Ancestry before = Ancestry::FromText(earlier.memo);
  if (before.method == Method::kSnapshots && table.capture == Capture::kNone) return table;
  table.broken = survey.ancestry.BreakSince(before);
  if (!table.broken.empty()) return table;
  for (SourceColumn& column : table.columns) {
    if (!column.unreadable.empty()) continue;
    const SourceColumn* old = earlier.Find(column.id);
    if (old == nullptr || !old->unreadable.empty()) {
      // The catalog cannot tell: the default that filled it may have been dropped since.
      column.needs_backfill = HasValues(database, survey.catalog, column);
    } else if (!KeepsValues(*old, column)) {
      column.needs_backfill = true;
      if (std::ranges::count(table.keys, column.id) > 0) {
        table.broken = fmt::format("its key '{}' was converted from {} to {}",
                                   Printable(column.name), old->source_type, column.source_type);
      }
    }
  }
  return table;
}

}  // namespace weir::connectors::sqlserver
