#include "connectors/api/page.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <functional>

#include "base/text.h"

namespace weir::connectors::api {
namespace {

using http::JsonNode;
using JsonKind = JsonNode::Kind;

/// In lower case, and with letters only.
constexpr std::array kNamesOfNext = {
    "next",        "nexturl",     "nexturi",       "nextlink",       "nextpage",
    "nextpageurl", "nextpageuri", "nextpagelink",  "nextpagetoken",  "nexttoken",
    "nextcursor",  "nextoffset",  "odatanextlink", "nextrecordsurl", "continuationtoken",
    "hasmore",     "hasnext",     "hasnextpage",   "more",           "moreresults"};
constexpr std::array kNamesOfTotal = {"total",      "count",        "totalcount",
                                      "totalitems", "totalresults", "totalrecords",
                                      "totalsize",  "totalelements"};

/// Visits the fields of `object` and of the objects in it, with their paths.
void VisitEnvelope(const JsonNode* object, const std::string& prefix, int levels,
                   const std::function<void(const std::string&, const JsonNode&)>& visit) {
  if (levels == 0 || !http::IsKind(object, JsonKind::kObject)) return;
  for (const JsonNode* field : http::Children(object)) {
    const std::string path = prefix + std::string(field->key);
    visit(path, *field);
    VisitEnvelope(field, path + ".", levels - 1, visit);
  }
}

void VisitEnvelope(const JsonNode* root,
                   const std::function<void(const std::string&, const JsonNode&)>& visit) {
  VisitEnvelope(root, "", 4, visit);
}

[[noreturn]] void ThrowNoJson(const http::Reply& reply, const Endpoint& endpoint) {
  const std::string_view body = Trim(reply.body);
  if (!formats::IsValidUtf8(body))
    endpoint.Refuse("came in another encoding than UTF-8", "ask for UTF-8, which JSON requires");
  if (body.starts_with('<')) {
    endpoint.Refuse("came as HTML or XML, not as JSON",
                    "check `base_url` and `path`, and that no sign-in page answers instead");
  }
  // A proxy may have cut it short.
  throw Error(codes::kSourceUnavailable, endpoint.location,
              {.cause = fmt::format("a page of {} is {}", endpoint.name,
                                    body.empty() ? "empty" : "not one valid JSON object or array"),
               .remedy = "try again; if it lasts, check `path`, and ask for JSON with `headers`"});
}

[[noreturn]] void ThrowNoRecords(const JsonNode* root, const Endpoint& endpoint) {
  std::vector<std::string> lists;
  VisitEnvelope(root, [&](const std::string& path, const JsonNode& node) {
    if (node.kind == JsonKind::kArray) lists.push_back(http::Excerpt(path));
  });
  const std::string& path = endpoint.records_path;
  std::string remedy = "set `records_path` to where the list is: " + ListNames(lists);
  if (lists.empty()) {
    remedy =
        "check `path` and `records_path`; if the API leaves an empty list out, set "
        "`may_omit_records: true`";
  }
  if (http::IsKind(root, JsonKind::kArray)) remedy = "remove `records_path`: the reply is the list";
  endpoint.Refuse(path.empty() ? "came as a reply that is no list"
                               : fmt::format("came with no list at '{}'", Printable(path)),
                  remedy);
}

/// Some APIs report a failure with the status 200. Taken for an empty list, it would delete rows.
void RefuseReportedError(const JsonNode* root, const Endpoint& endpoint) {
  for (const char* name : {"error", "errors"}) {
    const JsonNode* error = http::Member(root, name);
    if (error == nullptr || !IsTruthy(*error)) continue;
    std::string text;
    formats::AppendJson(text, *error);
    endpoint.Refuse("came as an error: " + http::Excerpt(text),
                    "check the credentials and the table's connector_options");
  }
}

void AddFields(const JsonNode* object, const std::string& path, const std::string& prefix,
               const Endpoint& endpoint, Record& record) {
  for (const JsonNode* field = object->First(); field != object->After(); field = field->After()) {
    const std::string key(field->key.empty() ? "_unnamed" : field->key);
    const bool is_flattened =
        !endpoint.flattened.empty() && std::ranges::count(endpoint.flattened, path + key) > 0;
    if (is_flattened && field->kind == JsonKind::kObject) {
      AddFields(field, path + key + ".", prefix + key + "_", endpoint, record);
    } else if (!is_flattened || field->kind != JsonKind::kNull) {
      record.fields.push_back({prefix + key, field});
    }
  }
}

}  // namespace

bool IsTruthy(const JsonNode& node) {
  if (node.kind == JsonKind::kArray || node.kind == JsonKind::kObject) return node.children > 0;
  const std::string_view text = http::ScalarText(&node);
  return !text.empty() && text != "false" && text != "0";
}

const JsonNode* Record::Find(std::string_view column) const {
  auto found = std::ranges::find(fields, column, &Field::column);
  if (found == fields.end()) {
    found = std::ranges::find_if(
        fields, [&](const Field& field) { return EqualsIgnoreCase(field.column, column); });
  }
  return found == fields.end() || found->value->kind == JsonKind::kNull ? nullptr : found->value;
}

std::string Record::Identity(const std::vector<std::string>& keys) const {
  std::string text;
  if (keys.empty()) formats::AppendJson(text, *object);
  for (const std::string& key : keys) {
    if (const JsonNode* value = Find(key)) formats::AppendJson(text, *value);
    text += ',';
  }
  return text;
}

Page Page::Read(const http::Reply& reply, const Endpoint& endpoint) {
  constexpr int kNoContent = 204;
  if (reply.status == kNoContent) return {};
  Page page{.json = http::Json(reply.body)};
  const JsonNode* root = page.json.root();
  if (root == nullptr) ThrowNoJson(reply, endpoint);
  const JsonNode* list = endpoint.records_path.empty() ? root : page.At(endpoint.records_path);
  if (list == nullptr || list->kind != JsonKind::kArray || list->children == 0)
    RefuseReportedError(root, endpoint);
  if (http::IsKind(list, JsonKind::kNull)) return page;
  if (list == nullptr && endpoint.may_omit_records && root->kind == JsonKind::kObject) return page;
  if (!http::IsKind(list, JsonKind::kArray)) ThrowNoRecords(root, endpoint);
  for (const JsonNode* object : http::Children(list)) {
    if (object->kind != JsonKind::kObject) {
      endpoint.Refuse("has a record that is no JSON object",
                      "set `records_path` to a list of objects");
    }
    Record& record = page.records.emplace_back(Record{.object = object});
    record.fields.reserve(object->children);
    AddFields(object, "", "", endpoint, record);
  }
  return page;
}

const JsonNode* Page::At(std::string_view path) const {
  return path.empty() ? nullptr : http::Descend(json.root(), path);
}

std::string Page::SignOfMore(bool counts_totals) const {
  std::string next;
  std::string total;
  VisitEnvelope(json.root(), [&](const std::string& path, const JsonNode& node) {
    std::string name = ToLower(node.key);
    std::erase_if(name, [](unsigned char c) { return std::isalpha(c) == 0; });
    if (next.empty() && std::ranges::count(kNamesOfNext, name) > 0 && IsTruthy(node)) next = path;
    if (counts_totals && std::ranges::count(kNamesOfTotal, name) > 0 &&
        ParseInteger(http::ScalarText(&node)).value_or(0) > std::ssize(records)) {
      total = path;
    }
  });
  return next.empty() ? total : next;
}

}  // namespace weir::connectors::api
