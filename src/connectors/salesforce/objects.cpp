#include "connectors/salesforce/objects.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <map>

#include "base/text.h"
#include "connectors/cursor.h"
#include "connectors/web_settings.h"

namespace weir::connectors::salesforce {
namespace {

using http::JsonNode;
using http::MemberText;

/// In Lakeflow's order of preference.
constexpr std::array kStamps = {kSystemStamp, "LastModifiedDate", "CreatedDate", "LoginTime"};
/// Salesforce answers a query of these only for given parents.
constexpr std::array kNeedFilters = {"Announcement",
                                     "CollaborationGroupRecord",
                                     "ContentDocumentLink",
                                     "ContentFolderItem",
                                     "ContentFolderMember",
                                     "IdeaComment",
                                     "Vote"};
constexpr int kLargestCurrencyScale = 24;

bool Says(const JsonNode* object, std::string_view flag) {
  return MemberText(object, flag) == "true";
}

/// Only such a name goes into a path or a query.
bool IsApiName(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](unsigned char c) {
    return c == '_' || (c < 0x80 && std::isalnum(c) != 0);
  });
}

http::Json FetchObjectList(Org& org) {
  return Org::Expect(org.Call({.url = org.Address("sobjects")}), "the list of objects");
}

[[noreturn]] void ThrowUnknownObject(Org& org, const TableRequest& request) {
  const http::Json list = FetchObjectList(org);
  std::vector<std::string> names;
  for (const JsonNode* object : http::Children(http::Member(list.root(), "sobjects")))
    names.push_back(MemberText(object, "name"));
  throw Error(codes::kUnknownTable, request.location,
              {.cause = fmt::format("Salesforce shows this user no object '{}'",
                                    Printable(request.id.name)),
               .remedy = DidYouMean(request.id.name, names,
                                    "give its API name, such as Invoice__c, and let the app's "
                                    "user read it")});
}

DataType CurrencyType(const JsonNode* field, const SourceColumn* earlier) {
  const auto digits = [&](const char* key) {
    return static_cast<int>(std::clamp<std::int64_t>(
        ParseInteger(MemberText(field, key)).value_or(0), 0, kMaxDecimalPrecision));
  };
  const int scale = digits("scale");
  const int whole = std::max(digits("precision") - scale, 0);
  // Other digits give another scale, which is no widening; the column stays while it holds them.
  if (earlier != nullptr && earlier->type.Is(TypeKind::kDecimal) &&
      earlier->type.scale() >= scale && kMaxDecimalPrecision - earlier->type.scale() >= whole) {
    return earlier->type;
  }
  return DataType::Decimal(kMaxDecimalPrecision,
                           std::min(kMaxDecimalPrecision - whole, kLargestCurrencyScale));
}

SourceColumn ColumnOf(const JsonNode* field, const SourceTable* earlier) {
  static const std::map<std::string, TypeKind> kKinds = {
      {"boolean", TypeKind::kBoolean},    {"date", TypeKind::kDate},
      {"datetime", TypeKind::kTimestamp}, {"double", TypeKind::kDouble},
      {"percent", TypeKind::kDouble},     {"int", TypeKind::kInt},
      {"long", TypeKind::kLong}};
  const std::string name = MemberText(field, "name");
  const SourceColumn* known = earlier == nullptr ? nullptr : earlier->Find(name);
  SourceColumn column{.id = name,
                      .name = name,
                      .type = TypeKind::kString,
                      .source_type = MemberText(field, "type"),
                      .is_formula = Says(field, "calculated")};
  if (kKinds.contains(column.source_type)) column.type = kKinds.at(column.source_type);
  if (column.source_type == "currency") column.type = CurrencyType(field, known);
  if (column.source_type == "base64") column.unreadable = "a query gives no file's contents";
  // A field may be new only to this user, and a new checkbox has a value in every row.
  column.needs_backfill = earlier != nullptr && known == nullptr && !column.is_formula;
  return column;
}

using FieldNodes = std::map<std::string, const JsonNode*>;

bool FieldSays(const FieldNodes& fields, const std::string& name, std::string_view flag) {
  return fields.contains(name) && Says(fields.at(name), flag);
}

bool CanBeCursor(const FieldNodes& fields, const std::string& name) {
  return FieldSays(fields, name, "filterable") && !FieldSays(fields, name, "calculated") &&
         MemberText(fields.at(name), "type") == "datetime";
}

std::string RequestedCursor(const SourceTable& table, const TableRequest& request,
                            const FieldNodes& fields) {
  const std::string& name = RequireColumn(table, request, request.cursor, "cursor_columns").id;
  if (CanBeCursor(fields, name)) return name;
  throw Error(codes::kSourceRefused, request.location,
              {.cause = fmt::format("'{}' cannot be the cursor of {}", name, request.id.ToString()),
               .remedy = "name a date/time field that can be filtered and is no formula, or remove "
                         "`cursor_columns`"});
}

/// It is a day old at most, and only some users may see it.
std::optional<std::int64_t> EstimateRows(Org& org, const std::string& object) {
  http::Url url = org.Address("limits/recordCount");
  url.SetParameter("sObjects", object);
  const http::Json json(org.Call({.url = url}).body);
  const auto counts = http::Children(http::Member(json.root(), "sObjects"));
  return counts.empty() ? std::nullopt : ParseInteger(MemberText(counts.front(), "count"));
}

}  // namespace

ObjectFacts ObjectFacts::Of(const SourceTable& table) {
  http::TextMap memo = http::ParseTextMap(table.memo);
  return {.name = memo["name"],
          .org_id = memo["org"],
          .stamp = memo["stamp"],
          .is_ordered = memo["ordered"] == "true",
          .filters_deleted = memo["filters_deleted"] == "true",
          .sorts_cursor = memo["sorts_cursor"] == "true"};
}

std::string ObjectFacts::ToMemo() const {
  return http::ToJson({{"name", name},
                       {"org", org_id},
                       {"stamp", stamp},
                       {"ordered", fmt::to_string(is_ordered)},
                       {"filters_deleted", fmt::to_string(filters_deleted)},
                       {"sorts_cursor", fmt::to_string(sorts_cursor)}});
}

void RequireSchema(const TableId& id, const Location& location) {
  if (id.schema.empty() || EqualsIgnoreCase(id.schema, "objects")) return;
  throw Error(codes::kUnknownTable, location,
              {.cause = fmt::format("Salesforce has no schema '{}'", Printable(id.schema)),
               .remedy = "write `source_schema: objects`"});
}

std::vector<TableId> ListObjects(Org& org, const TableId& schema) {
  RequireSchema(schema, {});
  const http::Json list = FetchObjectList(org);
  std::vector<TableId> tables;
  for (const JsonNode* object : http::Children(http::Member(list.root(), "sobjects"))) {
    const std::string name = MemberText(object, "name");
    if (Says(object, "queryable") && Says(object, "replicateable") &&
        !Says(object, "deprecatedAndHidden") && std::ranges::count(kNeedFilters, name) == 0) {
      tables.push_back({schema.catalog, schema.schema, name});
    }
  }
  return tables;
}

SourceTable DescribeObject(Org& org, const TableRequest& request, const SourceTable* earlier) {
  RequireSchema(request.id, request.location);
  formats::OptionReader(request.options).RefuseUnknown();
  RequireFittingOverlap(request, /*is_time=*/true);
  if (!IsApiName(request.id.name)) ThrowUnknownObject(org, request);
  const http::Reply reply =
      org.Call({.url = org.Address("sobjects/" + request.id.name + "/describe")});
  if (reply.status == 404) ThrowUnknownObject(org, request);
  const http::Json json = Org::Expect(reply, request.id.ToString());
  if (http::Children(http::Member(json.root(), "fields")).empty()) {
    throw Error(
        codes::kSourceUnavailable,
        {.cause = fmt::format("Salesforce describes {} without fields", request.id.ToString()),
         .remedy = "try again, and check that no proxy changes the replies"});
  }
  if (!Says(json.root(), "queryable")) {
    throw Error(codes::kSourceRefused, request.location,
                {.cause = fmt::format("Salesforce takes no queries of {}", request.id.ToString()),
                 .remedy = "remove it from `objects`"});
  }

  SourceTable table;
  FieldNodes fields;
  for (const JsonNode* field : http::Children(http::Member(json.root(), "fields"))) {
    // Their parts are fields of their own.
    if (const std::string type = MemberText(field, "type"); type == "address" || type == "location")
      continue;
    table.columns.push_back(ColumnOf(field, earlier));
    fields[table.columns.back().id] = field;
  }
  for (const std::string& key : request.primary_keys)
    table.keys.push_back(RequireColumn(table, request, key, "primary_keys").id);
  if (table.keys.empty() && fields.contains(kIdField)) table.keys = {kIdField};
  table.keys_are_unique = std::ranges::count(table.keys, kIdField) > 0;

  const auto stamp =
      std::ranges::find_if(kStamps, [&](const char* name) { return CanBeCursor(fields, name); });
  ObjectFacts facts{.name = MemberText(json.root(), "name"),
                    .org_id = org.Id(),
                    .stamp = stamp == kStamps.end() ? "" : *stamp,
                    .is_ordered = FieldSays(fields, kIdField, "sortable") &&
                                  FieldSays(fields, kIdField, "filterable"),
                    .filters_deleted = FieldSays(fields, kDeletedField, "filterable")};
  table.cursor = request.cursor.empty() ? facts.stamp : RequestedCursor(table, request, fields);
  facts.sorts_cursor = FieldSays(fields, table.cursor, "sortable");
  table.memo = facts.ToMemo();
  if (!table.cursor.empty()) {
    table.capture = Capture::kPoll;
    if (!request.is_append_only) table.sweep_interval = kMicrosPerDay;
  }

  if (earlier == nullptr) {
    table.rows = EstimateRows(org, facts.name);
  } else if (const std::string was = ObjectFacts::Of(*earlier).org_id;
             !was.empty() && !facts.org_id.empty() && was != facts.org_id) {
    table.broken = "the connection now leads to another org, or to a refreshed sandbox";
  }
  return table;
}

}  // namespace weir::connectors::salesforce
